// Which kind of kernel suits a reduction, and how large its tiles and steps are.
#pragma once

#include "devspan/engine/method.hpp"
#include "devspan/engine/reduce/job.hpp"
#include "devspan/engine/walkers/stepping.hpp"
#include "devspan/engine/walkers/tile_plan.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// `pack_length` is 0 if there can be no packs.
DEVSPAN_DETAIL_COMPACT inline method choose_reduction(const reduction_job& job,
                                                      int pack_length) noexcept {
  const plan& layout = job.layout;
  const method otherwise =
      layout.size() >= job.rules.reduce_tile_min_elements ? method::tile : method::general;
  if (pack_length == 0 || layout.transposed_axis() > 0 || !suits_rows(layout, pack_length))
    return otherwise;
  const index_t packs = layout.extents[0] / pack_length;
  if (has_whole_packs(layout, 0, pack_length)) {
    return packs >= job.rules.reduce_even_row_packs ? method::rows : otherwise;
  }
  const index_t size = layout.operands[0].element_size;
  const bool is_lone =
      job.reduced_rank == 1 && layout.extents[0] * size < job.rules.reduce_lone_row_bytes;
  // Tiles are slow for single bytes, which therefore go in rows from a third of the usual length.
  const bool has_single_bytes = size == 1;
  if (is_lone && !has_single_bytes && otherwise == method::tile) return method::tile;
  const index_t least = job.rules.reduce_odd_row_packs / (has_single_bytes ? 3 : 1);
  return packs >= least ? method::rows : otherwise;
}

/// A thread pays for each line of a tile. Wide columns do as well without tiles if lines are short.
inline bool is_worth_tiling(const tile_plan& tile, const reduction_job& job) noexcept {
  const index_t longest = tile.extent(tile.longest_axis(0, job.reduced_rank));
  const bool has_wide_columns = job.is_columnar &&
                                job.kept.solid_bytes(0) >= 4 * index_t{line_bytes} &&
                                job.layout.operands[0].element_size >= 4;
  return tile.size() >= tuning::tile_threads && (longest >= 16 || !has_wide_columns);
}

/// Down a column each thread takes neighbouring steps; along a row, neighbouring threads do.
inline stepping stepping_for(const reduction_job& job, index_t steps) noexcept {
  const int axis = roomy_axis(job.layout, job.reduced_rank, steps);
  return share_axis(job.layout, axis, steps,
                    job.is_columnar ? 1 : lanes_for(job.layout, axis, warp_threads));
}

DEVSPAN_DETAIL_COMPACT inline index_t tile_budget(const reduction_job& job,
                                                  bool is_short) noexcept {
  const policy& rules = job.rules;
  const index_t room = is_short ? rules.tile_bytes : rules.gpu.shared_for(job.resident_tiles()) / 2;
  const index_t bytes = job.layout.size() * job.layout.operands[0].element_size;
  return larger(rules.tile_min_bytes, smaller(room, bytes / rules.tile_min_count));
}

}  // namespace detail
DEVSPAN_DETAIL_END
