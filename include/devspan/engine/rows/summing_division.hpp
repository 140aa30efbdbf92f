// How the summing kernel divides aligned rows among threads, in a call with column sums.
//
// A seat takes many rows in turn. Each thread keeps its own columns in shared memory, and so needs
// no barrier but those of a reduction. It keeps
//
//   - its packs of each input twice over, so that the next row is on its way while the functor runs
//   - its packs of each weight, which are loaded once
//   - its partial sums
//
// Neighbouring threads' packs lie side by side, as they do in global memory. Asynchronous copies
// are much slower if each thread has a stretch of its own.
#pragma once

#include "devspan/engine/rows/aligned_row.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

struct summing_division : row_seating {
  enum class kind : std::uint8_t {
    direct,    ///< an output or an index, which takes no room
    uniform,   ///< an input with one element for a whole row, which takes no room
    streamed,  ///< an input that differs from row to row
    repeated,  ///< an input that all rows share
    summed,
  };

  bool is_suitable = false;  ///< if not, nothing else is set
  kind kinds[max_operands] = {};
  index_t offsets[max_operands] = {};  ///< in the block's shared memory
  index_t buffer_bytes = 0;            ///< from a streamed input's first copy to its second

  DEVSPAN_DETAIL_OUTLINED summing_division(const rows_plan& whole, const plan& rows,
                                           int pack_length, const policy& rules,
                                           residency resident) {
    if (!are_aligned(whole, rows, pack_length)) return;
    const index_t packs = whole.length / pack_length;
    choose_lanes(packs, rows.size(), rules);
    for (int k = 0; k < whole.row_operands; ++k) kinds[k] = kind_of(whole, rows, k);
    lay_out(whole, threads() * ceil_div(packs, lanes) * pack_length);
    is_suitable = stage_bytes <= rules.gpu.shared_for(1);
    if (!is_suitable) return;

    // Each seat leaves a row of partial sums behind, so there are only as many as fill the GPU.
    const index_t batches = ceil_div(rows.size(), seats_per_block);
    const index_t for_accuracy = ceil_div(batches, rules.rows_per_partial);
    const index_t multiprocessors = rules.gpu.multiprocessors;
    const index_t for_the_rows = larger(batches / rules.summing_min_rows, multiprocessors);
    // A block always has one buffer's loads on their way, and too many of those slow memory down.
    const index_t blocks_each = rules.summing_loading_bytes / larger<index_t>(buffer_bytes, 1);
    const index_t for_memory = larger<index_t>(blocks_each, 2) * multiprocessors;
    const index_t at_once = smaller(resident_groups(resident, rules), for_memory);
    share_out(batches, round_up(for_accuracy, smaller(at_once, for_the_rows)));
  }

 private:
  static kind kind_of(const rows_plan& whole, const plan& rows, int k) noexcept {
    const role use = rows.operands[k].use;
    if (use != role::read) return use == role::summed ? kind::summed : kind::direct;
    if (is_uniform(whole, k)) return kind::uniform;
    return varies_by_row(rows, k) ? kind::streamed : kind::repeated;
  }

  /// A thread gets several packs, to share its set-up, unless there are too few rows to fill the
  /// GPU.
  void choose_lanes(index_t packs, index_t row_count, const policy& rules) noexcept {
    const index_t for_set_up = ceil_div(packs, rules.summing_thread_packs);
    const index_t for_sectors = packs < 8 ? 2 : 4;
    const index_t for_the_gpu = rules.rows_min_threads / row_count;
    const index_t wanted = larger(larger(for_set_up, for_sectors), for_the_gpu);
    const index_t most = smaller<index_t>(packs, tuning::rows_max_threads);
    const index_t packs_each = ceil_div(packs, smaller(wanted, most));
    set_lanes(ceil_div(packs, packs_each));
  }

  /// A block has room for so many `elements` of each operand.
  void lay_out(const rows_plan& whole, index_t elements) noexcept {
    const auto place = [&](kind wanted) {
      for (int k = 0; k < whole.row_operands; ++k) {
        if (kinds[k] != wanted) continue;
        offsets[k] = stage_bytes;
        stage_bytes += elements * whole.steps[k];
      }
    };
    place(kind::streamed);
    buffer_bytes = stage_bytes;
    stage_bytes += buffer_bytes;
    place(kind::repeated);
    place(kind::summed);
  }
};

}  // namespace detail
DEVSPAN_DETAIL_END
