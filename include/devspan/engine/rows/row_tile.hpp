// One operand's tile of rows in shared memory, and how it is copied in and out.
//
// A tile is a set of runs of neighbouring bytes: one for each row, one for each column, or a single
// one. Each run lies in shared memory as it does in global memory, modulo 16 bytes. So runs move in
// aligned chunks, and yet an element's address is a plain sum.
#pragma once

#include "devspan/engine/elements/chunks.hpp"
#include "devspan/engine/rows/seating.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// An operand's layout in global memory, in bytes.
struct tile_source {
  index_t element_size;
  index_t row_step;
  index_t column_step;
  bool is_input;

  /// Whether a run goes along a row. An axis that only repeats has no runs of its own.
  [[nodiscard]] bool runs_along_rows() const noexcept {
    return row_step == 0 || (column_step != 0 && column_step <= row_step);
  }
  [[nodiscard]] index_t dense_step() const noexcept {
    return runs_along_rows() ? column_step : row_step;
  }
  /// A run is copied with its gaps, which only an input can afford.
  [[nodiscard]] bool has_runs() const noexcept {
    if (row_step < 0 || column_step < 0) return false;
    return is_input ? dense_step() <= 4 * element_size : dense_step() == element_size;
  }
};

struct tile_shape {
  index_t rows;
  index_t columns;
  index_t lanes;
};

/// The rows and columns that one tile really has.
struct tile_extents {
  u32 rows;
  u32 columns;
};

class row_tile {
 public:
  row_tile() = default;

  /// Takes its room at `used`, and adds to that. `origins` has every bit of a tile's address.
  DEVSPAN_DETAIL_COMPACT row_tile(const tile_source& source, const tile_shape& shape,
                                  uintptr origins, index_t& used) noexcept
      : offset_(static_cast<u32>(used)) {
    const bool is_along = source.runs_along_rows();
    const index_t inner_count = is_along ? shape.columns : shape.rows;
    const index_t outer_count = is_along ? shape.rows : shape.columns;
    const index_t inner_step = source.dense_step();
    const index_t outer_step = is_along ? source.row_step : source.column_step;

    index_t run_bytes = source.element_size + (inner_count - 1) * inner_step;
    const index_t gap = outer_step - run_bytes;
    // Whole sectors apart, a warp's accesses would meet in a few banks, so such runs get padding.
    const bool needs_padding =
        run_bytes >= sector_bytes && outer_step % sector_bytes == 0 && outer_step > 0;
    const bool is_one_run = !needs_padding && (source.is_input ? gap <= chunk_bytes : gap == 0);
    if (is_one_run) run_bytes += (outer_count - 1) * outer_step;
    run_step_ = is_one_run ? 0 : outer_step;
    runs_ = is_one_run ? runs::one : is_along ? runs::by_row : runs::by_column;

    const bool is_aligned = (origins | magnitude(run_step_)) % chunk_bytes == 0;
    const index_t chunks =
        ceil_div<index_t>(run_bytes + (is_aligned ? 0 : chunk_bytes - 1), chunk_bytes);
    chunks_ = divider(chunks);

    // The threads of a warp that share a run read so many bytes of it at once.
    const index_t sharing = is_along ? shape.lanes : warp_threads / shape.lanes;
    const index_t width = round_up<index_t>(larger<index_t>(sharing * inner_step, 1), chunk_bytes);
    const index_t padded =
        width < line_bytes ? odd_multiple(chunks * chunk_bytes, width) : chunks * chunk_bytes;
    const index_t pitch = is_one_run ? outer_step : padded + run_step_ % chunk_bytes;
    row_step_ = static_cast<u32>(is_along ? pitch : inner_step);
    column_step_ = static_cast<u32>(is_along ? inner_step : pitch);

    const index_t last_run = is_one_run ? 0 : (outer_count - 1) * pitch;
    used += round_up<index_t>(last_run, chunk_bytes) + chunks * chunk_bytes;
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 row_step() const noexcept { return row_step_; }
  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 column_step() const noexcept { return column_step_; }

  /// Where the element at `origin` in global memory is, in a block's `stage`.
  [[nodiscard]] DEVSPAN_DETAIL_INLINE shared_address start(shared_address stage,
                                                           uintptr origin) const noexcept {
    return offset_by(stage, offset_ + static_cast<u32>(origin) % chunk_bytes);
  }

  /// One chunk, of which the bytes from `first` to `end` belong to the tile.
  struct chunk {
    uintptr global;
    shared_address shared;
    int first;  ///< may be negative
    int end;    ///< may be beyond the chunk
  };

  /// Calls `visit` with one thread's share of the chunks.
  template <class Visit>
  DEVSPAN_DETAIL_INLINE void for_each_chunk(shared_address stage, uintptr origin,
                                            tile_extents extents, u32 element_size, u32 thread,
                                            u32 threads, const Visit& visit) const {
    const bool by_row = runs_ == runs::by_row;
    const bool by_column = runs_ == runs::by_column;
    const u32 run_count = by_row ? extents.rows : by_column ? extents.columns : 1;
    const u32 pitch = by_row ? row_step_ : column_step_;
    const u32 over_rows = by_row ? 0 : (extents.rows - 1) * row_step_;
    const u32 over_columns = by_column ? 0 : (extents.columns - 1) * column_step_;
    const u32 run_bytes = over_rows + over_columns + element_size;
    const u32 chunk_count = run_count * chunks_.divisor();
    const shared_address shared_origin = start(stage, origin);

    DEVSPAN_DETAIL_ROLLED
    for (u32 number = thread; number < chunk_count; number += threads) {
      u32 run = number;
      const u32 within_run = chunks_.take_digit(run) * chunk_bytes;
      const uintptr run_start = origin + run * static_cast<uintptr>(run_step_);
      const auto before = static_cast<int>(within_run - static_cast<u32>(run_start) % chunk_bytes);
      const int end = static_cast<int>(run_bytes) - before;
      if (end <= 0) continue;
      const shared_address shared_start = offset_by(shared_origin, run * pitch);
      visit(chunk{offset_by(run_start, before), offset_by(shared_start, before), -before, end});
    }
  }

 private:
  enum class runs : std::uint8_t { one, by_row, by_column };

  u32 offset_ = 0;
  u32 row_step_ = 0;  ///< in shared memory
  u32 column_step_ = 0;
  runs runs_ = runs::one;
  divider chunks_{1};     ///< in a run
  index_t run_step_ = 0;  ///< in global memory
};

/// Copies a chunk's bytes of an output to global memory. At the end of a run they go `Unit` by
/// `Unit`.
template <class Unit>
DEVSPAN_DETAIL_INLINE void flush_chunk(const row_tile::chunk& part) noexcept {
  if (part.first <= 0 && part.end >= chunk_bytes) {
    return store(part.global, load<blob<chunk_bytes>>(part.shared));
  }
  DEVSPAN_DETAIL_ROLLED
  for (int at = larger(part.first, 0); at < smaller(part.end, chunk_bytes); at += size_of<Unit>) {
    store(offset_by(part.global, at), load<Unit>(offset_by(part.shared, at)));
  }
}

}  // namespace detail
DEVSPAN_DETAIL_END
