// Which kind of kernel suits a plan.
#pragma once

#include <cstdint>

#include "devspan/engine/policy.hpp"
#include "devspan/engine/walkers/row_walker.hpp"
#include "devspan/engine/walkers/shared_sources.hpp"
#include "devspan/engine/walkers/stencil_walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

enum class method : std::uint8_t { dense, rows, tile, general, stencil };

/// What the choice of a kernel asks about a call's operands.
struct operand_census {
  index_t count = 0;  ///< of those with memory
  index_t bytes = 0;  ///< of one element of each
  index_t transposed = 0;
  bool run_along_rows = true;  ///< each is dense along axis 0, or stands still

  DEVSPAN_DETAIL_PLANNING explicit operand_census(const plan& layout) noexcept {
    for (int k = 0; k < layout.operand_count; ++k) {
      const plan::operand& operand = layout.operands[k];
      if (!operand.has_memory()) continue;
      ++count;
      bytes += operand.element_size;
      transposed += layout.transposed_axis(k) > 0 ? 1 : 0;
      run_along_rows = run_along_rows && operand.step(0) <= operand.element_size;
    }
  }

  /// Wide elements go at memory speed even one at a time.
  [[nodiscard]] bool are_narrow() const noexcept { return bytes < 4 * count; }
};

/// Packs pay for narrow elements, and for wide ones where there are few operands and long rows.
inline bool prefers_rows(const plan& layout, const operand_census& operands, int pack_length,
                         const policy& rules) noexcept {
  const bool has_wide_packs =
      pack_length > 1 && operands.bytes * pack_length >= 10 * operands.count;
  if (!operands.run_along_rows || !has_wide_packs) return false;
  const index_t packs = layout.extents[0] / pack_length;
  if (operands.are_narrow()) return packs >= rules.row_min_packs;
  return operands.count <= 3 && packs >= rules.wide_row_min_packs;
}

/// A tile costs each thread a few hundred instructions for each operand, and repays most for those
/// that are transposed. The weights were fitted to 900 random calls.
inline bool prefers_tiles(const shared_sources& sources, const operand_census& operands,
                          const policy& rules) noexcept {
  const plan& layout = sources.layout();
  // An output with gaps would be stored a few bytes at a time.
  const index_t least_solid =
      operands.transposed > 0 ? 2 * index_t{sector_bytes} : 2 * index_t{line_bytes};
  if (layout.solid_bytes(0) < least_solid) return false;
  const index_t boxes = operands.count - sources.shifted_count();
  const bool shares_boxes = sources.shifted_count() > 1 && boxes <= 6;
  if (operands.transposed == 0 && !operands.are_narrow() && !shares_boxes) return false;
  index_t gain = 3 + 2 * operands.transposed + (operands.are_narrow() ? 1 : 0) - operands.count;
  // With one transposed, four large inputs reach 101% in tiles and 93% without; nine, 64% and 95%.
  // Three shifted views of a row of halves take 76 us in tiles, and 141 without.
  const bool always_gains = shares_boxes || (operands.transposed > 0 && operands.count <= 6);
  if (always_gains) gain = larger<index_t>(gain, 1);
  return gain * layout.size() >= rules.tile_min_elements * operands.count;
}

/// The first axis after the fastest along which inputs are shifted views of one array, or else 0.
inline int stencil_axis(const shared_sources& sources) noexcept {
  for (int axis = 1; axis < sources.layout().rank; ++axis) {
    if (sources.widest_halo(axis) > 0) return axis;
  }
  return 0;
}

/// A 3 x 3 box filter of float32 reaches 70% as a stencil, 58% in tiles and 34% one at a time.
inline bool prefers_stencil(const shared_sources& sources,
                            const operand_census& operands) noexcept {
  const plan& layout = sources.layout();
  const bool is_plain_to_walk = operands.transposed == 0 && layout.solid_bytes(0) >= sector_bytes;
  return is_plain_to_walk && sources.shifted_count() > 1 && stencil_axis(sources) > 0;
}

inline stepping stencil_stepping(const shared_sources& sources) noexcept {
  const plan& layout = sources.layout();
  const int axis = stencil_axis(sources);
  return share_axis(layout, axis, tuning::stencil_steps, lanes_for(layout, axis, warp_threads));
}

/// The best method for a large plan that is not dense. `pack_length` is 0 if there can be no packs.
DEVSPAN_DETAIL_PLANNING inline method choose_method(const shared_sources& sources, int pack_length,
                                                    bool can_be_stencil,
                                                    const policy& rules) noexcept {
  const plan& layout = sources.layout();
  const operand_census operands(layout);
  // The row walker would load each shifted view of an array twice over.
  const bool may_go_in_rows =
      sources.shifted_count() <= 1 && prefers_rows(layout, operands, pack_length, rules);
  if (may_go_in_rows && suits_rows(layout, pack_length)) return method::rows;
  const method otherwise = prefers_tiles(sources, operands, rules) ? method::tile : method::general;
  // A box filter of single bytes takes 104 us in tiles, and 135 as a stencil.
  if (otherwise == method::tile && operands.bytes == operands.count) return method::tile;
  return can_be_stencil && prefers_stencil(sources, operands) ? method::stencil : otherwise;
}

/// Many operands get a larger tile, and a small array smaller ones, enough to fill the GPU.
DEVSPAN_DETAIL_PLANNING inline index_t tile_budget(const shared_sources& sources,
                                                   const policy& rules) noexcept {
  const plan& layout = sources.layout();
  index_t wanted = 0;
  index_t bytes = 0;
  for (int k = 0; k < layout.operand_count; ++k) {
    if (sources.owner(k) != k || !layout.operands[k].has_memory()) continue;
    wanted += rules.tile_operand_bytes;
    bytes += layout.size() * layout.operands[k].element_size;
  }
  const index_t full = smaller(larger(rules.tile_bytes, wanted), rules.tile_max_bytes);
  return smaller(full, larger(rules.tile_min_bytes, bytes / rules.tile_min_count));
}

}  // namespace detail
DEVSPAN_DETAIL_END
