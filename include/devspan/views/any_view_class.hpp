// A view whose element type and rank are known only at run time. Every source of memory is first
// described as one of these. Include any_view.hpp, which adds the checks behind `as`.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "devspan/core/dtype_names.hpp"
#include "devspan/core/overlap.hpp"
#include "devspan/views/typed_views.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED

class any_view;

namespace detail {
template <class View>
View checked_cast(const any_view& view, const char* name);  // in any_view.hpp
}  // namespace detail

/// A view of GPU or host memory whose element type and rank are known only at run time. It is for
/// host code: `as<View>()` turns it into something that a kernel can take. Like a typed view it
/// owns nothing, and has `device()`, `context()`, `stream()` and `kind()`.
class any_view : public detail::placed {
 public:
  /// A view of nothing, with shape (0,).
  any_view() noexcept : any_view(device_span<std::uint8_t>()) {}

  /// Any typed view converts. One of const elements gives a read-only view.
  template <class T>
  any_view(const device_span<T>& view) noexcept : any_view(view, dtype_for<T>()) {}
  template <class T, int N>
  any_view(const contiguous_view<T, N>& view) noexcept : any_view(view, dtype_for<T>()) {}
  template <class T, int N>
  any_view(const strided_view<T, N>& view) noexcept : any_view(view, dtype_for<T>()) {}
  template <class T, int N>
  any_view(const host_view<T, N>& view) noexcept : any_view(view, dtype_for<T>()) {}

  any_view(detail::access /*unchecked*/, std::uintptr_t address, devspan::dtype type,
           dims_ref shape, dims_ref strides, bool read_only,
           const detail::placement& where) noexcept
      : placed(where), address_(address), dtype_(type), rank_(shape.size()), read_only_(read_only) {
    set_axes(shape, strides);
  }

  /// Only the axes in use are copied, which takes a third off the cost of checking an argument.
  any_view(const any_view& other) noexcept
      : any_view(detail::access{}, other.address_, other.dtype_, other.shape(), other.strides(),
                 other.read_only_, other.where_) {}
  any_view& operator=(const any_view& other) noexcept {
    if (this == &other) return *this;
    where_ = other.where_;
    address_ = other.address_;
    dtype_ = other.dtype_;
    rank_ = other.rank_;
    read_only_ = other.read_only_;
    set_axes(other.shape(), other.strides());
    return *this;
  }

  /// The address of element (0, 0, ...), which with negative strides is not the lowest.
  [[nodiscard]] std::uintptr_t address() const noexcept { return address_; }
  /// `address()` as a `CUdeviceptr`.
  [[nodiscard]] unsigned long long device_ptr() const noexcept { return address_; }
  /// The element type.
  [[nodiscard]] devspan::dtype dtype() const noexcept { return dtype_; }
  /// Whether it gives only views of const elements.
  [[nodiscard]] bool read_only() const noexcept { return read_only_; }
  /// The number of axes.
  [[nodiscard]] int rank() const noexcept { return rank_; }
  /// The extents. The list points into this view, or is a copy if the view is a temporary.
  [[nodiscard]] dims_ref shape() const& noexcept { return {shape_, rank_}; }
  [[nodiscard]] any_dims shape() const&& noexcept { return {detail::access{}, shape()}; }
  /// The strides, in elements, as the same kind of list as `shape()`.
  [[nodiscard]] dims_ref strides() const& noexcept { return {strides_, rank_}; }
  [[nodiscard]] any_dims strides() const&& noexcept { return {detail::access{}, strides()}; }
  /// The length of an axis. Here and in every operation, a negative axis counts from the end, and
  /// one that is out of range throws `invalid_argument`.
  [[nodiscard]] index_t extent(int axis) const { return shape_[detail::require_axis(axis, rank_)]; }
  /// The distance between neighbours on an axis, in elements.
  [[nodiscard]] index_t stride(int axis) const {
    return strides_[detail::require_axis(axis, rank_)];
  }
  /// The number of elements, which for rank 0 is 1.
  [[nodiscard]] index_t size() const noexcept { return detail::element_count(shape()); }
  /// The bytes of the elements, without any gaps between them.
  [[nodiscard]] index_t size_bytes() const noexcept { return size() * dtype_.size_bytes(); }
  /// Whether there is no element.
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  /// Whether the elements are dense and in row-major order.
  [[nodiscard]] bool is_contiguous() const noexcept {
    return detail::is_row_major(shape(), strides());
  }

  /// The same view, bound to another stream. Orders nothing.
  [[nodiscard]] any_view on(stream_ref stream) const noexcept {
    any_view result = *this;
    result.where_.stream = stream;
    return result;
  }

  /// A typed view, after checking where the memory is, and the element type, rank, alignment,
  /// writability and layout. A refusal opens with `name`. Asks the driver nothing.
  template <class View>
  [[nodiscard]] View as(const char* name = nullptr) const {
    static_assert(
        detail::view_traits<View>::is_view,
        "devspan: as<View>() needs a device_span, strided_view, contiguous_view or host_view");
    return detail::checked_cast<View>(*this, name);
  }

  /// Indices `start, start + step, ...` below `stop`. Throws unless 0 <= start <= stop <= extent
  /// and step > 0.
  [[nodiscard]] any_view slice(int axis, index_t start, index_t stop, index_t step = 1) const {
    return derive(describe().sliced(axis, start, stop, step));
  }

  /// One index of an axis, which the result no longer has.
  [[nodiscard]] any_view select(int axis, index_t index) const {
    return derive(describe().selected(axis, index));
  }

  /// One axis in reverse order.
  [[nodiscard]] any_view flip(int axis) const { return derive(describe().flipped(axis)); }

  /// Axis `i` of the result is axis `order[i]` of this view.
  [[nodiscard]] any_view permute(const any_dims& order) const {
    return derive(describe().permuted(order));
  }

  /// The axes in reverse order.
  [[nodiscard]] any_view transpose() const { return derive(describe().transposed()); }

  /// The same elements in row-major order under a new shape, in which one extent may be -1.
  /// Throws `not_contiguous` where that would take a copy.
  [[nodiscard]] any_view reshape(const any_dims& new_shape) const {
    return derive(describe().reshaped(new_shape));
  }
  template <int M>
  [[nodiscard]] any_view reshape(const dims<M>& new_shape) const {
    return derive(describe().reshaped(new_shape));
  }

  /// Repeats axes of extent 1 and adds leading axes, as NumPy does. The result is read-only.
  [[nodiscard]] any_view broadcast_to(const any_dims& new_shape) const {
    return broadcast_to<any_rank>(new_shape);
  }
  template <int M>
  [[nodiscard]] any_view broadcast_to(const dims<M>& new_shape) const {
    any_view result = derive(describe().broadcast(new_shape, dtype_.size_bytes()));
    result.read_only_ = true;
    return result;
  }

  /// The view with rank `N`: leading axes are merged into one, or axes of extent 1 are put in
  /// front. Throws `not_contiguous`, opening with `name`, where merging would take a copy.
  template <int N>
  [[nodiscard]] any_view fold(const char* name = nullptr) const {
    return derive(describe().folded<N>(name));
  }

  /// The same bytes as elements of another type. If the size differs, the last axis, which must be
  /// dense, is rescaled. A read-only view stays so.
  [[nodiscard]] any_view reinterpret(devspan::dtype type) const {
    detail::require_whole_bytes(type);
    return derive(describe().rescaled(dtype_.size_bytes(), type.size_bytes()), type);
  }
  /// The same for the type `U`. It also checks the alignment, and a const `U` makes the result
  /// read-only.
  template <class U>
  [[nodiscard]] any_view reinterpret() const {
    any_view result = reinterpret(dtype_of<U>);
    result.read_only_ = read_only_ || std::is_const_v<U>;
    return result.require_alignment(alignof(U));
  }

  /// The real parts of complex elements. Throws `dtype_mismatch` for any others.
  [[nodiscard]] any_view real() const { return part(0); }
  /// The imaginary parts of complex elements. Throws `dtype_mismatch` for any others.
  [[nodiscard]] any_view imag() const { return part(1); }

  /// Returns the view if it is row-major; else throws `not_contiguous`.
  [[nodiscard]] any_view contiguous() const {
    detail::require_row_major(shape(), strides());
    return *this;
  }

  /// Returns the view if it has this shape, where -1 is any extent; else throws `shape_mismatch`,
  /// or `rank_mismatch` for a list of another length.
  any_view require_shape(const any_dims& expected, const char* name = nullptr) const {
    detail::require_extents(shape(), expected, name);
    return *this;
  }

  /// Returns the view if its address is a multiple of `bytes`; else throws `misaligned`.
  any_view require_alignment(index_t bytes, const char* name = nullptr) const {
    detail::require_alignment_of(empty() ? 0 : address_, bytes, name);
    return *this;
  }

 private:
  template <class View>
  any_view(const View& typed, devspan::dtype type) noexcept
      : any_view(detail::access{}, typed.address(), type, typed.shape(), typed.strides(),
                 std::is_const_v<typename View::element_type>, detail::access::where(typed)) {}

  template <class T>
  static constexpr devspan::dtype dtype_for() noexcept {
    static_assert(dtype_of<T>.size_bytes() == sizeof(T),
                  "devspan: dtype_traits<T>::value must have the size of T");
    return dtype_of<T>;
  }

  void set_axes(dims_ref shape, dims_ref strides) noexcept {
    for (int axis = 0; axis < shape.size(); ++axis) {
      shape_[axis] = shape[axis];
      strides_[axis] = strides[axis];
    }
  }

  [[nodiscard]] detail::geometry<any_rank> describe() const noexcept {
    return {{detail::access{}, shape()}, {detail::access{}, strides()}, 0};
  }

  /// `result` counts in elements of `type`.
  template <int N>
  [[nodiscard]] any_view derive(const detail::geometry<N>& result, devspan::dtype type) const {
    const auto offset = static_cast<std::uintptr_t>(result.offset * type.size_bytes());
    return {detail::access{}, address_ + offset, type,  result.shape,
            result.strides,   read_only_,        where_};
  }
  template <int N>
  [[nodiscard]] any_view derive(const detail::geometry<N>& result) const {
    return derive(result, dtype_);
  }

  [[nodiscard]] any_view part(int which) const {
    if (dtype_.kind != dtype_kind::complex || dtype_.lanes != 1 || dtype_.bits % 16 != 0) {
      detail::fail(errc::dtype_mismatch, "expected complex elements for real() or imag(), got ",
                   detail::type_name{dtype_}, "; use a real view as it is");
    }
    const auto bits = static_cast<std::uint8_t>(dtype_.bits / 2);
    return derive(describe().part(which), {dtype_kind::floating, bits});
  }

  std::uintptr_t address_;
  devspan::dtype dtype_;
  int rank_;
  bool read_only_;
  index_t shape_[max_rank];
  index_t strides_[max_rank];
};

namespace detail {

inline footprint footprint_of(const any_view& view) noexcept {
  return {view.address(), view.dtype().size_bytes(), view.shape(), view.strides()};
}

/// A view as part of a message: "(shape (3, 4), cuda:0)".
struct summary {
  const any_view& view;
};

inline void append(std::string& text, summary part) {
  text += concat("(shape ", tuple_of{part.view.shape()}, ", ", access::where(part.view), ")");
}

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
