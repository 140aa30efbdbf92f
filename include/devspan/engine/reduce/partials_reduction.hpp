// Combines the partial states that the splits of a reduction left.
#pragma once

#include "devspan/engine/reduce/seating.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

class partials_reduction {
 public:
  static constexpr int threads = tuning::merge_threads;

  /// `rows` may be 0, and each result is then the identity.
  DEVSPAN_DETAIL_OUTLINED partials_reduction(uintptr partials, index_t rows, index_t state_bytes,
                                             const destination& target) noexcept
      : partials_(partials),
        rows_(static_cast<u32>(rows)),
        seats_(seat(rows, target.count())),
        shared_bytes_(seats_.shared_bytes(state_bytes)),
        target_(target) {}

  [[nodiscard]] u32 blocks() const noexcept { return ceil_div(target_.count(), seats_.slots()); }
  [[nodiscard]] int shared_bytes() const noexcept { return shared_bytes_; }

  template <class Result, class Team, class Reducer>
  DEVSPAN_DETAIL_INLINE void run(u32 block, const Team& team, const Reducer& how) const {
    auto totals = team.each_has(how.identity());
    team.each([&](u32 thread) {
      const seating::seat mine = seats_.seat_of(thread);
      const u32 result = block * seats_.slots() + mine.slot;
      if (mine.is_taken && result < target_.count()) totals[thread] = fold(how, result, mine.lane);
    });
    seats_.merge(team, team.shared(), how, totals);
    team.each([&](u32 thread) {
      const seating::seat mine = seats_.seat_of(thread);
      const u32 result = block * seats_.slots() + mine.slot;
      if (!mine.is_taken || mine.lane != 0 || result >= target_.count()) return;
      target_.put<Result>(how, result, 0, totals[thread]);
    });
  }

 private:
  static constexpr u32 most_in_flight = 8;

  /// Enough lanes that each needs one round of loads, and a sector or so of results side by side.
  static seating seat(index_t rows, index_t results) noexcept {
    const index_t wanted = larger<index_t>(ceil_div<index_t>(rows, most_in_flight), 1);
    const index_t lanes = smaller(wanted, threads / smaller<index_t>(results, 8));
    return {smaller(threads / lanes, results), lanes, true};
  }

  template <class Reducer>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE auto fold(const Reducer& how, u32 result, u32 lane) const {
    using stored = typename Reducer::stored;
    using state = typename Reducer::state;
    constexpr u32 in_flight = sizeof(state) <= 16 ? most_in_flight : 2;
    cascade<Reducer> sums(how);
    DEVSPAN_DETAIL_ROLLED
    for (u32 first = lane; first < rows_; first += in_flight * seats_.lanes()) {
      stored loaded[in_flight];
      DEVSPAN_DETAIL_UNROLL
      for (u32 i = 0; i < in_flight; ++i) {
        const u32 row = first + i * seats_.lanes();
        loaded[i] = row < rows_
                        ? load<stored>(partials_ + (row * target_.count() + result) * sizeof(state))
                        : detail::bytes_of<stored>(how.identity());
      }
      state few = detail::recast<state>(loaded[0]);
      DEVSPAN_DETAIL_UNROLL
      for (u32 i = 1; i < in_flight; ++i) few = how.combine(few, detail::recast<state>(loaded[i]));
      sums.add(how, few);
    }
    return sums.total(how);
  }

  uintptr partials_;
  u32 rows_;
  seating seats_;
  int shared_bytes_;
  destination target_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
