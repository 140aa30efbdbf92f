// Arithmetic on shapes and strides, for any rank, on the host and on the device.
#pragma once

#include "devspan/core/dims.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {

/// A product that may wrap. Empty views and axes of extent 1 may carry any strides at all, so
/// arithmetic on them must not be undefined, though its result is never used.
DEVSPAN_HOST_DEVICE constexpr index_t wrapping_product(index_t a, index_t b) noexcept {
  return static_cast<index_t>(static_cast<uintptr>(a) * static_cast<uintptr>(b));
}

DEVSPAN_HOST_DEVICE constexpr uintptr magnitude(index_t value) noexcept {
  return value < 0 ? 0 - static_cast<uintptr>(value) : static_cast<uintptr>(value);
}

/// Whether `a * b <= limit`. Small factors, which is nearly all, need no division.
DEVSPAN_HOST_DEVICE constexpr bool product_fits(uintptr a, uintptr b, uintptr limit) noexcept {
  return (a | b) >> 32 == 0 ? a * b <= limit : b == 0 || a <= limit / b;
}

template <class Integer>
DEVSPAN_HOST_DEVICE constexpr Integer ceil_div(Integer a, Integer b) noexcept {
  return a == 0 ? 0 : (a - 1) / b + 1;
}

template <class Integer>
DEVSPAN_HOST_DEVICE constexpr Integer round_up(Integer value, Integer multiple) noexcept {
  return ceil_div(value, multiple) * multiple;
}

template <class T>
DEVSPAN_HOST_DEVICE constexpr T smaller(T a, T b) noexcept {
  return b < a ? b : a;
}

template <class T>
DEVSPAN_HOST_DEVICE constexpr T larger(T a, T b) noexcept {
  return a < b ? b : a;
}

/// The number of elements in a shape that passed `checked_count`.
DEVSPAN_HOST_DEVICE constexpr index_t element_count(dims_ref shape) noexcept {
  index_t count = 1;
  for (const index_t extent : shape) count = wrapping_product(count, extent);
  return count;
}

/// The number of elements in a shape with no negative extent, or -1 if their bytes overflow.
DEVSPAN_HOST_DEVICE constexpr index_t checked_count(dims_ref shape, index_t element_size) noexcept {
  bool fits = true;
  index_t bytes = element_size;
  for (const index_t extent : shape) {
    if (extent == 0) return 0;
    fits = fits && product_fits(magnitude(bytes), magnitude(extent), index_max);
    bytes = wrapping_product(bytes, extent);
  }
  return fits ? element_count(shape) : -1;
}

DEVSPAN_HOST_DEVICE constexpr void row_major_strides(dims_ref shape, index_t* strides) noexcept {
  index_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride = wrapping_product(stride, larger<index_t>(shape[axis], 1));
  }
}

/// Whether the elements are dense and in row-major order. Empty layouts are.
DEVSPAN_HOST_DEVICE constexpr bool is_row_major(dims_ref shape, dims_ref strides) noexcept {
  bool dense = true;
  index_t expected = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] == 0) return true;
    dense = dense && (shape[axis] == 1 || strides[axis] == expected);
    expected = wrapping_product(expected, shape[axis]);
  }
  return dense;
}

/// Finds strides under which `new_shape` visits the same elements in the same order, or returns
/// false if there are none. The two shapes hold the same number of elements.
DEVSPAN_HOST_DEVICE constexpr bool reshaped_strides(dims_ref shape, dims_ref strides,
                                                    dims_ref new_shape,
                                                    index_t* new_strides) noexcept {
  if (is_row_major(shape, strides)) {
    row_major_strides(new_shape, new_strides);
    return true;
  }
  // From the inside out, gather old axes into an evenly spaced run until the next new axis can be
  // cut from it.
  int axis = shape.size();
  index_t run = 1;
  index_t stride = 1;
  for (int next = new_shape.size() - 1; next >= 0; --next) {
    while (axis > 0 && run % new_shape[next] != 0) {
      if (shape[--axis] == 1) continue;
      if (run == 1) stride = strides[axis];
      if (strides[axis] != wrapping_product(stride, run)) return false;
      run *= shape[axis];
    }
    new_strides[next] = stride;
    stride = wrapping_product(stride, new_shape[next]);
    run /= new_shape[next];
  }
  return true;
}

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
