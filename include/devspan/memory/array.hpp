// Views that share the ownership of their memory.
//
// The memory goes when the last copy does, but not before the work queued on the array's stream
// is done with it. That stream must outlive the array. Memory from `allocate` is freed in stream
// order; releasing another owner, or an array that was exported, blocks the host until it is safe.
#pragma once

#include <type_traits>
#include <utility>

#include "devspan/driver/launch_scope.hpp"
#include "devspan/memory/allocation.hpp"
#include "devspan/memory/foreign_resource.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {
namespace bases {

template <class View>
class array_base {
 public:
  using view_type = View;

  array_base() = default;
  array_base(access /*unchecked*/, const View& view, shared_resource owner) noexcept
      : view_(view), owner_(std::move(owner)) {}

  array_base(const array_base&) = default;
  array_base& operator=(const array_base&) = default;
  /// Moving leaves an empty array behind, not a view of memory that it no longer owns.
  array_base(array_base&& other) noexcept
      : view_(std::exchange(other.view_, View())), owner_(std::move(other.owner_)) {}
  array_base& operator=(array_base&& other) noexcept {
    view_ = std::exchange(other.view_, View());
    owner_ = std::move(other.owner_);
    return *this;
  }

  /// What a kernel takes. It is valid while some copy of the array lives.
  [[nodiscard]] const View& view() const& noexcept { return view_; }
  void view() const&& = delete;  // the view would outlive the temporary array: name the array

  operator any_view() const& noexcept { return view_; }
  operator any_view() const&& = delete;  // likewise

  [[nodiscard]] int rank() const noexcept { return view_.rank(); }
  [[nodiscard]] auto shape() const noexcept { return view_.shape(); }
  [[nodiscard]] auto strides() const noexcept { return view_.strides(); }
  [[nodiscard]] index_t extent(int axis) const { return view_.extent(axis); }
  [[nodiscard]] index_t stride(int axis) const { return view_.stride(axis); }
  [[nodiscard]] index_t size() const noexcept { return view_.size(); }
  [[nodiscard]] index_t size_bytes() const noexcept { return view_.size_bytes(); }
  [[nodiscard]] bool empty() const noexcept { return view_.empty(); }
  [[nodiscard]] bool is_contiguous() const noexcept { return view_.is_contiguous(); }
  [[nodiscard]] std::uintptr_t address() const noexcept { return view_.address(); }
  [[nodiscard]] CUdeviceptr device_ptr() const noexcept { return view_.device_ptr(); }
  [[nodiscard]] int device() const noexcept { return view_.device(); }
  [[nodiscard]] CUcontext context() const noexcept { return view_.context(); }
  [[nodiscard]] stream_ref stream() const noexcept { return view_.stream(); }
  [[nodiscard]] memory_kind kind() const noexcept { return view_.kind(); }

 protected:
  ~array_base() = default;

 private:
  View view_;
  shared_resource owner_;

  friend struct detail::access;
};

}  // namespace bases

using bases::array_base;

template <class View>
const shared_resource& owner_of(const array_base<View>& array) noexcept {
  return access::owner(array);
}

template <class Owner, class Pointer>
DEVSPAN_DETAIL_LOCAL shared_resource keep_alive(const placement& where, Owner owner, Pointer data) {
  if constexpr (is_array<Owner>) {
    // Another array on the same stream already waits for everything that this one would.
    if (owner.stream() == where.stream && owner.context() == where.context)
      return detail::owner_of(owner);
  }
  return shared_resource(new foreign_resource<Owner, Pointer>(where, std::move(owner), data));
}

}  // namespace detail

/// A `strided_view<T, N>` and a shared owner. Copies are cheap and share the elements.
template <class T, int N = 1>
class device_array : public detail::array_base<strided_view<T, N>> {
  using base = detail::array_base<strided_view<T, N>>;

 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;
  using base::base;

  /// An array of nothing.
  device_array() = default;

  /// Keeps `owner` for as long as the array needs its memory. The owner is any object, or a
  /// callback that takes nothing or the view's `data()` and is called exactly once.
  template <class Owner>
  DEVSPAN_DETAIL_LOCAL device_array(const strided_view<T, N>& view, Owner owner)
      : base(detail::access{}, view,
             detail::keep_alive(detail::access::where(view), std::move(owner), view.data())) {}

  /// Adds const.
  template <class U, detail::when<std::is_same_v<const U, T> && !std::is_same_v<U, T>> = 0>
  device_array(const device_array<U, N>& other) noexcept
      : base(detail::access{}, other.view(), detail::owner_of(other)) {}

  /// Uninitialised row-major memory, in stream order. Without `device`, it is on the stream's
  /// device, which for a default stream is the current one.
  [[nodiscard]] DEVSPAN_DETAIL_LOCAL static device_array allocate(
      const dims<N>& shape, stream_ref stream = {}, int device = detail::unknown_device) {
    detail::require_count(shape, sizeof(T));
    auto [view, owner] =
        detail::allocate(dtype_of<T>, shape, detail::placement_for(stream, device));
    return {detail::access{}, detail::assume<strided_view<T, N>>(view), std::move(owner)};
  }

  [[nodiscard]] T* data() const noexcept { return this->view().data(); }

  /// `view().span()`.
  [[nodiscard]] device_span<T> span() const& { return this->view().span(); }
  void span() const&& = delete;  // the span would outlive the temporary array: name the array
};

/// An `any_view` and a shared owner.
class any_array : public detail::array_base<any_view> {
 public:
  using array_base::array_base;

  any_array() = default;

  /// As for `device_array`; a callback takes nothing or a `void*`.
  template <class Owner>
  DEVSPAN_DETAIL_LOCAL any_array(const any_view& view, Owner owner)
      : array_base(detail::access{}, view,
                   detail::keep_alive(detail::access::where(view), std::move(owner),
                                      reinterpret_cast<void*>(view.address()))) {}

  template <class T, int N>
  any_array(const device_array<T, N>& typed) noexcept
      : array_base(detail::access{}, typed.view(), detail::owner_of(typed)) {}

  [[nodiscard]] devspan::dtype dtype() const noexcept { return view().dtype(); }
  [[nodiscard]] bool read_only() const noexcept { return view().read_only(); }

  /// A `device_array` that shares the owner, after the checks of `any_view::as`.
  template <class Array>
  [[nodiscard]] Array as() const {
    static_assert(detail::is_array<Array>,
                  "devspan: any_array::as gives a device_array; for a view, use view().as<View>()");
    return {detail::access{}, view().as<typename Array::view_type>(), detail::owner_of(*this)};
  }
};

DEVSPAN_DETAIL_END_SHARED
