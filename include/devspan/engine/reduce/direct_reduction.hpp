// Reduces straight from global memory, through the row walker or the general one.
//
// The reduced axes come first in the plan, so the walker's shares for one result have consecutive
// numbers. That result's lanes take them in turn. Where there are too few results to fill the GPU,
// the work is split among several blocks, each of which leaves a partial state.
#pragma once

#include "devspan/engine/reduce/job.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// A result gets more lanes while each still has four shares or more: along rows, up to a warp or
/// until there are enough blocks. It gets more than that only to fill the GPU.
DEVSPAN_DETAIL_OUTLINED inline seating seat_for_shares(const reduction_job& job,
                                                       index_t shares) noexcept {
  constexpr index_t threads = tuning::reduce_threads;
  const index_t results = job.target.count();
  const index_t most =
      job.is_columnar ? threads / smaller<index_t>(results, warp_threads) : threads;
  index_t lanes = 1;
  while (2 * lanes <= most && lanes < shares) {
    const index_t blocks = results * lanes / threads;
    const bool wants_more =
        blocks < job.rules.reduce_blocks || (!job.is_columnar && lanes < warp_threads);
    const bool fills_the_gpu = blocks >= job.rules.reduce_unsplit_blocks;
    if (fills_the_gpu && (!wants_more || shares < 8 * lanes)) break;
    lanes *= 2;
  }
  return {smaller(threads / lanes, results), lanes, job.is_columnar};
}

/// A second launch is worth it only for few blocks with much to do.
DEVSPAN_DETAIL_OUTLINED inline index_t splits_for_shares(const reduction_job& job, index_t blocks,
                                                         index_t rounds) noexcept {
  const bool is_little = job.layout.size() / blocks <= job.rules.reduce_unsplit_elements;
  if (is_little || blocks >= job.rules.reduce_unsplit_blocks) return 1;
  const index_t least = ceil_div(job.rules.reduce_unsplit_blocks, blocks);
  const index_t wanted =
      smaller(larger(rounds / 4, least), ceil_div(job.rules.reduce_blocks, blocks));
  const index_t most = smaller(wanted, job.most_splits());
  return ceil_div(rounds, ceil_div(rounds, most));
}

template <class Walker>
class direct_reduction {
 public:
  static constexpr int threads = tuning::reduce_threads;

  DEVSPAN_DETAIL_OUTLINED direct_reduction(const Walker& walker, const reduction_job& job) noexcept
      : shares_(walker.shares() / job.target.count()),
        seats_(seat_for_shares(job, shares_)),
        groups_(ceil_div(job.target.count(), seats_.slots())),
        splits_(static_cast<u32>(
            splits_for_shares(job, groups_.divisor(), ceil_div(shares_, seats_.lanes())))),
        shared_bytes_(seats_.shared_bytes(job.state_bytes)),
        walker_(walker),
        target_(job.target) {}

  [[nodiscard]] u32 splits() const noexcept { return splits_; }
  [[nodiscard]] u32 blocks() const noexcept { return groups_.divisor() * splits_; }
  [[nodiscard]] int shared_bytes() const noexcept { return shared_bytes_; }
  destination& target() noexcept { return target_; }

  template <class Result, class Team, class Reducer>
  DEVSPAN_DETAIL_INLINE void run(u32 block, const Team& team, const Reducer& how) const {
    u32 split = block;
    const u32 first_result = groups_.take_digit(split) * seats_.slots();
    auto totals = team.each_has(how.identity());
    team.each([&](u32 thread) {
      const seating::seat mine = seats_.seat_of(thread);
      const u32 result = first_result + mine.slot;
      if (!mine.is_taken || result >= target_.count()) return;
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
      const seating::seat mine = seats_.seat_of(thread);
      const u32 result = first_result + mine.slot;
      if (!mine.is_taken || mine.lane != 0 || result >= target_.count()) return;
      target_.put<Result>(how, result, split, totals[thread]);
    });
  }

 private:
  u32 shares_;  ///< for each result
  seating seats_;
  divider groups_;  ///< of results, one for each block of a split
  u32 splits_;
  int shared_bytes_;
  Walker walker_;
  destination target_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
