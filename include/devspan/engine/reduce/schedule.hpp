// Makes the kernels that cover a reduction.
//
// A `Runner` has `run(body)`, which launches one, and `take(bytes)`, which gives scratch memory.
#pragma once

#include "devspan/engine/pieces.hpp"
#include "devspan/engine/reduce/column_reduction.hpp"
#include "devspan/engine/reduce/direct_reduction.hpp"
#include "devspan/engine/reduce/line_walker.hpp"
#include "devspan/engine/reduce/method.hpp"
#include "devspan/engine/reduce/partials_reduction.hpp"
#include "devspan/engine/reduce/reduction_plan.hpp"
#include "devspan/engine/reduce/short_reduction.hpp"
#include "devspan/engine/reduce/tile_reduction.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Inputs, index_t StateBytes, class Runner>
class reduction_schedule;

template <class Leader, class... Others, index_t StateBytes, class Runner>
class reduction_schedule<type_list<Leader, Others...>, StateBytes, Runner> {
  using inputs = type_list<Leader, Others...>;
  using types = operand_types<type_list<>, inputs>;
  static constexpr bool has_packs = types::is_packable && !Leader::is_index;
  /// A thread keeps several states for each column of a strip, so they must be small.
  static constexpr bool has_strips = has_packs && types::pack_length > 1 && StateBytes <= 16;

 public:
  reduction_schedule(const policy& rules, Runner& runner) noexcept
      : rules_(rules), runner_(runner) {}

  /// Too much for one launch is cut along the kept axes, as long as that leaves enough results to
  /// make rows of them. Beyond that it is cut along the reduced ones.
  void run(const reduction_plan& whole) {
    const index_t each = larger<index_t>(whole.reduced.size(), 1);
    is_one_launch_ = whole.kept.size() <= rules_.reduce_launch_elements / each;
    index_t limit = larger(rules_.reduce_launch_elements / each, rules_.reduce_carried_results);
    // A plan has an axis even where none is reduced, which may be one too many.
    const bool is_crowded = whole.kept.rank == max_rank;
    if (is_crowded) limit = smaller(limit, element_count({whole.kept.extents, max_rank - 1}));
    for_each_piece(in_order_of_work(whole, rules_), limit,
                   is_crowded ? cut_along::slowest : cut_along::longest,
                   [&](const plan& kept) { run_results(kept, whole.reduced); });
  }

 private:
  /// Each piece but the last is merged into one row of states, which is carried to the next.
  DEVSPAN_DETAIL_OUTLINED void run_results(const plan& kept, const plan& reduced) {
    const destination target(kept);
    index_t left = reduced.size();
    if (left == 0) return runner_.run(partials_reduction(0, 0, StateBytes, target));
    const index_t limit = rules_.reduce_launch_elements / kept.size();
    for_each_piece(reduced, limit, cut_along::longest, [&](const plan& piece) {
      const index_t carried = left < reduced.size() ? 1 : 0;
      left -= piece.size();
      const plan layout = joined(kept, piece);
      const reduction_job job{layout,     kept,   piece.rank, is_columnar(kept, piece),
                              StateBytes, target, rules_};
      const index_t splits = run_piece(job, carried, piece.size() == reduced.size());
      if (splits == 0) return;
      destination next = target;
      if (left > 0) next.redirect(partials_);
      runner_.run(partials_reduction(partials_, carried + splits, StateBytes, next));
    });
  }

  /// Returns how many rows of partial states it left behind the `carried` ones.
  DEVSPAN_DETAIL_OUTLINED index_t run_piece(const reduction_job& job, index_t carried,
                                            bool is_whole) {
    const auto start = [&](auto body) -> index_t {
      const bool finishes = is_whole && body.splits() == 1;
      if (!finishes) body.target().redirect(room_for(job, carried, body.splits()));
      runner_.run(body);
      return finishes ? 0 : body.splits();
    };
    if constexpr (has_packs) {
      if (goes_in_rows(job, types::pack_length)) {
        const row_walker<type_list<>, inputs> walker(job.layout);
        const reduction_division parts = divide_rows(job, walker.shares() / job.target.count());
        return start(direct_reduction(walker, job, parts));
      }
    }
    [[maybe_unused]] const int width = strip_width(job);
    if constexpr (types::is_stageable) {
      if (goes_in_tiles(job, width)) {
        const shared_sources sources(job.layout);
        const bool is_short = is_whole && job.is_short();
        const bool reads_packs = is_short && short_reduction<inputs>::reads_packs(job);
        const tile_plan tile(sources, tile_budget(job, is_short),
                             {job.reduced_rank, is_short, reads_packs});
        if (is_short && tile.kept_size() >= warp_threads) {
          runner_.run(short_reduction<inputs>(tile, job));
          return 0;
        }
        if (!is_short && is_worth_tiling(tile, job))
          return start(tile_reduction<inputs>(tile, job));
      }
    }
    if constexpr (has_strips) {
      if (width > 1) {
        using body = column_reduction<inputs>;
        const auto [steps, parts] = share_lines(job, width, body::batch_steps);
        return start(body(job, steps, parts));
      }
    }
    const auto [steps, parts] = share_lines(job, 1, line_walker<inputs>::batch_steps);
    return start(direct_reduction(line_walker<inputs>(job.layout, steps), job, parts));
  }

  /// How many neighbouring results each thread would take, without tiles.
  static int strip_width([[maybe_unused]] const reduction_job& job) noexcept {
    if constexpr (has_strips) {
      constexpr int width = column_reduction<inputs>::width;
      const bool is_worth_it = job.layout.size() >= job.rules.reduce_strip_min_elements;
      if (is_worth_it && suits_strips(job, width)) return width;
    }
    return 1;
  }

  /// Several launches share one buffer, of the most that any can need.
  uintptr room_for(const reduction_job& job, index_t carried, index_t splits) {
    const index_t results = job.target.count();
    const index_t most = rules_.reduce_max_partials + rules_.reduce_carried_results;
    if (partials_ == 0)
      partials_ = runner_.take((is_one_launch_ ? splits * results : most) * StateBytes);
    return partials_ + magnitude(carried * results * StateBytes);
  }

  const policy& rules_;
  Runner& runner_;
  bool is_one_launch_ = false;
  uintptr partials_ = 0;
};

}  // namespace detail
DEVSPAN_DETAIL_END
