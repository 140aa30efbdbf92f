// How the tiled kernel divides rows among threads.
//
// It takes the rows that threads cannot load well by themselves: very short ones, and those whose
// last axis is not the dense one. A block copies a tile of neighbouring rows to shared memory in
// whole chunks, runs the functor there, and copies the outputs' tiles back. A row's lanes are all
// in one warp, since the rows of a block may take different paths through the functor.
#pragma once

#include "devspan/engine/rows/row_tile.hpp"
#include "devspan/engine/rows/seating.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

struct tiled_division : row_seating {
  bool is_suitable = false;  ///< if not, nothing else is set
  index_t extent = 1;        ///< of the stretches of evenly spaced rows, from which tiles are cut
  index_t tile_rows = 1;
  index_t part_length = 0;
  index_t tiles = 0;
  row_tile operands[max_operands];

  DEVSPAN_DETAIL_OUTLINED tiled_division(const rows_plan& whole, const plan& rows,
                                         const policy& rules, residency resident) {
    find_extent(whole, rows);
    if (!classify(whole, rows, rules)) return;
    is_small_ = is_small(whole, rows, rules, resident);
    for (index_t least = ceil_div<index_t>(least_rows(rules), is_small_ ? 2 : 1); !is_suitable;
         least /= 2) {
      choose_tile_rows(whole, rows, least, rules);
      is_suitable = fit(whole, rows, rules, resident);
      if (least <= 2) break;
    }
    // Rows that are neighbours only a few at a time would leave a block nearly idle.
    const bool is_sparse = across_size_ == 0 && extent < rows.size() &&
                           tile_rows * whole.length < index_t{16} * warp_threads;
    is_suitable = is_suitable && !is_sparse;
    if (!is_suitable) return;

    tiles = ceil_div(extent, tile_rows) * (rows.size() / extent);
    share_out(tiles, whole, resident, rules);
    rows_per_seat *= ceil_div(tile_rows, seats_per_block);
  }

  /// Whether a warp's threads are mostly in different rows.
  [[nodiscard]] bool interleaves_seats() const noexcept { return lanes < 8; }

 private:
  static bool is_staged(const plan::operand& operand) noexcept {
    return operand.use == role::read || operand.use == role::written;
  }

  /// Merges the plan's first axes. The plan itself keeps them apart where the rows' numbers, or the
  /// per-row outputs, are in another order.
  void find_extent(const rows_plan& whole, const plan& rows) noexcept {
    const auto continues = [&](int axis) {
      for (int k = 0; k < whole.row_operands; ++k) {
        const plan::operand& operand = rows.operands[k];
        if (is_staged(operand) && operand.strides[axis] != extent * operand.strides[0])
          return false;
      }
      return true;
    };
    for (; merged_axes_ < rows.rank && continues(merged_axes_); ++merged_axes_)
      extent *= rows.extents[merged_axes_];
  }

  /// Returns whether every operand can be staged, and the call gains by it.
  bool classify(const rows_plan& whole, const plan& rows, const policy& rules) noexcept {
    if (whole.length == 0 || extent == 1) return false;
    index_t widest = 1;
    for (int k = 0; k < whole.row_operands; ++k) {
      const plan::operand& operand = rows.operands[k];
      if (!is_staged(operand)) continue;
      const tile_source source = source_of(whole, rows, k);
      if (!source.has_runs()) return false;
      if (source.row_step == 0 || source.column_step == 0) continue;
      cell_bytes_ += source.dense_step();
      widest = larger(widest, operand.element_size);
      if (whole.length > 1 && source.row_step < source.column_step) {
        across_size_ = across_size_ == 0 ? source.row_step : smaller(across_size_, source.row_step);
        has_ragged_runs_ |=
            (rows.address_bits(k, merged_axes_) | magnitude(source.column_step)) % chunk_bytes != 0;
      }
    }
    // Threads of rows that are whole sectors would meet in the banks, and can do well without
    // tiles.
    const index_t row_bytes = whole.length * widest;
    const bool are_short = row_bytes <= rules.tiled_row_bytes && row_bytes % sector_bytes != 0;
    return cell_bytes_ > 0 && (across_size_ > 0 || are_short);
  }

  static tile_source source_of(const rows_plan& whole, const plan& rows, int k) noexcept {
    const plan::operand& operand = rows.operands[k];
    return {operand.element_size, operand.strides[0], whole.steps[k], operand.use == role::read};
  }

  /// The ends of a ragged run are copied by the element. So such runs are longer, or the tile takes
  /// all the rows, which usually makes it one run.
  [[nodiscard]] index_t least_rows(const policy& rules) const noexcept {
    if (across_size_ == 0) return 1;
    const index_t usual = ceil_div(rules.row_tile_run_bytes, across_size_);
    if (!has_ragged_runs_) return usual;
    return extent <= 4 * usual && !is_small_ ? 4 * usual : 2 * usual;
  }

  /// Whether the usual tiles would cut rows into parts, and fill at most a quarter of the GPU. Such
  /// a call is about a fifth faster in tiles of fewer rows and a quarter of the bytes.
  [[nodiscard]] bool is_small(const rows_plan& whole, const plan& rows, const policy& rules,
                              residency resident) const {
    const index_t room = rules.rows_whole_bytes;
    const index_t row_bytes = whole.length * cell_bytes_;
    if (smaller(least_rows(rules), extent) * row_bytes <= room) return false;
    const index_t blocks = ceil_div(rows.size() * row_bytes, room);
    return 4 * blocks <= resident(tuning::rows_max_threads, static_cast<int>(room));
  }

  /// A multiple of `least` if it can be, so that every tile is aligned as the first one is.
  void choose_tile_rows(const rows_plan& whole, const plan& rows, index_t least,
                        const policy& rules) noexcept {
    const index_t for_bytes = rules.row_tile_bytes / (whole.length * cell_bytes_);
    const index_t for_a_warp = ceil_div(index_t{2} * warp_threads, whole.length);
    const index_t for_the_gpu = larger(rows.size() / rules.row_tile_min_count, for_a_warp);
    index_t most = least;
    while (2 * most <= smaller(for_bytes, for_the_gpu)) most *= 2;
    const index_t even_share = ceil_div(extent, ceil_div(extent, most));
    const index_t granule = smaller(most, larger<index_t>(least, chunk_bytes));
    tile_rows = smaller(round_up(even_share, granule), extent);
  }

  /// Returns whether such tiles fit the GPU, if need be with each row in parts.
  bool fit(const rows_plan& whole, const plan& rows, const policy& rules, residency resident) {
    part_length = whole.length;
    index_t bytes = measure(whole, rows, rules);
    const bool is_spread = is_small_ && bytes > rules.rows_whole_bytes;
    const index_t room = rules.rows_whole_bytes / (is_spread ? 4 : 1);
    for (; bytes > room; bytes = measure(whole, rows, rules)) {
      const index_t columns_that_fit = part_length * room / bytes / chunk_bytes * chunk_bytes;
      if (columns_that_fit == 0) return false;
      const index_t even_share = ceil_div(whole.length, ceil_div(whole.length, columns_that_fit));
      part_length = round_up<index_t>(even_share, chunk_bytes);
    }
    if (parts == 1) return true;
    return tile_rows <= seats_per_block && parts <= resident(threads(), shared_bytes());
  }

  /// Lays out a tile with parts of the present length, and returns its bytes. One that is plainly
  /// too large is only estimated.
  index_t measure(const rows_plan& whole, const plan& rows, const policy& rules) noexcept {
    parts = ceil_div(whole.length, part_length);
    const index_t unpadded_bytes = tile_rows * part_length * cell_bytes_;
    if (unpadded_bytes > rules.rows_whole_bytes) return unpadded_bytes;
    choose_lanes(rows.size(), rules);
    lay_out(whole, rows);
    return stage_bytes;
  }

  void choose_lanes(index_t row_count, const policy& rules) noexcept {
    const bool is_large = tile_rows * part_length * cell_bytes_ > rules.row_tile_bytes;
    const bool takes_all = is_large || (is_small_ && parts > 1);
    const index_t wanted = takes_all ? index_t{tuning::rows_max_threads} : rules.row_tile_threads;
    const index_t for_the_gpu = smaller(rules.rows_min_threads / row_count, part_length / 2);
    const index_t for_the_row = larger(part_length / rules.row_tile_thread_elements, for_the_gpu);
    const index_t for_the_block = smaller<index_t>(wanted / tile_rows, warp_threads);
    const index_t most = smaller(for_the_row, for_the_block);
    for (lanes = 1; 2 * lanes <= most;) lanes *= 2;
    seats_per_block = round_up(smaller(tile_rows, wanted / lanes), warp_threads / lanes);
  }

  void lay_out(const rows_plan& whole, const plan& rows) noexcept {
    stage_bytes = 0;
    for (int k = 0; k < whole.row_operands; ++k) {
      if (!is_staged(rows.operands[k])) continue;
      const tile_source source = source_of(whole, rows, k);
      const bool has_tiles_along = tile_rows < extent;
      const uintptr origins = rows.address_bits(k, merged_axes_) |
                              magnitude(has_tiles_along ? tile_rows * source.row_step : 0) |
                              magnitude(parts > 1 ? part_length * source.column_step : 0);
      operands[k] = row_tile(source, {tile_rows, part_length, lanes}, origins, stage_bytes);
    }
  }

  int merged_axes_ = 0;
  bool has_ragged_runs_ = false;
  bool is_small_ = false;
  index_t cell_bytes_ = 0;   ///< of the operands that vary both ways, for each row and column
  index_t across_size_ = 0;  ///< the least distance between rows that lie side by side, if any do
};

}  // namespace detail
DEVSPAN_DETAIL_END
