// How the general kernel divides rows among threads, and which inputs stay in shared memory between
// passes.
//
//   short rows   a few lanes of a warp to each row, and many rows to a block
//   long rows    a block to each row
//   longer ones  several blocks to each row, a part each
#pragma once

#include "devspan/engine/elements/chunks.hpp"
#include "devspan/engine/rows/seating.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

struct row_division : row_seating {
  static constexpr int not_staged = -1;

  index_t part_length;
  bool has_packs;
  int stage_offsets[max_operands];  ///< of each input's copy, in a seat's share of shared memory
  index_t seat_bytes;               ///< that share

  /// `pack_length` is 0 if there can be no packs.
  DEVSPAN_DETAIL_OUTLINED row_division(const rows_plan& whole, const plan& rows, int pack_length,
                                       const policy& rules, residency resident)
      : part_length(whole.length) {
    const int count = whole.row_operands;
    index_t staged = 0;  // bytes for each column
    index_t widest = 1;
    for (int k = 0; k < count; ++k) {
      const plan::operand& operand = rows.operands[k];
      // An input that the next row repeats, such as a weight, stays in the caches by itself.
      const bool is_staged = operand.use == role::read && whole.steps[k] == operand.element_size &&
                             operand.strides[0] != 0 && operand.element_size <= chunk_bytes;
      stage_offsets[k] = is_staged ? 0 : not_staged;
      staged += is_staged ? operand.element_size : 0;
      widest = larger(widest, operand.element_size);
    }
    const index_t column_bytes = larger(staged, widest);
    has_packs = pack_length > 0 && suits_packs(whole, rows, pack_length, count);
    const index_t unit = has_packs ? pack_length : 1;

    if (column_bytes * whole.length > rules.rows_whole_bytes) {
      split(whole.length, rows.size(), column_bytes, rules, resident);
    } else {
      choose_lanes(column_bytes, ceil_div(whole.length, unit), rows, rules);
    }
    lay_out(rows, count);
    while (threads() > warp_threads && lanes <= warp_threads &&
           shared_bytes() > rules.rows_whole_bytes) {
      seats_per_block /= 2;
      lay_out(rows, count);
    }
    // Rounding and padding can take a row that nearly fits over the limit.
    const bool is_too_large = shared_bytes() > rules.gpu.shared_per_block;
    if (is_too_large || (parts > 1 && resident(threads(), shared_bytes()) < parts)) {
      fits_ = false;
      lay_out(rows, count);
    }
    share_out(ceil_div(rows.size(), seats_per_block), whole, resident, rules);
  }

 private:
  /// A short row that is not whole packs would be mostly loose elements anyway.
  static bool suits_packs(const rows_plan& whole, const plan& rows, index_t pack_length,
                          int count) noexcept {
    const plan::operand& leader = rows.operands[0];
    if (whole.steps[0] != leader.element_size || whole.length < pack_length) return false;
    for (int k = 0; k < count; ++k) {
      if (rows.operands[k].address % magnitude(rows.operands[k].element_size) != 0) return false;
    }
    if (whole.length >= 2 * pack_length) return true;
    const uintptr row_bytes = magnitude(whole.length * leader.element_size);
    return (row_start_bits(rows, 0) | row_bytes) % magnitude(pack_length * leader.element_size) ==
           0;
  }

  /// A thread gets several packs, to share its set-up, unless there are too few rows to fill the
  /// GPU.
  void choose_lanes(index_t column_bytes, index_t accesses, const plan& rows,
                    const policy& rules) noexcept {
    const index_t for_bytes = column_bytes * part_length / rules.rows_thread_bytes;
    const index_t for_the_gpu = rules.rows_min_threads / rows.size();
    // Neighbouring lanes should fill sectors, unless neighbouring rows do.
    const bool rows_are_adjacent =
        !has_packs && rows.operands[0].step(0) == rows.operands[0].element_size;
    const index_t for_packs = accesses <= 2 ? 1 : accesses < 12 ? 2 : 4;
    const index_t for_sectors =
        has_packs ? for_packs : smaller<index_t>(accesses / 4, warp_threads);
    index_t wanted = rows_are_adjacent ? 1 : larger(for_bytes, for_sectors);
    wanted = larger(larger(wanted, for_the_gpu), column_bytes * part_length / 1024);
    set_lanes(smaller(smaller(wanted, accesses), index_t{tuning::rows_max_threads}));
  }

  /// Into parts of the usual size; into smaller ones if rows are few; and into larger ones if the
  /// GPU cannot run that many blocks at once.
  void split(index_t length, index_t row_count, index_t column_bytes, const policy& rules,
             residency resident) {
    lanes = tuning::row_part_threads;
    const index_t bytes = column_bytes * length;
    const index_t usual = ceil_div(bytes, rules.rows_part_bytes);
    const auto at_once = [&](index_t part_bytes) {
      return resident(static_cast<int>(lanes), static_cast<int>(part_bytes + 1024));
    };
    const index_t most = at_once(rules.rows_part_bytes);
    parts = smaller(larger(usual, smaller(most / row_count, 4 * usual)), most);
    fits_ = usual <= most;
    const auto room_for = [&](index_t blocks) { return rules.gpu.shared_for(blocks) - 2048; };
    // The largest block has a multiprocessor to itself, so this counts those of the context.
    const index_t usable = fits_ ? 1 : larger<index_t>(at_once(room_for(1)), 1);
    const index_t multiprocessors = smaller(usable, rules.gpu.multiprocessors);
    for (index_t each = most / multiprocessors - 1; each > 0 && !fits_; --each) {
      const index_t blocks = each * multiprocessors;
      fits_ = bytes <= blocks * room_for(each) && at_once(room_for(each)) >= blocks;
      if (fits_) parts = blocks;
    }
    if (parts < 2) lanes = tuning::rows_max_threads;
    part_length = round_up<index_t>(ceil_div(length, larger<index_t>(parts, 1)), 64);
    parts = ceil_div(length, part_length);
    if (part_length > INT32_MAX) {
      fail(errc::unsupported, "expected rows of fewer than 2^31 elements on this GPU, got ", length,
           "; use transform_reduce and then transform");
    }
  }

  /// Rows that share a warp start in different banks.
  void lay_out(const plan& rows, int count) noexcept {
    seat_bytes = 0;
    for (int k = 0; k < count; ++k) {
      if (!fits_) stage_offsets[k] = not_staged;
      if (stage_offsets[k] == not_staged) continue;
      stage_offsets[k] = static_cast<int>(seat_bytes);
      const index_t unaligned = part_length * rows.operands[k].element_size + chunk_bytes - 1;
      seat_bytes += round_up<index_t>(unaligned, chunk_bytes);
    }
    const index_t side_by_side = has_packs ? lanes * chunk_bytes : chunk_bytes;
    if (side_by_side < line_bytes && seat_bytes > 0)
      seat_bytes = odd_multiple(seat_bytes, side_by_side);
    stage_bytes = seats_per_block * seat_bytes;
  }

  bool fits_ = true;  ///< whether a row can stay on the chip
};

}  // namespace detail
DEVSPAN_DETAIL_END
