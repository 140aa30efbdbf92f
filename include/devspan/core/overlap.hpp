// Whether strided layouts share a byte.
//
// The question is whether a sum of strides, each times an index within its extent, can land in an
// interval. That is NP-hard, so the search has a budget and may answer `unsure`. Layouts that come
// from slicing, permuting and flipping one array are decided in a few steps.
#pragma once

#include <cstdint>

#include "devspan/core/layout.hpp"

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

enum class overlap : std::uint8_t { no, yes, unsure };

/// The steps that one test may take: a fraction of a millisecond.
inline constexpr int overlap_budget = 1 << 15;

constexpr uintptr gcd(uintptr a, uintptr b) noexcept {
  while (b != 0) {
    const uintptr rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

/// The set of sums `step[0] * i0 + step[1] * i1 + ...` with each `i` from 0 to its limit.
class lattice {
 public:
  DEVSPAN_DETAIL_COLD void add(uintptr step, uintptr limit) noexcept {
    if (step == 0 || limit == 0) return;
    int at = size_++;
    for (; at > 0 && terms_[at - 1].step < step; --at) terms_[at] = terms_[at - 1];
    terms_[at] = {step, limit, 0, 0};
  }

  /// Whether some sum lies in [low, high]. Each step of the search is taken from `budget`.
  DEVSPAN_DETAIL_COLD overlap reaches(uintptr low, uintptr high, int& budget) noexcept {
    merge_terms();
    uintptr reach = 0;
    uintptr divisor = 0;
    for (int at = size_ - 1; at >= 0; --at) {
      terms_[at].reach_below = reach;
      reach += terms_[at].step * terms_[at].limit;
      terms_[at].divisor = divisor = gcd(terms_[at].step, divisor);
    }
    if (low > reach) return overlap::no;

    // The large steps only ever land on multiples of their divisor; the small ones must bridge the
    // rest. This settles different rows of the left and right columns without visiting each row.
    divisor = 0;
    for (int at = 0; at < size_; ++at) {
      divisor = gcd(terms_[at].step, divisor);
      if (!has_multiple(divisor, minus(low, terms_[at].reach_below), high)) return overlap::no;
    }
    return search(0, low, high, budget);
  }

 private:
  struct term {
    uintptr step;
    uintptr limit;
    uintptr reach_below;  ///< the largest sum of the later, smaller terms
    uintptr divisor;      ///< of every sum of this term and the later ones
  };

  static uintptr minus(uintptr a, uintptr b) noexcept { return a > b ? a - b : 0; }

  static bool has_multiple(uintptr divisor, uintptr low, uintptr high) noexcept {
    return high - high % divisor >= low;
  }

  /// Joins two terms where the smaller fills every gap of the larger.
  void merge_terms() noexcept {
    for (int small = size_ - 1; small > 0; --small) {
      for (int large = small - 1; large >= 0; --large) {
        const uintptr ratio = terms_[large].step / terms_[small].step;
        if (terms_[large].step % terms_[small].step != 0 || ratio > terms_[small].limit + 1)
          continue;
        terms_[small].limit += ratio * terms_[large].limit;
        for (int at = large + 1; at < size_; ++at) terms_[at - 1] = terms_[at];
        --size_;
        --small;
      }
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): one level for each term
  DEVSPAN_DETAIL_COLD overlap search(int at, uintptr low, uintptr high,
                                     int& budget) const noexcept {
    if (low == 0) return overlap::yes;
    if (at == size_ || !has_multiple(terms_[at].divisor, low, high)) return overlap::no;
    const term& next = terms_[at];
    const uintptr last = smaller(next.limit, high / next.step);
    for (uintptr i = ceil_div(minus(low, next.reach_below), next.step); i <= last; ++i) {
      if (--budget < 0) return overlap::unsure;
      const uintptr sum = i * next.step;
      const overlap found = search(at + 1, minus(low, sum), high - sum, budget);
      if (found != overlap::no) return found;
    }
    return overlap::no;
  }

  term terms_[2 * max_rank];  // by falling step
  int size_ = 0;
};

/// Whether some byte belongs to both.
inline overlap find_overlap(const footprint& a, const footprint& b) noexcept {
  if (a.last_byte() < b.first_byte() || b.last_byte() < a.first_byte()) return overlap::no;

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
