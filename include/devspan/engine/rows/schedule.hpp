// Chooses a kernel for `transform_rows`, and orders it with the kernels of its column sums.
//
// A `Gpu` runs them, or steps them in the tests. It has `take<T>(count)` for scratch memory,
// `clear(address, bytes)`, `resident<Walker>()`, `give_up_cooperating()`,
// `can_pass<Walker>`, `walk(walker, seating, partials)` and `merge(merger)`.
#pragma once

#include "devspan/engine/pieces.hpp"
#include "devspan/engine/rows/column_merger.hpp"
#include "devspan/engine/rows/held_walker.hpp"
#include "devspan/engine/rows/rows_walker.hpp"
#include "devspan/engine/rows/summing_walker.hpp"
#include "devspan/engine/rows/tiled_walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Outputs, class Inputs, class PerRow, class Gpu>
class rows_schedule;

template <class... Out, class... In, class PerRow, class Gpu>
class rows_schedule<type_list<Out...>, type_list<In...>, PerRow, Gpu> {
  using outputs = type_list<Out...>;
  using inputs = type_list<In...>;
  using types = operand_types<outputs, inputs>;
  static constexpr int pack_length = aligned_pack_length<Out..., In...>;

 public:
  /// `sums` has the outputs' views, of which only the summed ones are read.
  rows_schedule(Gpu& gpu, const any_view* sums, const policy& rules) noexcept
      : gpu_(gpu), sums_(sums), rules_(rules) {}

  DEVSPAN_DETAIL_OUTLINED void run(const rows_plan& whole) {
    const auto for_each_launch = [&](const auto& visit) {
      for_each_piece(whole.rows, rules_.launch_rows, cut_along::longest, visit);
    };
    index_t launches = 0;
    for_each_launch([&](const plan& /*rows*/) { ++launches; });

    // With several launches, each leaves one row of totals, and those are merged last.
    const bool is_alone = launches == 1;
    const index_t length = whole.length;
    [[maybe_unused]] const term_rows totals[] = {
        (is_alone ? output<Out>() : room<Out>(launches, length))...};
    index_t done = 0;
    for_each_launch([&](const plan& rows) {
      [[maybe_unused]] const partial_rows partials = walk_somehow(whole, rows);
      (merge<Out>(rows_of<Out>(partials), row(totals[Out::number], done), length, is_alone), ...);
      ++done;
    });
    if (!is_alone) (merge<Out>(totals[Out::number], output<Out>(), length, true), ...);
  }

  /// Gives the summed outputs their zeros.
  void run_without_rows() { (merge<Out>({}, output<Out>(), sums_[Out::number].size(), true), ...); }

 private:
  partial_rows walk_somehow(const rows_plan& whole, const plan& rows) {
    try {
      return walk(whole, rows);
    } catch (const cuda_error& refusal) {
      // Something else, such as MPS, may limit the context.
      if (refusal.status() != CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE) throw;
      gpu_.give_up_cooperating();
      return walk(whole, rows);
    }
  }

  DEVSPAN_DETAIL_OUTLINED partial_rows walk(const rows_plan& whole, const plan& rows) {
    if constexpr (types::is_packable && has_column_sums<outputs>) {
      using walker = summing_walker<outputs, inputs, PerRow>;
      const summing_division division(whole, rows, pack_length, rules_,
                                      gpu_.template resident<walker>());
      if (division.is_suitable)
        return launch(walker(whole, rows, division), division, whole, false);
    } else if constexpr (types::is_packable) {
      if (try_to_hold<pack_length>(whole, rows) || try_to_hold<1>(whole, rows)) return {};
    }
    using tiled = tiled_walker<outputs, inputs, PerRow>;
    if constexpr (types::is_stageable && Gpu::template can_pass<tiled>) {
      const tiled_division division(whole, rows, rules_, gpu_.template resident<tiled>());
      if (division.is_suitable) {
        return launch(tiled(whole, rows, division), division, whole, division.interleaves_seats());
      }
    }
    using walker = rows_walker<outputs, inputs, PerRow>;
    const row_division division(whole, rows, walker::pack_length, rules_,
                                gpu_.template resident<walker>());
    return launch(walker(whole, rows, division), division, whole, false);
  }

  /// Returns whether the held kernel took the rows.
  template <int Length>
  bool try_to_hold(const rows_plan& whole, const plan& rows) {
    const held_division division(whole, rows, Length, Length < pack_length, rules_);
    if (!division.is_suitable) return false;
    gpu_.walk(held_walker<Length, outputs, inputs, PerRow>(whole, rows, division), division,
              no_partial_rows{});
    return true;
  }

  template <class Walker>
  partial_rows launch(const Walker& walker, const row_seating& seating,
                      [[maybe_unused]] const rows_plan& whole,
                      [[maybe_unused]] bool interleaves_seats) {
    partial_rows partials;
    if constexpr (has_column_sums<outputs>) {
      if (whole.length > 0) {
        partials = partial_rows(seating, whole.length, interleaves_seats, rules_);
        (provide<Out>(partials, !Walker::kind.keeps_sums), ...);
      }
      gpu_.walk(walker, seating, partials);
    } else {
      gpu_.walk(walker, seating, no_partial_rows{});
    }
    return partials;
  }

  template <class Output>
  void provide([[maybe_unused]] partial_rows& partials, [[maybe_unused]] bool needs_zeros) {
    if constexpr (is_column_sum<Output>) {
      partials.set_origin(Output::number, room<Output>(1, partials.terms()).origin);
      if (needs_zeros) gpu_.clear(partials.origin(Output::number), partials.terms() * Output::size);
    }
  }

  template <class Output>
  term_rows room([[maybe_unused]] index_t count, index_t length) {
    if (!is_column_sum<Output> || length == 0) return {};
    const auto* const terms = gpu_.template take<typename Output::bits>(count * length);
    return {reinterpret_cast<uintptr>(terms), count, length * Output::size, Output::size};
  }

  template <class Output>
  [[nodiscard]] term_rows output() const noexcept {
    if constexpr (is_column_sum<Output>) {
      const any_view& view = sums_[Output::number];
      return {view.address(), 1, 0, view.strides()[0] * size_of<typename Output::result>};
    } else {
      return {};
    }
  }

  template <class Output>
  static term_rows rows_of(const partial_rows& partials) noexcept {
    return {partials.origin(Output::number), partials.count(), partials.row_step() * Output::size,
            partials.column_step() * Output::size};
  }

  static term_rows row(const term_rows& all, index_t number) noexcept {
    return {offset_by(all.origin, number * all.row_step), 1, 0, all.column_step};
  }

  template <class Output>
  void merge([[maybe_unused]] const term_rows& from, [[maybe_unused]] const term_rows& to,
             [[maybe_unused]] index_t length, [[maybe_unused]] bool is_final) {
    if constexpr (is_column_sum<Output>) {
      if (length > 0)
        merge_columns<typename Output::result>(gpu_, from, to, length, is_final, rules_);
    }
  }

  Gpu& gpu_;
  const any_view* sums_;
  const policy& rules_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
