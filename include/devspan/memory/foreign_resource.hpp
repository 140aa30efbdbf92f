// An owner that the user supplies: any object, or a release callback.
#pragma once

#include <type_traits>
#include <utility>

#include "devspan/memory/resource.hpp"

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

template <class Owner, class Pointer>
class foreign_resource final : public resource {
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
      : resource(where), owner_(std::move(owner)), data_(data) {}

  ~foreign_resource() override {
    try {
      call_back();
    } catch (...) {  // NOLINT(bugprone-empty-catch): a release has nobody to report to
    }
  }

 private:
  void call_back() {
    [[maybe_unused]] const auto address = reinterpret_cast<uintptr>(data_);
    if constexpr (std::is_invocable_v<Owner&>) {
      owner_();
    } else if constexpr (std::is_invocable_v<Owner&, Pointer>) {
      owner_(data_);
    } else if constexpr (std::is_invocable_v<Owner&, void*>) {
      owner_(reinterpret_cast<void*>(address));
    } else if constexpr (takes_integer) {
      owner_(address);
    }
  }

  Owner owner_;
  Pointer data_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
