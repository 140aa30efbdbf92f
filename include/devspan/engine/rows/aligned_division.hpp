// How the aligned kernel divides rows among threads.
//
// It takes the usual case: every operand's rows are whole, aligned packs, or one repeated element.
// Then a thread has the same columns of every row. It keeps them in a room of its own in shared
// memory, and so needs no barrier but those of a reduction. The room holds
//
//   - the thread's packs of each input, twice over if it takes several rows, so that the next row
//     is on its way while the functor runs
//   - its packs of each weight, which are loaded once
//   - its partial sums
#pragma once

#include "devspan/engine/rows/seating.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

struct aligned_division : row_seating {
  enum class kind : std::uint8_t {
    direct,    ///< an output or an index, which takes no room
    streamed,  ///< an input that differs from row to row
    repeated,  ///< an input that all rows share
    uniform,   ///< an input with one element for a whole row, which takes no room
    summed,
  };

  bool is_suitable = false;  ///< if not, nothing else is set
  kind kinds[max_operands];
  index_t offsets[max_operands];  ///< in a thread's room
  index_t buffer_bytes = 0;       ///< from a streamed input's first copy to its second
  index_t room_bytes = 0;

  DEVSPAN_DETAIL_OUTLINED aligned_division(const rows_plan& whole, const plan& rows,
                                           int pack_length, const policy& rules,
                                           residency resident) {
    if (!classify(whole, rows, pack_length) || !is_faster(whole, rows, rules)) return;
    const index_t packs = whole.length / pack_length;
    choose_lanes(packs, pack_length, rows.size(), rules);
    seats_per_block = lanes > warp_threads ? 1 : tuning::short_rows_threads / lanes;
    const index_t batches = ceil_div(rows.size(), seats_per_block);
    const index_t thread_columns = ceil_div(packs, lanes) * pack_length;

    lay_out(whole, thread_columns, true);
    if (stage_bytes > rules.gpu.shared_for(1)) return;
    share_out(batches, most_groups(whole.has_sums, batches, rules, resident));
    if (rows_per_seat == 1) lay_out(whole, thread_columns, false);
    is_suitable = true;
  }

 private:
  /// Returns whether every operand is of a kind that the kernel knows.
  bool classify(const rows_plan& whole, const plan& rows, index_t pack_length) noexcept {
    if (whole.length == 0 || whole.length % pack_length != 0) return false;
    for (int k = 0; k < whole.row_operands; ++k) {
      const plan::operand& operand = rows.operands[k];
      const bool is_repeated = !moves(rows, k);
      kinds[k] = operand.use == role::summed ? kind::summed
                 : operand.use != role::read ? kind::direct
                 : whole.steps[k] == 0       ? kind::uniform
                 : is_repeated               ? kind::repeated
                                             : kind::streamed;
      if (kinds[k] == kind::streamed) streamed_bytes_ += operand.element_size;
      has_uniform_ |= kinds[k] == kind::uniform;
      if (operand.use == role::index || kinds[k] == kind::uniform) continue;
      const index_t access_bytes =
          smaller<index_t>(pack_length * operand.element_size, chunk_bytes);
      const bool is_aligned = row_start_bits(rows, k) % magnitude(access_bytes) == 0;
      if (whole.steps[k] != operand.element_size || !is_aligned) return false;
    }
    return true;
  }

  static bool moves(const plan& rows, int k) noexcept {
    for (int axis = 0; axis < rows.rank; ++axis) {
      if (rows.operands[k].strides[axis] != 0) return true;
    }
    return false;
  }

  /// The general kernel keeps no weight in shared memory, and so has more long rows in flight.
  [[nodiscard]] bool is_faster(const rows_plan& whole, const plan& rows,
                               const policy& rules) const noexcept {
    const index_t row_bytes = whole.length * larger<index_t>(streamed_bytes_, 1);
    if (whole.has_sums || has_uniform_) return row_bytes <= rules.rows_whole_bytes;
    return row_bytes <= rules.aligned_max_row_bytes ||
           (row_bytes <= rules.rows_whole_bytes &&
            row_bytes * rows.size() <= rules.aligned_max_call_bytes);
  }

  /// A thread gets several packs, to share its set-up, unless there are too few rows to fill the
  /// GPU.
  void choose_lanes(index_t packs, index_t pack_length, index_t row_count,
                    const policy& rules) noexcept {
    const index_t pack_bytes = pack_length * larger<index_t>(streamed_bytes_, 1);
    const index_t for_bytes = ceil_div(packs * pack_bytes, rules.aligned_thread_bytes);
    const index_t for_sectors = packs < 8 ? 2 : 4;
    const index_t for_the_gpu = rules.rows_min_threads / row_count;
    const index_t wanted = larger(larger(for_bytes, for_sectors), for_the_gpu);
    const index_t most = smaller<index_t>(packs, tuning::rows_max_threads);
    const index_t packs_each = ceil_div(packs, smaller(wanted, most));
    set_lanes(ceil_div(packs, packs_each));
  }

  /// Each seat leaves a row of column sums behind, so with those there are as few as fill the GPU.
  [[nodiscard]] index_t most_groups(bool has_sums, index_t batches, const policy& rules,
                                    residency resident) const {
    if (!has_sums) return larger(ceil_div(batches, rules.aligned_rounds), rules.aligned_min_blocks);
    return round_up(ceil_div(batches, rules.rows_per_partial), resident_groups(resident, rules));
  }

  void lay_out(const rows_plan& whole, index_t thread_columns, bool has_two_buffers) noexcept {
    room_bytes = 0;
    const auto place = [&](kind wanted) {
      for (int k = 0; k < whole.row_operands; ++k) {
        if (kinds[k] != wanted) continue;
        offsets[k] = room_bytes;
        room_bytes += round_up<index_t>(thread_columns * whole.steps[k], chunk_bytes);
      }
    };
    for (index_t& offset : offsets) offset = 0;
    place(kind::streamed);
    buffer_bytes = has_two_buffers ? room_bytes : 0;
    room_bytes += buffer_bytes;
    place(kind::repeated);
    place(kind::summed);
    room_bytes = odd_multiple(room_bytes, chunk_bytes);
    stage_bytes = threads() * room_bytes;
  }

  index_t streamed_bytes_ = 0;  ///< in each column
  bool has_uniform_ = false;
};

}  // namespace detail
DEVSPAN_DETAIL_END
