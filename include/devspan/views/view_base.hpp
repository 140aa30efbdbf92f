// What the four typed views share: their conversions, and the operations that make new views.
#pragma once

#include "devspan/views/geometry.hpp"
#include "devspan/views/view_elements.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED

DEVSPAN_DETAIL_BEGIN_BY_MODE
template <class T>
class device_span;
template <class T, int N>
class contiguous_view;
template <class T, int N>
class strided_view;
template <class T, int N>
class host_view;
DEVSPAN_DETAIL_END_BY_MODE

namespace detail {
namespace bases {

/// Every member works in host and device code. A bad argument throws `error` on the host and
/// asserts on the device. New views keep the device, context and stream, and copy no elements.
///
/// A default-constructed view has a null pointer, and is empty unless its rank is 0. A view
/// converts implicitly to one that promises less: `T` to `const T`, a span to a contiguous view and
/// that to a strided one, and a fixed rank to `any_rank`.
///
/// A host view's operations give host views. For the others, `strided_t` is a `strided_view`;
/// `reshaped_t` is a `contiguous_view` if this view's type promises to be dense, and else a
/// `strided_view`; and `same_kind_t` is this view's own type, with the elements given.
template <flavor F, class T, int N>
class view_base : public view_elements<F, T, N> {
  using base = view_elements<F, T, N>;
  using list = typename base::list;

  template <class U, int M>
  using strided_t = conditional<F == flavor::host, host_view<U, M>, strided_view<U, M>>;
  template <class U, int M>
  using reshaped_t = conditional<base::is_dense, contiguous_view<U, M>, strided_t<U, M>>;
  template <class U>
  using same_kind_t = conditional<F == flavor::span, device_span<U>, reshaped_t<U, N>>;

  /// The shape (0,) stands for nothing where the rank is free.
  using empty_shape = dims<N == any_rank ? 1 : N>;

 public:
  /// A view of nothing.
  DEVSPAN_HOST_DEVICE constexpr view_base() noexcept
      : base(nullptr, empty_shape::filled(0), empty_shape::filled(1),
             F == flavor::host ? on_host() : placement{}) {}

  /// The safe conversions: adding const, and dropping a guarantee about the layout or the rank.
  template <flavor G, class U, int M,
            when<is_one_of<T, U, const U> && (M == N || N == any_rank) &&
                 (G == F || (G < F && F != flavor::host))> = 0>
  DEVSPAN_HOST_DEVICE constexpr view_base(const view_base<G, U, M>& other) noexcept
      : base(other.data(), other.shape(), other.strides(), access::where(other)) {}

  DEVSPAN_HOST_DEVICE constexpr view_base(access /*unchecked*/, T* first, list extents, list steps,
                                          const placement& where) noexcept
      : base(first, extents, steps, where) {}

  /// The same view, bound to another stream. Orders nothing.
  [[nodiscard]] DEVSPAN_HOST_DEVICE same_kind_t<T> on(stream_ref stream) const noexcept {
    placement where = this->where_;
    where.stream = stream;
    return access::make<same_kind_t<T>>(this->data(), this->shape(), this->strides(), where);
  }

  /// Indices `start, start + step, ...` below `stop`. Throws unless 0 <= start <= stop <= extent
  /// and step > 0.
  [[nodiscard]] DEVSPAN_HOST_DEVICE strided_t<T, N> slice(
      int axis, index_t start, index_t stop, DEVSPAN_DETAIL_LOCATED(index_t step = 1)) const {
#ifdef DEVSPAN_DEBUG
    if (!(step > 0 && 0 <= start && start <= stop && stop <= extent_or_none(axis))) {
      return this->refuse_view(strided_t<T, N>(), "slice", dims<4>{axis, start, stop, step}, from);
    }
#endif
    return derive<strided_t<T, N>>(describe().sliced(axis, start, stop, step));
  }

  /// One index of an axis, which the result no longer has.
  [[nodiscard]] DEVSPAN_HOST_DEVICE auto select(int axis,
                                                DEVSPAN_DETAIL_LOCATED(index_t index)) const {
    static_assert(N != 0, "devspan: a view of rank 0 has no axis to select from");
#ifdef DEVSPAN_DEBUG
    if (index < 0 || index >= extent_or_none(axis)) {
      return this->refuse_view(strided_t<T, rank_below<N>>(), "select", dims<2>{axis, index}, from);
    }
#endif
    return derive<strided_t<T, rank_below<N>>>(describe().selected(axis, index));
  }

  /// One axis in reverse order.
  [[nodiscard]] DEVSPAN_HOST_DEVICE strided_t<T, N> flip(int axis) const {
    return derive<strided_t<T, N>>(describe().flipped(axis));
  }

  /// Axis `i` of the result is axis `order[i]` of this view.
  [[nodiscard]] DEVSPAN_HOST_DEVICE strided_t<T, N> permute(const dims<N>& order) const {
    return derive<strided_t<T, N>>(describe().permuted(order));
  }
  /// The same for an `any_dims` or a `dims_ref`, whose length is checked at run time.
  template <class List, DEVSPAN_DETAIL_IF(is_run_time_list<List>)>
  [[nodiscard]] DEVSPAN_HOST_DEVICE strided_t<T, N> permute(const List& order) const {
    return derive<strided_t<T, N>>(describe().permuted(order));
  }

  /// The axes in reverse order.
  [[nodiscard]] DEVSPAN_HOST_DEVICE strided_t<T, N> transpose() const {
    return derive<strided_t<T, N>>(describe().transposed());
  }

  /// The same elements in row-major order under a new shape, in which one extent may be -1. The
  /// shape is a `dims<M>` or a braced list, such as `{2, -1}`, and sets the rank. Throws
  /// `shape_mismatch` if the sizes differ, and `not_contiguous` where it would take a copy.
  template <int M = 0>
  [[nodiscard]] DEVSPAN_HOST_DEVICE reshaped_t<T, M> reshape(const dims<M>& new_shape) const {
    return derive<reshaped_t<T, M>>(describe().reshaped(new_shape));
  }
  /// The same for a braced list, whose length is the rank. @private
  template <class Entry = list_entry, uintptr Size>
  [[nodiscard]] DEVSPAN_HOST_DEVICE auto reshape(const list_entry (&new_shape)[Size]) const {
    return reshape(to_dims(new_shape));
  }
#ifndef __CUDACC_RTC__
  /// The same for any other list of integers, which gives `any_rank`.
  template <class List, DEVSPAN_DETAIL_IF(is_list<List>)>
  [[nodiscard]] auto reshape(const List& new_shape) const {
    return reshape(any_dims(new_shape));
  }
#endif

  /// Repeats axes of extent 1 and adds leading axes, as NumPy does. The result is const, and its
  /// rank follows from the list as in `reshape`.
  template <int M = 0>
  [[nodiscard]] DEVSPAN_HOST_DEVICE strided_t<const T, M> broadcast_to(
      const dims<M>& new_shape) const {
    return derive<strided_t<const T, M>>(describe().broadcast(new_shape, base::element_size));
  }
  /// The same for a braced list, whose length is the rank. @private
  template <class Entry = list_entry, uintptr Size>
  [[nodiscard]] DEVSPAN_HOST_DEVICE auto broadcast_to(const list_entry (&new_shape)[Size]) const {
    return broadcast_to(to_dims(new_shape));
  }
#ifndef __CUDACC_RTC__
  /// The same for any other list of integers, which gives `any_rank`.
  template <class List, DEVSPAN_DETAIL_IF(is_list<List>)>
  [[nodiscard]] auto broadcast_to(const List& new_shape) const {
    return broadcast_to(any_dims(new_shape));
  }
#endif

  /// The view with rank `M`: leading axes are merged into one, or axes of extent 1 are put in
  /// front. Throws `not_contiguous`, opening with `name`, where merging would take a copy.
  template <int M>
  [[nodiscard]] DEVSPAN_HOST_DEVICE reshaped_t<T, M> fold(const char* name = nullptr) const {
    return derive<reshaped_t<T, M>>(describe().template folded<M>(name));
  }

  /// The same bytes as elements of type `U`. If the size differs, the last axis is rescaled, and
  /// must be dense. Throws `misaligned` unless the address suits `U`.
  template <class U>
  [[nodiscard]] DEVSPAN_HOST_DEVICE same_kind_t<U> reinterpret() const {
    static_assert(is_const<U> || !is_const<T>, "devspan: reinterpret cannot remove const");
    static_assert(N != 0 || sizeof(U) == sizeof(T),
                  "devspan: a view of rank 0 has no axis to rescale; reshape it to rank 1 first");
    const auto result = describe().rescaled(base::element_size, static_cast<index_t>(sizeof(U)));
    if (!this->empty()) require_aligned(this->address(), alignof(U), nullptr);
    return derive<same_kind_t<U>>(result);
  }

  /// The real parts of complex elements.
  [[nodiscard]] DEVSPAN_HOST_DEVICE auto real() const { return part(0); }
  /// The imaginary parts of complex elements.
  [[nodiscard]] DEVSPAN_HOST_DEVICE auto imag() const { return part(1); }

  /// The view with its layout guaranteed. Throws `not_contiguous` unless it is row-major.
  [[nodiscard]] DEVSPAN_HOST_DEVICE auto contiguous() const {
    if (!base::is_dense) require_row_major(this->shape_, this->strides());
    using result = conditional<F == flavor::host, host_view<T, N>, contiguous_view<T, N>>;
    return derive<result>(describe());
  }

  /// All the elements as one axis. Throws `not_contiguous` unless the view is row-major.
  [[nodiscard]] DEVSPAN_HOST_DEVICE device_span<T> span() const {
    static_assert(F != flavor::host,
                  "devspan: a host_view never becomes a device view; use copy(host, device)");
    if (!base::is_dense) require_row_major(this->shape_, this->strides());
    return derive<device_span<T>>(geometry<1>{{this->size()}, {1}, 0});
  }

  /// Returns the view if it has this shape, where -1 is any extent; else throws `shape_mismatch`,
  /// or `rank_mismatch` for a list of another length.
  DEVSPAN_HOST_DEVICE same_kind_t<T> require_shape(const dims<N>& expected,
                                                   const char* name = nullptr) const {
    require_extents(this->shape_, expected, name);
    return on(this->stream());
  }
  /// The same for an `any_dims` or a `dims_ref`.
  template <class List, DEVSPAN_DETAIL_IF(is_run_time_list<List>)>
  DEVSPAN_HOST_DEVICE same_kind_t<T> require_shape(const List& expected,
                                                   const char* name = nullptr) const {
    require_extents(this->shape_, expected, name);
    return on(this->stream());
  }

  /// Returns the view if `data()` is a multiple of `bytes`; else throws `misaligned`.
  DEVSPAN_HOST_DEVICE same_kind_t<T> require_alignment(index_t bytes,
                                                       const char* name = nullptr) const {
    require_alignment_of(this->empty() ? 0 : this->address(), bytes, name);
    return on(this->stream());
  }

 private:
#ifdef DEVSPAN_DEBUG
  /// -1 if there is no such axis.
  [[nodiscard]] DEVSPAN_HOST_DEVICE index_t extent_or_none(int axis) const {
    return -this->rank() <= axis && axis < this->rank() ? this->extent(axis) : -1;
  }
#endif

  [[nodiscard]] DEVSPAN_HOST_DEVICE geometry<N> describe() const noexcept {
    return {this->shape(), this->strides(), 0};
  }

  /// `result` counts in the elements of `View`.
  template <class View, int M>
  [[nodiscard]] DEVSPAN_HOST_DEVICE View derive(const geometry<M>& result) const noexcept {
    auto* first = reinterpret_cast<typename View::element_type*>(this->data()) + result.offset;
    return access::make<View>(first, result.shape, result.strides, this->where_);
  }

  [[nodiscard]] DEVSPAN_HOST_DEVICE auto part(int which) const {
    static_assert(is_complex<T>, "devspan: real() and imag() need complex elements");
    return derive<strided_t<like_const<T, part_of<T>>, N>>(describe().part(which));
  }
};

}  // namespace bases

using bases::view_base;

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
