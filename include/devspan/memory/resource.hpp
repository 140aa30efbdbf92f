// Whatever keeps an array's memory alive, and the counted reference to it.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "devspan/core/config.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {

/// Who gave up the last reference, which says what the release may touch.
enum class dropped_by : std::uint8_t {
  array,     ///< a C++ array, whose stream is promised to outlive it
  consumer,  ///< a DLPack tensor or a Python object, at any moment; the stream may be gone
  graph,     ///< the driver's own thread, where CUDA must not be called
};

/// Its destructor gives the memory back. Arrays pass between libraries, and every release comes
/// back through `retire` to the library that made the resource.
class resource {
 public:
  resource() = default;
  virtual ~resource() = default;
  resource(const resource&) = delete;
  resource& operator=(const resource&) = delete;

  /// Destroys the resource, now or later, once no queued work can touch its memory.
  virtual void retire(dropped_by last) noexcept = 0;

  /// Whether `retire` may wait for the GPU.
  [[nodiscard]] virtual bool may_block() const noexcept = 0;

  /// From now on, streams that we know nothing of may use the memory.
  void mark_exported() noexcept { exported_.store(true, std::memory_order_relaxed); }
  [[nodiscard]] bool is_exported() const noexcept {
    return exported_.load(std::memory_order_relaxed);
  }

 private:
  friend class shared_resource;

  std::atomic<long> references_{1};
  std::atomic<bool> exported_{false};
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
  ~shared_resource() { drop(dropped_by::array); }

  /// Gives up the reference.
  void drop(dropped_by holder) noexcept {
    resource* const target = std::exchange(target_, nullptr);
    if (target != nullptr && target->references_.fetch_sub(1) == 1) target->retire(holder);
  }

  [[nodiscard]] bool is_shared() const noexcept { return target_->references_.load() > 1; }
  [[nodiscard]] resource* get() const noexcept { return target_; }
  resource* operator->() const noexcept { return target_; }
  explicit operator bool() const noexcept { return target_ != nullptr; }

 private:
  resource* target_ = nullptr;
};

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
