// Which kind of kernel suits a plan.
#pragma once

#include <cstdint>

#include "devspan/engine/policy.hpp"
#include "devspan/engine/walkers/row_walker.hpp"
#include "devspan/engine/walkers/shared_sources.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

enum class method : std::uint8_t { dense, rows, tile, general };

/// The bytes of operand `k` that lie side by side along the plan's fastest axes.
DEVSPAN_DETAIL_COLD inline index_t solid_bytes(const plan& layout, int k) noexcept {
  index_t bytes = layout.operands[k].element_size;
  for (int axis = 0; axis < layout.rank && layout.operands[k].step(axis) == bytes; ++axis) {
    bytes *= layout.extents[axis];
  }
  return bytes;
}

/// The best method for a large plan that is not dense. `pack_length` is 0 if there can be no packs.
DEVSPAN_DETAIL_COLD inline method choose_method(const shared_sources& sources, int pack_length,
                                                const policy& rules) noexcept {
  const plan& layout = sources.layout();
  if (layout.transposed_axis() > 0) return method::tile;
  const method for_the_rest =
      layout.size() >= rules.tile_min_elements ? method::tile : method::general;
  if (sources.shifted_count() > 1) return for_the_rest;
  if (solid_bytes(layout, 0) < sector_bytes) return method::general;
  const bool has_long_rows = layout.extents[0] >= rules.row_min_packs * pack_length;
  if (pack_length > 0 && has_long_rows && suits_rows(layout, pack_length)) return method::rows;
  return for_the_rest;
}

/// Many operands get a larger tile, and a small array smaller ones, enough to fill the GPU.
DEVSPAN_DETAIL_COLD inline index_t tile_budget(const shared_sources& sources,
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
