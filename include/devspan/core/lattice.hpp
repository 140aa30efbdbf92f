// Whether a sum of steps, each taken up to a limit, can land in an interval.
//
// That is NP-hard, so the search has a budget and may answer `unsure`. The steps of layouts that
// come from slicing, permuting and flipping one array are decided in a few moves.
#pragma once

#include <cstdint>

#include "devspan/core/layout.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {

enum class overlap : std::uint8_t { no, yes, unsure };

/// The moves that one test may make: some milliseconds' worth.
inline constexpr int overlap_budget = 1 << 15;

DEVSPAN_DETAIL_PLANNING inline uintptr gcd(uintptr a, uintptr b) noexcept {
  while (b != 0) {
    const uintptr rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

/// The `x` below `modulus` for which `factor * x` leaves the remainder that `product` does.
/// `factor` and `modulus` share no divisor, and `modulus` is below 2^63.
DEVSPAN_DETAIL_PLANNING inline uintptr modular_quotient(uintptr product, uintptr factor,
                                                        uintptr modulus) noexcept {
  // Euclid's algorithm on two true statements of the form `times * x = gives`, until `times` is 1.
  struct statement {
    uintptr times;
    uintptr gives;
  };
  statement older{modulus, 0};
  statement newer{factor % modulus, product % modulus};
  while (newer.times != 0) {
    // The multiple of `newer` is subtracted bit by bit, since a product could overflow.
    uintptr doubled = newer.gives;
    for (uintptr quotient = older.times / newer.times; quotient != 0; quotient /= 2) {
      if (quotient % 2 != 0) older.gives = (older.gives + modulus - doubled) % modulus;
      doubled = 2 * doubled % modulus;
    }
    const statement rest{older.times % newer.times, older.gives};
    older = newer;
    newer = rest;
  }
  return older.gives;
}

/// The set of sums `step[0] * i0 + step[1] * i1 + ...` with each `i` from 0 to its limit.
class lattice {
 public:
  DEVSPAN_DETAIL_PLANNING void add(uintptr step, uintptr limit) noexcept {
    if (step == 0 || limit == 0) return;
    int at = size_++;
    for (; at > 0 && terms_[at - 1].step < step; --at) terms_[at] = terms_[at - 1];
    terms_[at] = {step, limit};
  }

  /// Whether some sum lies in [low, high]. Each move of the search is taken from `budget`. It
  /// changes the terms, so ask once.
  DEVSPAN_DETAIL_PLANNING overlap reaches(uintptr low, uintptr high, int& budget) noexcept {
    add(1, high - low);  // which makes up the difference, so that the target is exactly `high`
    merge_terms();
    return search((uintptr{1} << size_) - 1, high, budget);
  }

 private:
  struct term {
    uintptr step;
    uintptr limit;
  };

  /// Some of the terms. Each of their sums is a multiple of `divisor`, and at most `reach`.
  struct group {
    uintptr members;  ///< a bit for each term
    uintptr divisor;
    uintptr reach;

    [[nodiscard]] group with(const group& other) const noexcept {
      return {members | other.members, gcd(divisor, other.divisor), reach + other.reach};
    }
  };

  /// The sums that `part` may contribute: its divisor times `first`, `first + period`, ... `last`.
  struct shares {
    group part;
    uintptr first;
    uintptr last;
    uintptr period;

    [[nodiscard]] uintptr count() const noexcept {
      return first > last ? 0 : (last - first) / period + 1;
    }
  };

  /// Joins two terms where the finer fills every gap of the coarser.
  void merge_terms() noexcept {
    for (int fine = size_ - 1; fine > 0; --fine) {
      for (int coarse = fine - 1; coarse >= 0; --coarse) {
        const uintptr ratio = terms_[coarse].step / terms_[fine].step;
        const bool divides = terms_[coarse].step % terms_[fine].step == 0;
        if (!divides || ratio > terms_[fine].limit + 1) continue;
        terms_[fine].limit += ratio * terms_[coarse].limit;
        for (int at = coarse + 1; at < size_; ++at) terms_[at - 1] = terms_[at];
        --size_;
        --fine;
      }
    }
  }

  /// Term `at` alone, or no term if it is not among `members`.
  [[nodiscard]] group single(int at, uintptr members) const noexcept {
    const uintptr bit = members & uintptr{1} << at;
    if (bit == 0) return {};
    return {bit, terms_[at].step, terms_[at].step * terms_[at].limit};
  }

  /// What `part` leaves of `target` must be within the reach of `rest`, and a multiple of its
  /// divisor. The second condition sets the period here; `search` finds where it starts.
  DEVSPAN_DETAIL_PLANNING static shares shares_of(const group& part, const group& rest,
                                                  uintptr target, uintptr common_divisor) noexcept {
    const uintptr shortfall = target - smaller(target, rest.reach);
    return {part, ceil_div(shortfall, part.divisor), smaller(part.reach, target) / part.divisor,
            rest.divisor / common_divisor};
  }

  /// Whether the terms in `members` can add up to `target`.
  ///
  /// It splits them in two, and tries each share of the target for one part. Of the parts that are
  /// one term, or all the terms down to some step, it takes that with the fewest shares. The second
  /// kind is what separates an array's outer axes from its inner ones.
  // NOLINTNEXTLINE(misc-no-recursion): each level has fewer terms
  DEVSPAN_DETAIL_PLANNING overlap search(uintptr members, uintptr target,
                                         int& budget) const noexcept {
    group from[capacity + 1];  // the members from each term on
    from[size_] = {};
    for (int at = size_ - 1; at >= 0; --at) from[at] = single(at, members).with(from[at + 1]);
    const group& all = from[0];
    if (target == 0) return overlap::yes;
    if (target > all.reach || target % all.divisor != 0) return overlap::no;
    if ((members & (members - 1)) == 0) return overlap::yes;  // one term

    shares best{};
    group before{};
    for (int at = 0; at < size_; ++at) {
      const group own = single(at, members);
      if (own.members == 0) continue;
      const shares alone = shares_of(own, before.with(from[at + 1]), target, all.divisor);
      if (before.members == 0) {
        best = alone;
      } else {
        const shares coarser = shares_of(before, from[at], target, all.divisor);
        if (coarser.count() <= best.count()) best = coarser;
        if (alone.count() < best.count()) best = alone;
      }
      before = before.with(own);
    }
    if (best.count() == 0) return overlap::no;

    const uintptr unit = best.part.divisor;
    const uintptr left = target - best.first * unit;
    best.first += modular_quotient(left / all.divisor, unit / all.divisor, best.period);
    for (uintptr n = 0; n < best.count(); ++n) {
      if (--budget < 0) return overlap::unsure;
      const uintptr share = (best.first + n * best.period) * unit;
      overlap found = search(best.part.members, share, budget);
      if (found == overlap::yes)
        found = search(members - best.part.members, target - share, budget);
      if (found != overlap::no) return found;
    }
    return overlap::no;
  }

  static constexpr int capacity = 2 * max_rank + 1;

  term terms_[capacity];  // by falling step
  int size_ = 0;
};

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
