// Chooses the walker for a plan.
#pragma once

#include <cstdint>

#include "devspan/engine/walkers/dense_walker.hpp"
#include "devspan/engine/walkers/general_walker.hpp"
#include "devspan/engine/walkers/row_walker.hpp"
#include "devspan/engine/walkers/tile_walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

enum class method : std::uint8_t { dense, rows, tile, general };

/// The most elements in one launch of the walkers with 32-bit indices, and of the dense one.
inline constexpr index_t max_launch_size = index_t{1} << 30;
inline constexpr index_t max_dense_launch_size = index_t{1} << 37;

inline bool suits_dense(const plan& layout, int pack_length) noexcept {
  if (layout.rank != 1 || layout.extents[0] > max_dense_launch_size) return false;
  for (int k = 0; k < layout.operand_count; ++k) {
    const plan::operand& operand = layout.operands[k];
    if (operand.strides[0] != operand.element_size) return false;
    if ((operand.address & magnitude(pack_length * operand.element_size - 1)) != 0) return false;
  }
  return true;
}

inline bool suits_rows(const plan& layout) noexcept {
  const plan::operand& leader = layout.operands[0];
  return leader.strides[0] == leader.element_size && layout.is_aligned();
}

/// Whether some operand moves along another axis faster than along the leader's fastest.
inline bool is_transposed(const plan& layout) noexcept {
  for (int k = 1; k < layout.operand_count; ++k) {
    const index_t* strides = layout.operands[k].strides;
    for (int axis = 1; axis < layout.rank; ++axis) {
      if (strides[axis] != 0 && magnitude(strides[axis]) < magnitude(strides[0])) return true;
    }
  }
  return false;
}

/// The best method for a large plan that is not dense. `pack_length` is 0 if there can be no packs.
DEVSPAN_DETAIL_COLD inline method choose_method(const plan& layout, int pack_length) noexcept {
  if (is_transposed(layout)) return method::tile;
  const plan::operand& leader = layout.operands[0];
  if (leader.strides[0] != leader.element_size) return method::general;
  const bool has_long_rows = layout.extents[0] >= tuning::row_min_bytes / 16 * pack_length;
  return pack_length > 0 && has_long_rows && suits_rows(layout) ? method::rows : method::tile;
}

/// A small array gets small tiles, so that there are enough to fill the GPU.
DEVSPAN_DETAIL_COLD inline index_t tile_budget(const plan& layout) noexcept {
  index_t bytes = 0;
  for (int k = 0; k < layout.operand_count; ++k) {
    if (k == 0 || !layout.coincide(0, k)) bytes += layout.size() * layout.operands[k].element_size;
  }
  return larger(tuning::tile_min_bytes,
                smaller(tuning::tile_bytes, bytes / tuning::tile_min_count));
}

template <std::size_t SpareBytes, class Out, class... In, class Launch>
DEVSPAN_DETAIL_OUTLINED void schedule_strided(const plan& layout, const Launch& launch) {
  using types = signature<Out, In...>;
  [[maybe_unused]] const method chosen =
      layout.size() <= tuning::general_max_elements
          ? method::general
          : choose_method(layout, types::is_packable ? types::pack_length : 0);
  if constexpr (types::is_packable) {
    if (chosen == method::rows) return launch(walker_for<row_walker, Out, In...>(layout));
  }
  using tiled = walker_for<tile_walker, Out, In...>;
  if constexpr (types::is_stageable && sizeof(tiled) + SpareBytes <= 4096) {
    if (chosen == method::tile) {
      const tile_plan tile(layout, tile_budget(layout));
      if (tile.size() >= tuning::tile_threads) return launch(tiled(tile));
    }
  }
  launch(walker_for<general_walker, Out, In...>(layout));
}

/// Calls `launch` with one or more walkers that together cover the plan. `SpareBytes` of a kernel's
/// 4096 bytes of parameters are needed for other things.
template <std::size_t SpareBytes, class Out, class... In, class Launch>
void schedule(const plan& whole, const Launch& launch) {
  using types = signature<Out, In...>;
  if constexpr (types::is_packable) {
    if (suits_dense(whole, types::pack_length))
      return launch(walker_for<dense_walker, Out, In...>(whole));
  }
  for_each_piece(whole, max_launch_size, cut_along::longest, [&](const plan& piece) {
    schedule_strided<SpareBytes, Out, In...>(piece, launch);
  });
}

}  // namespace detail
DEVSPAN_DETAIL_END
