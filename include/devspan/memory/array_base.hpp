// What `device_array` and `any_array` share: a view, its owner, and the view's members.
#pragma once

#include <type_traits>
#include <utility>

#include "devspan/memory/resource.hpp"
#include "devspan/views/any_view.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED

template <class T, int N = 1>
class device_array;
class any_array;

namespace detail {

/// The array that holds a `View`.
template <class View>
struct array_for {
  using type = any_array;
};
template <class T, int N>
struct array_for<strided_view<T, N>> {
  using type = device_array<T, N>;
};

template <class From, class To, bool = view_traits<To>::is_view>
inline constexpr bool converts_to_view = false;
template <class From, class To>
inline constexpr bool converts_to_view<From, To, true> = std::is_convertible_v<const From&, To>;

/// The list that has one entry for each axis of a `View`.
template <class View>
struct list_for {
  using type = any_dims;
};
template <class T, int N>
struct list_for<strided_view<T, N>> {
  using type = dims<N>;
};

namespace bases {

/// The operations are the view's, with its contracts. Each gives an array that shares the owner, so
/// it may be called on a temporary. Moving leaves a default-constructed array behind.
///
/// `View` is a `strided_view<T, N>` or an `any_view`. `shape_t` is a `dims<N>`, or for a rank known
/// at run time an `any_dims`.
template <class View>
class array_base {
  using shape_t = typename list_for<View>::type;

 public:
  using view_type = View;  ///< what `view()` gives

  array_base() = default;
  // NOLINTNEXTLINE(*-pass-by-value): moving a view copies it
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

  /// What a kernel takes. It is valid while some copy of the array lives, so the call does not
  /// compile on a temporary.
  [[nodiscard]] const View& view() const& noexcept { return view_; }
  void view() const&& = delete;  // the view would outlive the temporary array: name the array

  /// An array that is not a temporary converts to `any_view`.
  operator any_view() const& noexcept { return view_; }
  operator any_view() const&& = delete;  // likewise
  /// It also converts to any typed view that its own view converts to.
  template <class To, DEVSPAN_DETAIL_IF(converts_to_view<View, To>)>
  operator To() const& noexcept {
    return view_;
  }
  template <class To, DEVSPAN_DETAIL_IF(converts_to_view<View, To>)>
  operator To() const&& = delete;  // likewise

  /// The number of axes.
  [[nodiscard]] int rank() const noexcept { return view_.rank(); }
  /// The extents, as the view gives them. For a temporary array they are always a copy.
  [[nodiscard]] decltype(auto) shape() const& noexcept { return view_.shape(); }
  [[nodiscard]] shape_t shape() const&& noexcept { return view_.shape(); }
  /// The strides, in elements, as the same kind of list as `shape()`.
  [[nodiscard]] decltype(auto) strides() const& noexcept { return view_.strides(); }
  [[nodiscard]] shape_t strides() const&& noexcept { return view_.strides(); }
  /// The length of an axis. Here and in every operation, a negative axis counts from the end, and
  /// one that is out of range throws `invalid_argument`.
  [[nodiscard]] index_t extent(int axis) const { return view_.extent(axis); }
  /// The distance between neighbours on an axis, in elements.
  [[nodiscard]] index_t stride(int axis) const { return view_.stride(axis); }
  /// The number of elements, which for rank 0 is 1.
  [[nodiscard]] index_t size() const noexcept { return view_.size(); }
  /// The bytes of the elements, without any gaps between them.
  [[nodiscard]] index_t size_bytes() const noexcept { return view_.size_bytes(); }
  /// Whether there is no element.
  [[nodiscard]] bool empty() const noexcept { return view_.empty(); }
  /// Whether the elements are dense and in row-major order.
  [[nodiscard]] bool is_contiguous() const noexcept { return view_.is_contiguous(); }
  /// The address of element (0, 0, ...).
  [[nodiscard]] std::uintptr_t address() const noexcept { return view_.address(); }
  /// `address()` as a `CUdeviceptr`.
  [[nodiscard]] CUdeviceptr device_ptr() const noexcept { return view_.device_ptr(); }
  /// The device's ordinal, or -1 where it is not known.
  [[nodiscard]] int device() const noexcept { return view_.device(); }
  /// The context that a default stream refers to; null where the driver was not asked.
  [[nodiscard]] CUcontext context() const noexcept { return view_.context(); }
  /// The stream whose work the memory outlasts. It must outlive the array.
  [[nodiscard]] stream_ref stream() const noexcept { return view_.stream(); }
  /// What sort of memory it is.
  [[nodiscard]] memory_kind kind() const noexcept { return view_.kind(); }

  /// The same elements, bound to another stream, whose work the memory then outlasts too. Orders
  /// nothing.
  [[nodiscard]] DEVSPAN_DETAIL_LOCAL auto on(stream_ref other) const {
    return typename array_for<View>::type(view_.on(other), share(view_));
  }

  /// Indices `start, start + step, ...` below `stop`. Throws unless 0 <= start <= stop <= extent
  /// and step > 0.
  [[nodiscard]] auto slice(int axis, index_t start, index_t stop, index_t step = 1) const {
    return share(view_.slice(axis, start, stop, step));
  }
  /// One index of an axis, which the result no longer has.
  [[nodiscard]] auto select(int axis, index_t index) const {
    return share(view_.select(axis, index));
  }
  /// One axis in reverse order.
  [[nodiscard]] auto flip(int axis) const { return share(view_.flip(axis)); }
  /// Axis `i` of the result is axis `order[i]` of this array.
  [[nodiscard]] auto permute(const shape_t& order) const { return share(view_.permute(order)); }
  /// The same for an `any_dims` or a `dims_ref`, whose length is checked at run time.
  template <class List, DEVSPAN_DETAIL_IF(is_run_time_list<List>)>
  [[nodiscard]] auto permute(const List& order) const {
    return share(view_.permute(order));
  }
  /// The axes in reverse order.
  [[nodiscard]] auto transpose() const { return share(view_.transpose()); }

  /// The same elements in row-major order under a new shape, in which one extent may be -1. The
  /// shape is a `dims<M>` or a braced list. Throws as a view's `reshape` does.
  template <int M = 0>
  [[nodiscard]] auto reshape(const dims<M>& new_shape) const {
    return share(view_.template reshape<M>(new_shape));
  }
  /// The same for a braced list, whose length is the rank. @private
  template <class Entry = list_entry, uintptr Size>
  [[nodiscard]] auto reshape(const list_entry (&new_shape)[Size]) const {
    return reshape(to_dims(new_shape));
  }
  /// The same for any other list of integers, which gives `any_rank`.
  template <class List, DEVSPAN_DETAIL_IF(is_list<List>)>
  [[nodiscard]] auto reshape(const List& new_shape) const {
    return reshape(any_dims(new_shape));
  }

  /// Repeats axes of extent 1 and adds leading axes, as NumPy does. The result is not writable.
  template <int M = 0>
  [[nodiscard]] auto broadcast_to(const dims<M>& new_shape) const {
    return share(view_.template broadcast_to<M>(new_shape));
  }
  /// The same for a braced list, whose length is the rank. @private
  template <class Entry = list_entry, uintptr Size>
  [[nodiscard]] auto broadcast_to(const list_entry (&new_shape)[Size]) const {
    return broadcast_to(to_dims(new_shape));
  }
  /// The same for any other list of integers, which gives `any_rank`.
  template <class List, DEVSPAN_DETAIL_IF(is_list<List>)>
  [[nodiscard]] auto broadcast_to(const List& new_shape) const {
    return broadcast_to(any_dims(new_shape));
  }

  /// The array with rank `M`: leading axes are merged into one, or axes of extent 1 are put in
  /// front. Throws `not_contiguous`, opening with `name`, where merging would take a copy.
  template <int M>
  [[nodiscard]] auto fold(const char* name = nullptr) const {
    return share(view_.template fold<M>(name));
  }

  /// The same bytes as elements of type `U`. A new size rescales the last axis, which must be
  /// dense.
  template <class U>
  [[nodiscard]] auto reinterpret() const {
    return share(view_.template reinterpret<U>());
  }
  /// The real parts of complex elements.
  [[nodiscard]] auto real() const { return share(view_.real()); }
  /// The imaginary parts of complex elements.
  [[nodiscard]] auto imag() const { return share(view_.imag()); }

  /// Returns the array if it is row-major; else throws `not_contiguous`.
  [[nodiscard]] auto contiguous() const { return share(View(view_.contiguous())); }

  /// Returns the array if it has this shape, where -1 is any extent; else throws `shape_mismatch`,
  /// or `rank_mismatch` for a list of another length.
  auto require_shape(const shape_t& expected, const char* name = nullptr) const {
    return share(view_.require_shape(expected, name));
  }
  /// The same for an `any_dims` or a `dims_ref`.
  template <class List, DEVSPAN_DETAIL_IF(is_run_time_list<List>)>
  auto require_shape(const List& expected, const char* name = nullptr) const {
    return share(view_.require_shape(expected, name));
  }
  /// Returns the array if its address is a multiple of `bytes`; else throws `misaligned`.
  auto require_alignment(index_t bytes, const char* name = nullptr) const {
    return share(view_.require_alignment(bytes, name));
  }

 protected:
  ~array_base() = default;

  template <class Part>
  [[nodiscard]] typename array_for<Part>::type share(const Part& part) const noexcept {
    return {access{}, part, owner_};
  }

 private:
  View view_;
  shared_resource owner_;

  friend struct detail::access;
};

}  // namespace bases

using bases::array_base;

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
