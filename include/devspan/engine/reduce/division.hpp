// How the kernels that read straight from global memory share a reduction among blocks and threads.
//
// A round is the time in which every lane takes one share of its result. A wave is the blocks that
// the GPU runs at once. Data that fits the caches goes fastest in one full wave with few rounds.
#pragma once

#include "devspan/engine/reduce/job.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// A block works on `slots` results, with `lanes` threads for each, and `splits` blocks share them.
struct reduction_division {
  index_t slots;
  index_t lanes;
  index_t splits;
};

/// A cascade adds this many stretches as accurately as a tree.
inline constexpr index_t max_rounds = 256;

/// `wanted` splits as far as scratch memory allows, and no more than make a difference.
DEVSPAN_DETAIL_OUTLINED inline index_t settle_splits(const reduction_job& job, index_t rounds,
                                                     index_t wanted) noexcept {
  if (job.layout.size() <= job.rules.reduce_unsplit_elements) return 1;
  const index_t needed = larger(wanted, ceil_div(rounds, max_rounds));
  const index_t rounds_each = ceil_div(rounds, smaller(needed, job.most_splits()));
  return ceil_div(rounds, rounds_each);
}

/// The lanes that read neighbouring shares, however many results there are.
inline index_t least_row_lanes(const reduction_job& job) noexcept {
  const index_t element_size = job.layout.operands[0].element_size;
  // Large sums of 48 halves reach 94% with one lane and 90% with two; of 64 halves, 76% and 94%.
  if (job.length() * element_size <= 3 * index_t{sector_bytes}) return 1;
  // Those of 224 halves reach 23% with one, 85% with four and 93% with eight. But more lanes take
  // more instructions: `argmax` of those rows reaches 72% with four, and 62% with eight.
  const bool waits_for_memory = job.is_large() && !job.has_costly_elements();
  return waits_for_memory ? warp_threads : 4;
}

/// Along rows, where each result has `shares`.
DEVSPAN_DETAIL_OUTLINED inline reduction_division divide_rows(const reduction_job& job,
                                                              index_t shares) noexcept {
  constexpr index_t threads = tuning::reduce_threads;
  const policy& rules = job.rules;
  const index_t results = job.target.count();
  const index_t wave = rules.gpu.multiprocessors * rules.reduce_resident_blocks;
  const auto blocks_with = [&](index_t lanes) { return ceil_div(results, threads / lanes); };

  index_t lanes = 1;
  for (; lanes < threads && lanes < shares; lanes *= 2) {
    const bool stays_one_wave = blocks_with(2 * lanes) <= wave;
    const bool keeps_four_rounds = shares >= 8 * lanes;
    const bool wants_more = lanes < warp_threads || blocks_with(lanes) < rules.reduce_blocks;
    if (!stays_one_wave && !(keeps_four_rounds && wants_more) && lanes >= least_row_lanes(job))
      break;
  }
  const index_t rounds = ceil_div(shares, lanes);
  // Idle lanes would hold back the next wave: five shares on eight lanes reach only 63%.
  const bool leaves_lanes_idle = 8 * shares < 7 * lanes * rounds;
  if (leaves_lanes_idle && lanes <= warp_threads && blocks_with(lanes) > wave)
    lanes = ceil_div(shares, rounds);

  const index_t blocks = blocks_with(lanes);
  index_t splits = 1;
  if (job.is_large() && blocks < rules.reduce_unsplit_blocks && rounds >= 16) {
    const index_t least = ceil_div(rules.reduce_unsplit_blocks, blocks);
    splits = smaller(larger(rounds / 4, least), ceil_div(rules.reduce_blocks, blocks));
  } else if (3 * blocks <= wave && rounds > rules.reduce_unsplit_rounds) {
    splits = wave / blocks;
  }
  return {smaller(threads / lanes, results), lanes, settle_splits(job, rounds, splits)};
}

/// Down `columns`, each of which has `shares`, where `wave` blocks fill the GPU.
DEVSPAN_DETAIL_OUTLINED inline reduction_division divide_columns(const reduction_job& job,
                                                                 index_t columns, index_t shares,
                                                                 index_t wave) noexcept {
  constexpr index_t threads = tuning::reduce_threads;
  const auto blocks_with = [&](index_t slots) { return ceil_div(columns, slots); };
  const auto lanes_with = [&](index_t slots) {
    return smaller(threads / smaller(slots, columns), shares);
  };
  const auto rounds_with = [&](index_t slots) { return ceil_div(shares, lanes_with(slots)); };

  // The narrowest blocks that make one wave, and of whose threads at least half have work.
  index_t slots = 4;
  while (slots < threads && (blocks_with(slots) > wave || threads / slots >= 2 * shares))
    slots *= 2;

  index_t splits = 1;
  const bool leaves_gpu_idle = 3 * blocks_with(slots) <= wave;
  const index_t most_rounds = job.rules.reduce_unsplit_rounds * (leaves_gpu_idle ? 1 : 2);
  if (rounds_with(slots) > most_rounds && 2 * blocks_with(warp_threads) <= wave) {
    slots = warp_threads;
    splits = wave / blocks_with(slots);
  } else if (rounds_with(slots) > 2 * most_rounds) {
    // Many short blocks keep the multiprocessors evenly busy, which a wave of long ones may not.
    while (slots > 16 && rounds_with(slots) > most_rounds) slots /= 2;
  }
  return {smaller(slots, columns), lanes_with(slots),
          settle_splits(job, rounds_with(slots), splits)};
}

}  // namespace detail
DEVSPAN_DETAIL_END
