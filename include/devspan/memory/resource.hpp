// Whatever keeps an array's memory alive, and the rules for when it may go.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>

#include "devspan/driver/queue.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {

/// Its destructor gives the memory back. It is destroyed only through `retire`.
class resource {
 public:
  explicit resource(const placement& where) noexcept : where_(where) {}
  virtual ~resource() = default;
  resource(const resource&) = delete;
  resource& operator=(const resource&) = delete;

  [[nodiscard]] const placement& where() const noexcept { return where_; }

  /// From now on, streams that we know nothing of may use the memory.
  void mark_exported() noexcept { exported_.store(true, std::memory_order_relaxed); }

  /// Destroys the resources whose graphs have gone. It waits for their contexts, since work from
  /// before the capture may remain, so it must not be called during one.
  static void collect() noexcept {
    if (orphans().load(std::memory_order_relaxed) == nullptr) return;
    for (resource* next = orphans().exchange(nullptr); next != nullptr;) {
      resource* orphan = std::exchange(next, next->next_orphan_);
      destroy_after(orphan, [&] {
        wait_on_host(orphan->where_.context);
        return true;
      });
    }
  }

 protected:
  /// Whether the destructor itself waits its turn on the stream, given the capture that it is in.
  [[nodiscard]] virtual bool frees_in_stream_order(const capture& /*now*/) const noexcept {
    return false;
  }

  /// Whether a graph held the resource last. Its stream may be gone, and its work is done.
  [[nodiscard]] bool outlived_graph() const noexcept { return outlived_graph_; }

 private:
  friend class shared_resource;

  /// Destroys `doomed` once no queued work can touch its memory.
  DEVSPAN_DETAIL_OUTLINED static void retire(resource* doomed) noexcept {
    destroy_after(doomed, [&] { return doomed->wait_for_users(); });
  }

  /// In relaxed capture mode, an owner that calls `cudaFree` does not ruin a capture elsewhere.
  template <class Wait>
  static void destroy_after(resource* doomed, const Wait& wait) noexcept {
    std::optional<relaxed_capture_mode> relaxed;
    try {
      if (doomed->where_.for_device) {
        relaxed.emplace();
        if (!wait()) return;
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch): CUDA is gone or broken, so nothing runs
    }
    delete doomed;
  }

  /// Returns false if a graph has taken the resource over.
  bool wait_for_users() {
    const bool is_exported = exported_.load(std::memory_order_relaxed);
    if (where_.stream.is_unordered() && !is_exported) return true;
    const queue work = resolve(where_.stream, where_);
    const capture now = capture_of(work);
    if (now.active) {
      if (frees_in_stream_order(now)) return true;
      hand_to(now.graph, work.context);
      return false;
    }
    collect();
    if (is_exported) {
      wait_on_host(work.context);
    } else if (!frees_in_stream_order(now)) {
      wait_on_host(work);
    }
    return true;
  }

  /// Captured work runs at every replay, so the memory must last as long as the graph. If CUDA
  /// refuses, the resource is leaked, which is the safe failure.
  void hand_to(CUgraph graph, CUcontext context) {
    outlived_graph_ = true;
    where_.context = context;
    const context_guard guard(context);
    CUuserObject object = nullptr;
    if (driver().user_object_create(&object, this, &orphan, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC) ==
        CUDA_SUCCESS) {
      driver().graph_retain(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
    }
  }

  /// Runs on the driver's thread, where CUDA must not be called.
  static void CUDA_CB orphan(void* pointer) noexcept {
    auto* self = static_cast<resource*>(pointer);
    self->next_orphan_ = orphans().load();
    while (!orphans().compare_exchange_weak(self->next_orphan_, self)) {
    }
  }

  static std::atomic<resource*>& orphans() noexcept {
    static std::atomic<resource*> head{nullptr};
    return head;
  }

  placement where_;
  std::atomic<long> references_{1};
  std::atomic<bool> exported_{false};
  bool outlived_graph_ = false;
  resource* next_orphan_ = nullptr;
};

/// A counted reference to a resource. `<memory>` would add a tenth to each includer's compile time.
class shared_resource {
 public:
  shared_resource() = default;
  /// Takes over a resource made with `new`.
  explicit shared_resource(resource* fresh) noexcept : target_(fresh) {}
  shared_resource(const shared_resource& other) noexcept : target_(other.target_) {
    if (target_ != nullptr) target_->references_.fetch_add(1, std::memory_order_relaxed);
  }
  shared_resource(shared_resource&& other) noexcept
      : target_(std::exchange(other.target_, nullptr)) {}
  shared_resource& operator=(shared_resource other) noexcept {
    std::swap(target_, other.target_);
    return *this;
  }
  ~shared_resource() {
    if (target_ != nullptr && target_->references_.fetch_sub(1) == 1) resource::retire(target_);
  }

  [[nodiscard]] resource* get() const noexcept { return target_; }
  resource* operator->() const noexcept { return target_; }
  explicit operator bool() const noexcept { return target_ != nullptr; }

 private:
  resource* target_ = nullptr;
};

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
