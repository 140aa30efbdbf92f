// Adds the partial rows of a `sum_over_rows`, and writes its output.
#pragma once

#include "devspan/engine/elements/side.hpp"
#include "devspan/engine/rows/column_sums.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Rows of terms, or of results, in GPU memory. The steps are in bytes.
struct term_rows {
  uintptr origin;
  index_t count;
  index_t row_step;
  index_t column_step;
};

/// The body of a kernel in which each block adds one slice of the rows, for a warp's width of
/// columns. Each slice gives one row of `to`: of results if `is_final`, and else of terms.
template <class Result>
class column_merger {
  using term = term_type<Result>;
  using state = sum_state<Result>;
  using sums = reducer<state, state, addition, as_it_is, as_it_is>;
  static constexpr u32 warps = tuning::merge_threads / warp_threads;
  static constexpr u32 in_flight = 8;

 public:
  static constexpr int threads = tuning::merge_threads;

  /// The rows in a slice.
  static index_t slice_rows(const policy& rules) noexcept { return warps * rules.rows_per_partial; }

  column_merger(const term_rows& from, const term_rows& to, index_t length, bool is_final) noexcept
      : from_(from),
        to_(to),
        length_(length),
        slice_rows_(ceil_div(from.count, to.count)),
        slices_(to.count),
        is_final_(is_final) {}

  [[nodiscard]] index_t slices() const noexcept { return to_.count; }
  [[nodiscard]] u32 blocks() const noexcept {
    return static_cast<u32>(slices() * ceil_div<index_t>(length_, warp_threads));
  }
  [[nodiscard]] static int shared_bytes() noexcept { return threads * size_of<state>; }

  DEVSPAN_DETAIL_EITHER_SIDE
  template <class Team>
  DEVSPAN_DETAIL_INLINE void run(const Team& team, u32 block) const {
    const u32 slice = slices_.take_digit(block);
    const index_t first_column = index_t{block} * warp_threads;
    const auto slot_of = [&](u32 thread) {
      return offset_by(team.shared(), thread * sizeof(state));
    };

    team.each([&](u32 thread) {
      const index_t column = first_column + thread % warp_threads;
      if (column >= length_) return;
      sums::store_state(slot_of(thread), share_of(slice, thread / warp_threads, column));
    });
    team.sync();
    team.each([&](u32 thread) {
      const index_t column = first_column + thread;
      if (thread >= warp_threads || column >= length_) return;
      state shares[warps];
      DEVSPAN_DETAIL_UNROLL
      for (u32 i = 0; i < warps; ++i)
        shares[i] = sums::load_state(slot_of(i * warp_threads + thread));
      write(slice, column, pairwise_sum<warps>(shares));
    });
  }

 private:
  template <u32 Count, class T>
  DEVSPAN_DETAIL_INLINE static T pairwise_sum(const T* values) noexcept {
    if constexpr (Count == 1) {
      return *values;
    } else {
      return add_terms(pairwise_sum<Count / 2>(values),
                       pairwise_sum<Count / 2>(values + Count / 2));
    }
  }

  /// One warp's rows of a slice, in one column.
  [[nodiscard]] DEVSPAN_DETAIL_INLINE state share_of(u32 slice, u32 warp,
                                                     index_t column) const noexcept {
    const index_t first = slice * slice_rows_;
    const auto rows = static_cast<int>(smaller(from_.count - first, slice_rows_));
    uintptr place =
        offset_by(from_.origin, (first + warp) * from_.row_step + column * from_.column_step);
    state total{};
    DEVSPAN_DETAIL_ROLLED
    for (auto row = static_cast<int>(warp); row < rows;) {
      term loaded[in_flight] = {};
      DEVSPAN_DETAIL_UNROLL
      for (term& each : loaded) {
        if (row < rows) each = detail::recast<term>(load<bits_of<term>>(place));
        row += int{warps};
        place = offset_by(place, warps * from_.row_step);
      }
      total = total + compute_as<state>(pairwise_sum<in_flight>(loaded));
    }
    return total;
  }

  DEVSPAN_DETAIL_INLINE void write(u32 slice, index_t column, const state& total) const noexcept {
    const uintptr place = offset_by(to_.origin, slice * to_.row_step + column * to_.column_step);
    if (is_final_)
      return store(place, detail::bytes_of<bits_of<Result>>(rounded_sum<Result>(total)));
    store(place, detail::bytes_of<bits_of<term>>(compute_as<term>(total)));
  }

  term_rows from_;
  term_rows to_;
  index_t length_;
  index_t slice_rows_;
  divider slices_;
  bool is_final_;
};

/// Adds the rows of `from` into the one row of `to`, in as many launches as keep the sum accurate.
/// `gpu` has `take<T>(count)` for scratch memory, and `merge(merger)`.
template <class Result, class Gpu>
void merge_columns(Gpu& gpu, term_rows from, const term_rows& to, index_t length, bool is_final,
                   const policy& rules) {
  using merger = column_merger<Result>;
  using term = term_type<Result>;
  while (from.count > merger::slice_rows(rules)) {
    const index_t slices = ceil_div(from.count, merger::slice_rows(rules));
    const auto room = reinterpret_cast<uintptr>(gpu.template take<term>(slices * length));
    const term_rows fewer{room, slices, length * size_of<term>, size_of<term>};
    gpu.merge(merger(from, fewer, length, false));
    from = fewer;
  }
  gpu.merge(merger(from, to, length, is_final));
}

}  // namespace detail
DEVSPAN_DETAIL_END
