// Which plans the row walker can take, and how it shares a row among threads.
#pragma once

#include "devspan/engine/walkers/index_map.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Whether operand `k` has dense rows, whose packs start at the same elements as the leader's.
DEVSPAN_DETAIL_PLANNING inline bool packs_with_leader(const plan& layout, int k,
                                                      int pack_length) noexcept {
  const plan::operand& leader = layout.operands[0];
  const plan::operand& other = layout.operands[k];
  const auto in_elements = [](uintptr bytes, const plan::operand& operand) {
    return bytes / magnitude(operand.element_size);
  };
  uintptr drift = in_elements(other.address, other) - in_elements(leader.address, leader);
  for (int axis = 1; axis < layout.rank; ++axis) {
    drift |= in_elements(static_cast<uintptr>(other.strides[axis]), other) -
             in_elements(static_cast<uintptr>(leader.strides[axis]), leader);
  }
  return other.strides[0] == other.element_size && drift % magnitude(pack_length) == 0;
}

/// Whether every row of operand `k`, if it is dense, is a whole number of aligned packs.
inline bool has_whole_packs(const plan& layout, int k, index_t pack_length) noexcept {
  const index_t element_size = layout.operands[k].element_size;
  const uintptr row_starts = layout.address_bits(k, 1);
  const uintptr row_bytes = magnitude(layout.extents[0] * element_size);
  return (row_starts | row_bytes) % magnitude(pack_length * element_size) == 0;
}

/// Inputs can be shifted into place, but every output must fall into packs as the leader does.
DEVSPAN_DETAIL_PLANNING inline bool suits_rows(const plan& layout, int pack_length) noexcept {
  for (int k = 0; k < layout.operand_count; ++k) {
    const bool must_pack = k == 0 || layout.operands[k].use == role::written;
    if (must_pack && !packs_with_leader(layout, k, pack_length)) return false;
  }
  return layout.is_aligned();
}

/// How the threads of one row share its packs.
struct row_sharing {
  DEVSPAN_DETAIL_PLANNING row_sharing(const plan& layout, u32 pack_length, u32 packs_each,
                                      u32 block_threads) noexcept
      : length(static_cast<u32>(layout.extents[0])) {
    const bool rows_start_on_lines = layout.address_bits(0, 1) % 128 == 0;
    // In a long row, a few idle threads at the start put every warp on whole 128-byte lines.
    const u32 row_packs = length / pack_length;
    line_mask = row_packs >= 1024 && !rows_start_on_lines ? 7 : 0;
    const u32 needed = larger<u32>(ceil_div(row_packs + line_mask, packs_each), 1);
    const u32 segments = ceil_div(needed, block_threads);
    const u32 even = ceil_div(needed, segments);
    lanes = divider(segments > 1 ? round_up<u32>(even, 8) : even);
    threads = divider(index_t{segments} * lanes.divisor());
  }

  u32 length;  ///< in elements
  u32 line_mask;
  divider threads;  ///< of a row
  divider lanes;    ///< of a segment of a row, which is also the step between a thread's packs
};

}  // namespace detail
DEVSPAN_DETAIL_END
