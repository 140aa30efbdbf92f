// Reduces straight from global memory, through the row walker or the line walker.
//
// The reduced axes come first in the plan, so the walker's shares for one result have consecutive
// numbers. That result's lanes take them in turn. Where there are too few results to fill the GPU,
// the work is split among several blocks, each of which leaves a partial state.
#pragma once

#include "devspan/engine/reduce/division.hpp"
#include "devspan/engine/reduce/split_launch.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Walker>
class direct_reduction : public split_launch {
 public:
  static constexpr int threads = tuning::reduce_threads;

  DEVSPAN_DETAIL_OUTLINED direct_reduction(const Walker& walker, const reduction_job& job,
                                           const reduction_division& parts) noexcept
      : split_launch(job.target),
        shares_(walker.shares() / job.target.count()),
        seats_(parts.slots, parts.lanes, job.is_columnar),
        walker_(walker) {
    set_blocks(ceil_div(job.target.count(), seats_.slots()), parts.splits);
    shared_bytes_ = seats_.shared_bytes(job.state_bytes);
  }

  template <class Result, class Team, class Reducer>
  DEVSPAN_DETAIL_INLINE void run(u32 block, const Team& team, const Reducer& how) const {
    u32 split = block;
    const u32 first_result = groups_.take_digit(split) * seats_.slots();
    auto totals = team.each_has(how.identity());
    auto owned = team.each_has(u32{no_result});  // the result that a thread stores
    team.each([&](u32 thread) {
      const seating::seat mine = seats_.seat_of(thread);
      const u32 result = first_result + mine.slot;
      if (!mine.is_taken || result >= target_.count()) return;
      if (mine.lane == 0) owned[thread] = result;
      cascade<Reducer> sums(how);
      const u32 step = splits_ * seats_.lanes();
      DEVSPAN_DETAIL_ROLLED
      for (u32 share = split * seats_.lanes() + mine.lane; share < shares_; share += step) {
        accumulation<Reducer> action{how, sums, how.nothing};
        walker_.run_share(result * shares_ + share, action);
        action.end_stretch();
      }
      totals[thread] = sums.total(how);
    });
    seats_.merge(team, team.shared(), how, totals);
    team.each([&](u32 thread) {
      if (owned[thread] != no_result)
        target_.put<Result>(how, owned[thread], split, totals[thread]);
    });
  }

 private:
  static constexpr u32 no_result = ~u32{0};

  u32 shares_;  ///< for each result
  seating seats_;
  Walker walker_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
