// Which kind of kernel suits a reduction, and how large its tiles and steps are.
#pragma once

#include "devspan/engine/method.hpp"
#include "devspan/engine/reduce/division.hpp"
#include "devspan/engine/reduce/reduction_plan.hpp"
#include "devspan/engine/walkers/stepping.hpp"
#include "devspan/engine/walkers/tile_plan.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The kept axes, in the order in which threads should take the results. That is usually the first
/// input's order. But a scattered store costs as much as three scattered loads, so a call that is
/// too small for tiles follows the result's order if each result has one or two elements.
DEVSPAN_DETAIL_OUTLINED inline plan in_order_of_work(const reduction_plan& whole,
                                                     const policy& rules) noexcept {
  plan kept = whole.kept;
  if (whole.reduced.size() > 2 || kept.size() >= rules.reduce_tile_min_elements / 4) return kept;
  const plan::operand& result = kept.operands[kept.operand_count - 1];
  for (int axis = 1; axis < kept.rank; ++axis) {
    for (int at = axis; at > 0 && result.step(at) < result.step(at - 1); --at)
      kept.swap_axes(at, at - 1);
  }
  return kept;
}

/// For a job whose leader has dense rows.
inline bool prefers_row_walker(const reduction_job& job, index_t pack_length) noexcept {
  const plan& layout = job.layout;
  const policy& rules = job.rules;
  const index_t element_size = layout.operands[0].element_size;
  const index_t row_bytes = layout.extents[0] * element_size;
  const index_t packs = layout.extents[0] / pack_length;
  if (packs < rules.reduce_row_packs) return false;
  // Tiles take longer to start. Below this size they never make up for that.
  if (layout.size() < 4 * rules.reduce_tile_min_elements) return true;

  const bool is_lone = job.reduced_rank == 1;  // each row is all of a result
  const bool is_wide = element_size >= 4;
  if (has_whole_packs(layout, 0, pack_length)) {
    // Two packs are too little for a thread: 16 halves reach 80% as rows. And 32 floats reach 83%
    // as rows and 92% in tiles, but 64 halves 94% and 76%.
    const bool suits_tiles = packs <= 2 || (is_wide && row_bytes >= line_bytes);
    return !(is_lone && job.is_short() && job.is_large() && suits_tiles);
  }
  // Tiles are slow for single bytes, which therefore go in rows from a third of the usual length.
  const index_t least_packs = rules.reduce_odd_row_packs / (element_size == 1 ? 3 : 1);
  if (!is_lone) return packs >= least_packs;
  // 257 halves reach 95% as rows and 64% in tiles; 400 doubles at an odd offset, 93% and 100%.
  const bool suits_tiles = is_wide && job.is_large() && row_bytes < rules.reduce_lone_row_bytes;
  return !job.is_short() && !suits_tiles;
}

/// Whether the row walker should read a job. `pack_length` is 0 if there can be no packs.
DEVSPAN_DETAIL_PLANNING inline bool goes_in_rows(const reduction_job& job,
                                                 int pack_length) noexcept {
  return pack_length > 0 && job.layout.transposed_axis() == 0 &&
         suits_rows(job.layout, pack_length) && prefers_row_walker(job, pack_length);
}

/// Whether a job that the row walker does not take should go through tiles. `strip_width` is 1 if
/// it cannot be read in strips.
DEVSPAN_DETAIL_OUTLINED inline bool goes_in_tiles(const reduction_job& job,
                                                  int strip_width) noexcept {
  const policy& rules = job.rules;
  const index_t size = job.layout.size();
  if (!job.is_columnar || job.inputs_disagree()) return size >= rules.reduce_tile_min_elements;
  const bool wastes_sectors = job.kept.solid_bytes(0) < sector_bytes;
  if (wastes_sectors && size >= 4 * rules.reduce_tile_min_elements) return true;

  const bool has_cheap_strips = strip_width > 1 && !job.has_costly_elements();
  if (job.is_short()) {
    // Tiles win once a thread for each column makes more than a wave. Strips need fewer threads,
    // and a long column makes up for its thread's set-up.
    const index_t wave = rules.gpu.multiprocessors * rules.reduce_resident_blocks;
    const int waves = (has_cheap_strips ? 2 : 1) * (job.length() > 16 ? 2 : 1);
    const index_t most_results = waves * wave * tuning::reduce_threads;
    return job.target.count() >= most_results && 2 * size >= rules.reduce_tile_min_elements;
  }
  // The fewer instructions a byte takes, the longer the direct kernels keep up with tiles.
  const index_t usual = rules.reduce_direct_column_elements;
  if (job.has_costly_elements()) return size >= usual;
  if (has_cheap_strips) return size >= 8 * usual;
  const bool is_wide = job.layout.operands[0].element_size >= 4;
  return size >= (is_wide ? 4 : 2) * usual;
}

/// A thread pays for each line of a tile. Wide columns do as well without tiles if lines are short.
inline bool is_worth_tiling(const tile_plan& tile, const reduction_job& job) noexcept {
  const index_t longest = tile.extent(tile.longest_axis(0, job.reduced_rank));
  const bool has_wide_columns = job.is_columnar &&
                                job.kept.solid_bytes(0) >= 4 * index_t{line_bytes} &&
                                job.layout.operands[0].element_size >= 4;
  return tile.size() >= tuning::tile_threads && (longest >= 16 || !has_wide_columns);
}

DEVSPAN_DETAIL_PLANNING inline index_t tile_budget(const reduction_job& job,
                                                   bool is_short) noexcept {
  const policy& rules = job.rules;
  const index_t room = is_short ? rules.tile_bytes : rules.gpu.shared_for(job.resident_tiles()) / 2;
  // A thread of the short kernel wants four results. A sum down 10 rows of 451,584 halves takes
  // 7.9 us in 1,344 tiles, and 6.1 in 384.
  const index_t busy_results = rules.tile_min_count * tuning::tile_threads * 4;
  const bool lacks_results = is_short && job.is_columnar && job.target.count() < busy_results;
  const index_t bytes = job.layout.size() * job.layout.operands[0].element_size;
  const index_t even_share = bytes / rules.tile_min_count * (lacks_results ? 2 : 1);
  return larger(rules.tile_min_bytes, smaller(room, even_share));
}

/// The blocks to aim for down columns, if each thread has `width` of them.
inline index_t column_wave(const reduction_job& job, index_t width) noexcept {
  const index_t multiprocessors = job.rules.gpu.multiprocessors;
  const index_t resident = job.rules.reduce_resident_blocks;
  // Single elements are too few bytes in flight for one wave to keep memory busy.
  if (width == 1) return multiprocessors * resident * (job.is_large() ? 3 : 1);
  // Strips take more registers, and the more so for wide elements or large states.
  const bool is_wide = job.layout.operands[0].element_size >= 4;
  const index_t fewer = job.state_bytes > 8 ? 2 : is_wide ? 1 : 0;
  return multiprocessors * larger<index_t>(resident - fewer, 1);
}

/// How the line walker shares a job.
struct line_sharing {
  stepping along;
  reduction_division parts;
};

/// Each thread takes `width` neighbouring results, and loads `batch_steps` of their elements at a
/// time.
DEVSPAN_DETAIL_OUTLINED inline line_sharing share_lines(const reduction_job& job, index_t width,
                                                        index_t batch_steps) noexcept {
  const plan& layout = job.layout;
  // Down a column each thread takes neighbouring steps; along a row, neighbouring threads do.
  const int axis = roomy_axis(layout, job.reduced_rank, batch_steps);
  const index_t side_by_side = job.is_columnar ? 1 : lanes_for(layout, axis, warp_threads);
  const stepping batches = share_axis(layout, axis, batch_steps, side_by_side);
  const index_t results = job.target.count();
  const index_t shares = share_count(layout, batches) / results;
  const reduction_division parts =
      job.is_columnar ? divide_columns(job, results / width, shares, column_wave(job, width))
                      : divide_rows(job, shares);
  if (job.reduced_rank > 1) return {batches, parts};
  // With one reduced axis, all of a thread's batches make one share, which it finds only once.
  const index_t threads = smaller(parts.lanes * parts.splits, layout.extents[0]);
  return {{0, threads, ceil_div(layout.extents[0], threads)}, parts};
}

}  // namespace detail
DEVSPAN_DETAIL_END
