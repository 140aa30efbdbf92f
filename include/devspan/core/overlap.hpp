// Whether strided layouts share a byte.
//
// The question is whether a sum of strides, each times an index within its extent, can land in an
// interval, which lattice.hpp answers.
#pragma once

#include "devspan/core/lattice.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {

/// The bytes that a non-empty view covers. Their range fits both an `index_t` and the address
/// space.
struct footprint {
  uintptr address;  ///< of element (0, 0, ...)
  index_t element_size;
  dims_ref shape;
  dims_ref strides;

  /// The distance in bytes between neighbours along an axis.
  [[nodiscard]] uintptr step(int axis) const noexcept {
    return magnitude(strides[axis]) * magnitude(element_size);
  }
  [[nodiscard]] uintptr last_index(int axis) const noexcept { return magnitude(shape[axis] - 1); }

  [[nodiscard]] uintptr first_byte() const noexcept {
    uintptr first = address;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (strides[axis] < 0) first -= step(axis) * last_index(axis);
    }
    return first;
  }

  [[nodiscard]] uintptr last_byte() const noexcept {
    uintptr last = address + magnitude(element_size - 1);
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (strides[axis] > 0) last += step(axis) * last_index(axis);
    }
    return last;
  }
};

/// `find_overlap`, for two whose ranges of bytes meet.
DEVSPAN_DETAIL_PLANNING inline overlap search_overlap(const footprint& a,
                                                      const footprint& b) noexcept {
  // Walk up from a's first byte and down from b's last: a shared byte is where the walks meet.
  lattice sums;
  for (const footprint* view : {&a, &b}) {
    for (int axis = 0; axis < view->shape.size(); ++axis) {
      sums.add(view->step(axis), view->last_index(axis));
    }
  }
  const uintptr distance = b.last_byte() - a.first_byte();
  const uintptr within_elements = magnitude(a.element_size + b.element_size - 2);
  int budget = overlap_budget;
  return sums.reaches(distance - smaller(distance, within_elements), distance, budget);
}

/// Whether some byte belongs to both.
inline overlap find_overlap(const footprint& a, const footprint& b) noexcept {
  const bool lie_apart = a.last_byte() < b.first_byte() || b.last_byte() < a.first_byte();
  return lie_apart ? overlap::no : search_overlap(a, b);
}

/// Whether two different indices of one view name the same element.
inline overlap find_self_overlap(dims_ref shape, dims_ref strides) noexcept {
  if (is_row_major(shape, strides)) return overlap::no;

  // Take the two indices' difference. On the axis of largest stride where it is not zero, make it
  // positive; it must then be cancelled by the smaller axes, where it has either sign.
  int budget = overlap_budget;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const uintptr step = magnitude(strides[axis]);
    lattice sums;
    uintptr reach = 0;
    for (int other = 0; other < shape.size(); ++other) {
      const uintptr other_step = magnitude(strides[other]);
      if (other_step > step || (other_step == step && other >= axis)) continue;
      sums.add(other_step, 2 * magnitude(shape[other] - 1));
      reach += other_step * magnitude(shape[other] - 1);
    }
    if (reach < step) continue;
    sums.add(step, magnitude(shape[axis] - 2));
    const overlap found = sums.reaches(reach - step, reach - step, budget);
    if (found != overlap::no) return found;
  }
  return overlap::no;
}

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
