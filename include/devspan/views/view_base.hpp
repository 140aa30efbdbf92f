// What the four typed views share: their data, indexing, and the operations that make new views.
#pragma once

#include "devspan/core/layout.hpp"
#include "devspan/core/placement.hpp"
#include "devspan/core/require.hpp"
#include "devspan/views/geometry.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED

template <class T>
class device_span;
template <class T, int N>
class contiguous_view;
template <class T, int N>
class strided_view;
template <class T, int N>
class host_view;

namespace detail {

/// The device's flavours are in order of falling guarantees; each converts to the later ones.
enum class flavor : unsigned char { span, contiguous, strided, host };

/// A shape, with strides only where the type does not imply them.
template <int N, bool Dense>
struct axes {
  DEVSPAN_HOST_DEVICE constexpr axes(const dims<N>& extents, const dims<N>& steps) noexcept
      : shape(extents), stored_strides(steps) {}
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr dims<N> strides() const noexcept {
    return stored_strides;
  }

  dims<N> shape;
  dims<N> stored_strides;
};

template <int N>
struct axes<N, true> {
  DEVSPAN_HOST_DEVICE constexpr axes(const dims<N>& extents, const dims<N>& /*steps*/) noexcept
      : shape(extents) {}
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr dims<N> strides() const noexcept {
    auto result = dims<N>::filled(0);
    row_major_strides(shape, result.data());
    return result;
  }

  dims<N> shape;
};

namespace bases {

/// Every member works in host and device code. A bad argument throws `error` on the host and
/// asserts on the device. New views keep the device, context and stream, and copy no elements.
template <flavor F, class T, int N>
class view_base : public placed {
  static_assert(is_plain_data<T>, "devspan: a view's elements must be trivially copyable");

  static constexpr bool is_dense = F == flavor::span || F == flavor::contiguous;
  static constexpr auto element_size = static_cast<index_t>(sizeof(T));

  /// The result of an operation that may leave gaps, and of one that keeps dense data dense.
  template <class U, int M>
  using loose = conditional<F == flavor::host, host_view<U, M>, strided_view<U, M>>;
  template <class U, int M>
  using tight = conditional<is_dense, contiguous_view<U, M>, loose<U, M>>;
  template <class U>
  using rebind = conditional<F == flavor::span, device_span<U>, tight<U, N>>;

 public:
  using element_type = T;
  using value_type = remove_const<T>;

  /// A view of nothing.
  DEVSPAN_HOST_DEVICE constexpr view_base() noexcept
      : view_base(access{}, nullptr, dims<N>::filled(0), dims<N>::filled(1),
                  F == flavor::host ? on_host() : placement{}) {}

  /// The safe conversions: adding const, and dropping a guarantee about the layout.
  template <flavor G, class U,
            when<is_one_of<T, U, const U> && (G == F || (G < F && F != flavor::host))> = 0>
  DEVSPAN_HOST_DEVICE constexpr view_base(const view_base<G, U, N>& other) noexcept
      : view_base(access{}, other.data(), other.shape(), other.strides(), access::where(other)) {}

  DEVSPAN_HOST_DEVICE constexpr view_base(access /*unchecked*/, T* data, const dims<N>& shape,
                                          const dims<N>& strides, const placement& where) noexcept
      : placed(where), data_(data), axes_(shape, strides) {}

  /// The element at index (0, 0, ...), which with negative strides is not the lowest in memory.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr T* data() const noexcept { return data_; }
  /// `data()` as a `std::uintptr_t`.
  [[nodiscard]] DEVSPAN_HOST_DEVICE uintptr address() const noexcept {
    return reinterpret_cast<uintptr>(data_);
  }
  /// `data()` as a `CUdeviceptr`.
  [[nodiscard]] DEVSPAN_HOST_DEVICE unsigned long long device_ptr() const noexcept {
    return address();
  }

  [[nodiscard]] DEVSPAN_HOST_DEVICE static constexpr int rank() noexcept { return N; }
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr dims<N> shape() const noexcept { return axes_.shape; }
  /// In elements. The stride of an axis of extent 1, or of an empty view, means nothing.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr dims<N> strides() const noexcept {
    return axes_.strides();
  }
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr index_t extent(int axis) const {
    require_axis(axis, N);
    return axes_.shape[axis];
  }
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr index_t stride(int axis) const {
    require_axis(axis, N);
    return strides()[axis];
  }
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr index_t size() const noexcept {
    return element_count(axes_.shape);
  }
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr index_t size_bytes() const noexcept {
    return size() * element_size;
  }
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr bool empty() const noexcept { return size() == 0; }
  /// Whether the elements are dense and in row-major order.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr bool is_contiguous() const noexcept {
    return is_dense || is_row_major(axes_.shape, strides());
  }

  /// One element. On the host, throws `wrong_memory` if the host cannot read it. The indices are
  /// checked only where `DEVSPAN_BOUNDS_CHECK` is defined.
  template <class... Indices>
  DEVSPAN_DETAIL_LOCAL DEVSPAN_HOST_DEVICE T& operator()(Indices... indices) const {
    static_assert(sizeof...(Indices) == N, "devspan: give one index for each axis");
    const dims<N> index{indices...};
#ifndef __CUDA_ARCH__
    if (F != flavor::host) require_host_access(where_);
#endif
    index_t offset = 0;
    for (int axis = 0; axis < N; ++axis) {
#ifdef DEVSPAN_BOUNDS_CHECK
      require_index(index[axis], axis, axes_.shape[axis]);
#endif
      if constexpr (is_dense) {
        offset = offset * axes_.shape[axis] + index[axis];
      } else {
        offset += index[axis] * axes_.stored_strides[axis];
      }
    }
    return data_[offset];
  }
  DEVSPAN_DETAIL_LOCAL DEVSPAN_HOST_DEVICE T& operator[](index_t index) const {
    return (*this)(index);
  }

  /// The same view, bound to another stream. Orders nothing.
  [[nodiscard]] DEVSPAN_HOST_DEVICE rebind<T> on(stream_ref stream) const noexcept {
    placement where = where_;
    where.stream = stream;
    return access::make<rebind<T>>(data_, shape(), strides(), where);
  }

  /// Indices `start, start + step, ...` below `stop`. Needs 0 <= start <= stop <= extent, step > 0.
  [[nodiscard]] DEVSPAN_HOST_DEVICE loose<T, N> slice(int axis, index_t start, index_t stop,
                                                      index_t step = 1) const {
    return derive<loose<T, N>>(describe().sliced(axis, start, stop, step));
  }

  /// One index of an axis, which the result no longer has.
  [[nodiscard]] DEVSPAN_HOST_DEVICE auto select(int axis, index_t index) const {
    static_assert(N > 0, "devspan: a view of rank 0 has no axis to select from");
    return derive<loose<T, N - 1>>(describe().selected(axis, index));
  }

  [[nodiscard]] DEVSPAN_HOST_DEVICE loose<T, N> flip(int axis) const {
    return derive<loose<T, N>>(describe().flipped(axis));
  }

  /// Axis `i` of the result is axis `order[i]` of this view.
  [[nodiscard]] DEVSPAN_HOST_DEVICE loose<T, N> permute(const dims<N>& order) const {
    return derive<loose<T, N>>(describe().permuted(order));
  }

  /// The axes in reverse order.
  [[nodiscard]] DEVSPAN_HOST_DEVICE loose<T, N> transpose() const {
    auto order = dims<N>::filled(0);
    for (int axis = 0; axis < N; ++axis) order[axis] = N - 1 - axis;
    return permute(order);
  }

  /// The same elements in row-major order under a new shape, in which one extent may be -1.
  /// Throws `not_contiguous` where that would take a copy.
  template <int M>
  [[nodiscard]] DEVSPAN_HOST_DEVICE tight<T, M> reshape(const dims<M>& new_shape) const {
    return derive<tight<T, M>>(describe().reshaped(new_shape));
  }

  /// Repeats axes of extent 1 and adds leading axes, as NumPy does. The result is const.
  template <int M>
  [[nodiscard]] DEVSPAN_HOST_DEVICE loose<const T, M> broadcast_to(const dims<M>& new_shape) const {
    static_assert(M >= N, "devspan: broadcast_to can add axes but not remove them");
    return derive<loose<const T, M>>(describe().broadcast(new_shape, element_size));
  }

  /// The same bytes as elements of type `U`. If the size differs, the last axis, which must be
  /// dense, is rescaled.
  template <class U>
  [[nodiscard]] DEVSPAN_HOST_DEVICE rebind<U> reinterpret() const {
    static_assert(is_const<U> || !is_const<T>, "devspan: reinterpret cannot remove const");
    static_assert(N > 0 || sizeof(U) == sizeof(T),
                  "devspan: a view of rank 0 has no axis to rescale; reshape it to rank 1 first");
    const auto result = describe().rescaled(element_size, static_cast<index_t>(sizeof(U)));
    if (!empty()) require_aligned(address(), alignof(U), nullptr);
    return access::make<rebind<U>>(reinterpret_cast<U*>(data_), result.shape, result.strides,
                                   where_);
  }

  /// The real parts of complex elements.
  [[nodiscard]] DEVSPAN_HOST_DEVICE auto real() const { return part(0); }
  /// The imaginary parts of complex elements.
  [[nodiscard]] DEVSPAN_HOST_DEVICE auto imag() const { return part(1); }

  /// The view with its layout guaranteed. Throws `not_contiguous` unless it is row-major.
  [[nodiscard]] DEVSPAN_HOST_DEVICE auto contiguous() const {
    if (!is_dense) require_row_major(axes_.shape, strides());
    using result = conditional<F == flavor::host, host_view<T, N>, contiguous_view<T, N>>;
    return derive<result>(describe());
  }

  /// All the elements as one axis. Throws `not_contiguous` unless the view is row-major.
  [[nodiscard]] DEVSPAN_HOST_DEVICE device_span<T> span() const {
    static_assert(F != flavor::host,
                  "devspan: a host_view never becomes a device view; use copy(host, device)");
    if (!is_dense) require_row_major(axes_.shape, strides());
    return access::make<device_span<T>>(data_, dims<1>{size()}, dims<1>{1}, where_);
  }

  /// Returns the view if it has this shape, where -1 is any extent; else throws `shape_mismatch`.
  DEVSPAN_HOST_DEVICE rebind<T> require_shape(const dims<N>& expected,
                                              const char* name = nullptr) const {
    require_extents(axes_.shape, expected, name);
    return on(stream());
  }

  /// Returns the view if `data()` is a multiple of `bytes`; else throws `misaligned`.
  DEVSPAN_HOST_DEVICE rebind<T> require_alignment(index_t bytes, const char* name = nullptr) const {
    DEVSPAN_DETAIL_REQUIRE(bytes > 0 && (bytes & (bytes - 1)) == 0, errc::invalid_argument,
                           named{name}, "expected an alignment that is a power of two, got ",
                           bytes);
    if (!empty()) require_aligned(address(), magnitude(bytes), name);
    return on(stream());
  }

 private:
  [[nodiscard]] DEVSPAN_HOST_DEVICE geometry<N> describe() const noexcept {
    return {shape(), strides(), 0};
  }

  template <class View, int M>
  [[nodiscard]] DEVSPAN_HOST_DEVICE View derive(const geometry<M>& result) const noexcept {
    return access::make<View>(data_ + result.offset, result.shape, result.strides, where_);
  }

  [[nodiscard]] DEVSPAN_HOST_DEVICE auto part(int which) const {
    static_assert(is_complex<T>, "devspan: real() and imag() need complex elements");
    using real_type = like_const<T, part_of<T>>;
    dims<N> steps = strides();
    for (index_t& step : steps) step = wrapping_product(step, 2);
    real_type* first = reinterpret_cast<real_type*>(data_) + (empty() ? 0 : which);
    return access::make<loose<real_type, N>>(first, shape(), steps, where_);
  }

  T* data_;
  axes<N, is_dense> axes_;
};

}  // namespace bases

using bases::view_base;

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
