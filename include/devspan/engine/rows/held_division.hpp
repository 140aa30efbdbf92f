// Which calls the held kernel takes, and how it divides their rows among threads.
#pragma once

#include "devspan/engine/rows/aligned_row.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

struct held_division : row_seating {
  static constexpr int thread_packs = 2;  ///< at most

  bool is_suitable = false;  ///< if not, nothing else is set

  /// `is_loose` if packs of one element stand in for longer ones.
  DEVSPAN_DETAIL_OUTLINED held_division(const rows_plan& whole, const plan& rows, int pack_length,
                                        bool is_loose, const policy& rules) noexcept {
    const index_t packs = whole.length / pack_length;
    if (packs > index_t{thread_packs} * tuning::rows_max_threads) return;
    const bool is_faster = is_loose ? whole.length * rows.size() <= rules.rows_small_elements
                                    : beats_the_general_kernel(whole, rows, rules);
    is_suitable = is_faster && are_aligned(whole, rows, pack_length);
    if (!is_suitable) return;
    // Two lanes are the fewest that fill a sector.
    set_lanes(packs == 2 ? 2 : ceil_div<index_t>(packs, thread_packs));
    groups = ceil_div(rows.size(), seats_per_block);
  }

 private:
  /// That one has more bytes in flight, but more instructions for each row.
  static bool beats_the_general_kernel(const rows_plan& whole, const plan& rows,
                                       const policy& rules) noexcept {
    for (int k = 0; k < whole.row_operands; ++k) {
      if (is_uniform(whole, k)) return true;
    }
    const index_t row_bytes = whole.length * rows.operands[0].element_size;
    return row_bytes <= rules.held_row_bytes || row_bytes * rows.size() <= rules.held_call_bytes;
  }
};

}  // namespace detail
DEVSPAN_DETAIL_END
