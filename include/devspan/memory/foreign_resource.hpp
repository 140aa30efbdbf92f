// An owner that the user supplies: any object, or a release callback.
#pragma once

#include <optional>
#include <type_traits>
#include <utility>

#include "devspan/memory/reclaim.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class T, class = void>
inline constexpr bool looks_callable = std::is_function_v<std::remove_pointer_t<T>>;
template <class T>
inline constexpr bool looks_callable<T, std::void_t<decltype(&T::operator())>> = true;

template <class T, class = void>
inline constexpr bool is_python_handle = false;
template <class T>
inline constexpr bool is_python_handle<T, std::void_t<decltype(std::declval<T&>().inc_ref())>> =
    true;

/// Its owner may do anything with the memory as soon as it is told, so the release blocks until
/// the work is done.
class blocking_resource : public gpu_resource {
 public:
  explicit blocking_resource(const placement& where) noexcept : gpu_resource(where, 0) {}

  [[nodiscard]] bool may_block() const noexcept final { return true; }

  void retire(dropped_by last) noexcept final {
    if (last == dropped_by::graph) return holdings::instance().callbacks.after_context(this);
    try {
      if (where_.for_device && !context_.has_ended() && !wait_for_users()) return;
    } catch (...) {  // NOLINT(bugprone-empty-catch): CUDA is gone or broken, so nothing runs
    }
    delete this;
  }

 protected:
  /// Runs the owner's release. In relaxed mode, one that calls `cudaFree` ruins no capture.
  template <class Release>
  void release_safely(const Release& release) noexcept {
    std::optional<relaxed_capture_mode> relaxed;
    try {
      if (where_.for_device) relaxed.emplace();
    } catch (...) {  // NOLINT(bugprone-empty-catch): with no driver there is no capture
    }
    try {
      release();
    } catch (...) {  // NOLINT(bugprone-empty-catch): a release has nobody to report to
    }
  }

 private:
  /// Returns false if a graph has taken the resource over.
  bool wait_for_users() {
    if (where_.stream.is_unordered() && !is_exported()) return true;
    const queue work = resolve(where_.stream, where_);
    if (const capture joined = capture_of(work); joined.active) {
      context_ = context_life(work.context);
      hand_to_graph(joined);
      return false;
    }
    is_exported() ? wait_for_context(work.context) : wait_on_host(work);
    holdings::instance().callbacks.drain();
    return true;
  }
};

template <class Owner, class Pointer>
class foreign_resource final : public blocking_resource {
  /// Only for a function, such as `cuMemFree`: an object's `operator()(integer)` is probably
  /// indexing.
  static constexpr bool takes_integer =
      std::is_pointer_v<Owner> && std::is_invocable_v<Owner&, CUdeviceptr>;

  static_assert(!looks_callable<Owner> || std::is_invocable_v<Owner&> ||
                    std::is_invocable_v<Owner&, Pointer> || std::is_invocable_v<Owner&, void*> ||
                    takes_integer,
                "devspan: a release callback takes nothing or the data pointer; if this object is "
                "just an owner, wrap it in a std::shared_ptr");
  static_assert(
      !is_python_handle<Owner>,
      "devspan: an array may be released without the GIL, so a Python object cannot be its "
      "owner; take a device_array or any_array parameter, which keeps the object alive");

 public:
  foreign_resource(const placement& where, Owner owner, Pointer data)
      : blocking_resource(where), owner_(std::move(owner)), data_(data) {}

  ~foreign_resource() override {
    release_safely([this] {
      struct destroy_owner {
        ~destroy_owner() { owner.reset(); }
        std::optional<Owner>& owner;
      } const afterwards{owner_};
      call_back(*owner_);
    });
  }

 private:
  void call_back([[maybe_unused]] Owner& owner) {
    [[maybe_unused]] const auto address = reinterpret_cast<uintptr>(data_);
    if constexpr (std::is_invocable_v<Owner&>) {
      owner();
    } else if constexpr (std::is_invocable_v<Owner&, Pointer>) {
      owner(data_);
    } else if constexpr (std::is_invocable_v<Owner&, void*>) {
      owner(reinterpret_cast<void*>(address));
    } else if constexpr (takes_integer) {
      owner(address);
    }
  }

  std::optional<Owner> owner_;
  Pointer data_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
