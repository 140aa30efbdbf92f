// The axis along which each thread of the general walker takes its steps.
//
// Neighbouring threads take neighbouring elements. With 4 lanes and 3 steps, that axis goes to
// threads
//
//   0 1 2 3 0 1 2 3 0 1 2 3 | 4 5 6 7 4 5 6 7 4 5 6 7 | ...
#pragma once

#include "devspan/engine/plan.hpp"
#include "devspan/engine/policy.hpp"
#include "devspan/engine/tuning.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

struct stepping {
  int axis;
  index_t lanes;
  index_t steps;
  bool prefetches_leader = false;  ///< see `wants_prefetch`
};

/// The threads that a stepping needs.
inline index_t share_count(const plan& layout, const stepping& along) noexcept {
  const index_t extent = layout.extents[along.axis];
  const index_t groups = ceil_div(extent, along.lanes * along.steps);
  return layout.size() / extent * groups * along.lanes;
}

/// Shares `axis` evenly, with about `lanes` lanes, and a multiple of `unit` if there are that many.
DEVSPAN_DETAIL_OUTLINED inline stepping share_axis(const plan& layout, int axis, index_t steps,
                                                   index_t lanes, index_t unit = 1) noexcept {
  const index_t extent = layout.extents[axis];
  const index_t groups = ceil_div(extent, lanes * steps);
  lanes = ceil_div(extent, groups * steps);
  // Rounding may add a third to the lanes, and a unit more where later groups lose work by it.
  const index_t most_lanes = lanes + lanes / 3 + (groups > 1 ? unit : 0);
  const index_t rounded = round_up(lanes, unit);
  if (rounded <= most_lanes) lanes = rounded;
  return {axis, lanes, smaller(steps, ceil_div(extent, lanes))};
}

/// The lanes of `axis` that put `width` threads side by side.
inline index_t lanes_for(const plan& layout, int axis, index_t width) noexcept {
  return ceil_div(width, element_count({layout.extents, axis}));
}

inline bool has_room(const plan& layout, int axis, index_t steps) noexcept {
  return 4 * layout.extents[axis] >= 3 * steps;
}

/// Among the first `rank` axes, the fastest with room for a warp's steps; else the longest.
inline int roomy_axis(const plan& layout, int rank, index_t steps) noexcept {
  int longest = 0;
  for (int axis = 0; axis < rank; ++axis) {
    const index_t covered = element_count({layout.extents, axis + 1});
    if (has_room(layout, axis, steps) && covered >= warp_threads * steps) return axis;
    if (layout.extents[axis] > layout.extents[longest]) longest = axis;
  }
  return longest;
}

/// Steps after each of which a warp still starts at a multiple of 32 elements, counted in the
/// plan's order, or as near to that as any axis allows. Where the output has gaps, a sector that
/// two warps each write a part of costs up to a third more time.
DEVSPAN_DETAIL_PLANNING inline stepping aligned_stepping(const plan& layout,
                                                         index_t steps) noexcept {
  const auto alignment_of = [](index_t elements) {
    return smaller<index_t>(elements & -elements, warp_threads);
  };
  stepping best{};
  index_t best_alignment = 0;
  const int first = roomy_axis(layout, layout.rank, steps);
  for (int axis = first; axis < layout.rank && best_alignment < warp_threads; ++axis) {
    if (axis != first && !has_room(layout, axis, steps)) continue;
    const index_t faster = element_count({layout.extents, axis});
    const index_t unit = warp_threads / alignment_of(faster);
    const index_t lanes = round_up(lanes_for(layout, axis, tuning::general_threads), unit);
    const stepping next = share_axis(layout, axis, steps, lanes, unit);
    const index_t slab = axis + 1 < layout.rank ? faster * layout.extents[axis] : 0;
    const index_t alignment = alignment_of(faster * next.lanes | slab);
    if (alignment <= best_alignment) continue;
    best = next;
    best_alignment = alignment;
  }
  return best;
}

/// Whether the leader is short runs that lie far apart, and too many of them for the caches.
DEVSPAN_DETAIL_PLANNING inline bool is_sparse(const plan& layout, const policy& rules) noexcept {
  const index_t solid = layout.solid_bytes(0);
  const index_t runs = layout.size() / (solid / layout.operands[0].element_size);
  const index_t touched = runs * round_up<index_t>(solid, sector_bytes);
  const auto [low, high] = layout.bounds(0);
  return solid <= line_bytes && touched >= rules.general_sparse_bytes &&
         high - low >= magnitude(2 * touched);
}

/// True if the leader is short runs with less than a sector between them, and too large for the
/// caches. Memory is written in whole sectors, so L2 must read each one that is only partly stored.
/// It does so far more efficiently when it is asked to prefetch them, unless the call reads them
/// too.
DEVSPAN_DETAIL_PLANNING inline bool wants_prefetch(const plan& layout,
                                                   const policy& rules) noexcept {
  for (int k = 1; k < layout.operand_count; ++k) {
    if (layout.coincide(0, k)) return false;
  }
  const plan::operand& leader = layout.operands[0];
  const index_t solid = layout.solid_bytes(0);
  const index_t run_length = solid / leader.element_size;
  int across = 0;  // the axis that leads from one run to the next
  while (element_count({layout.extents, across}) < run_length) ++across;
  if (across == layout.rank || solid > 2 * index_t{line_bytes}) return false;
  const index_t pitch = leader.step(across);
  const index_t runs = layout.size() / run_length;
  return pitch - solid < sector_bytes && runs * pitch >= rules.general_sparse_bytes;
}

/// A small array takes fewer steps, to leave enough threads. Steps along a transposed operand's own
/// axis use the whole of each sector that it fetches.
DEVSPAN_DETAIL_OUTLINED inline stepping choose_stepping(const plan& layout, index_t most_steps,
                                                        const policy& rules) noexcept {
  const index_t steps = smaller(most_steps, ceil_div(layout.size(), rules.general_min_threads));
  if (steps == 1) return {0, layout.extents[0], 1};
  // If that axis is near, a block uses those sectors anyway, and an output with gaps matters more.
  const int across = layout.transposed_axis();
  const index_t far_enough = layout.solid_bytes(0) < sector_bytes ? tuning::general_threads : 16;
  if (element_count({layout.extents, across}) >= far_enough && has_room(layout, across, steps)) {
    return share_axis(layout, across, steps, lanes_for(layout, across, warp_threads));
  }
  if (is_sparse(layout, rules)) return aligned_stepping(layout, 2);
  stepping along = aligned_stepping(layout, steps);
  along.prefetches_leader = wants_prefetch(layout, rules);
  return along;
}

}  // namespace detail
DEVSPAN_DETAIL_END
