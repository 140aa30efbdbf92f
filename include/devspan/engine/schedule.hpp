// Makes the walkers that cover a plan.
#pragma once

#include "devspan/engine/method.hpp"
#include "devspan/engine/pieces.hpp"
#include "devspan/engine/walkers/dense_walker.hpp"
#include "devspan/engine/walkers/general_walker.hpp"
#include "devspan/engine/walkers/tile_walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Returns whether a faster walker than the general one took the plan.
template <class Outputs, class Inputs, class Launch>
DEVSPAN_DETAIL_PLANNING bool schedule_large(const plan& layout, const policy& rules,
                                            const Launch& launch) {
  using types = operand_types<Outputs, Inputs>;
  const shared_sources sources(layout);
  const bool can_be_stencil =
      has_stencil_types<Inputs> && suits_stencil(layout, types::output_count);
  [[maybe_unused]] const method chosen =
      choose_method(sources, types::is_packable ? types::pack_length : 0, can_be_stencil, rules);
  if constexpr (has_stencil_types<Inputs>) {
    if (chosen == method::stencil) {
      launch(stencil_walker<Outputs, Inputs>(layout, stencil_stepping(sources)));
      return true;
    }
  }
  if constexpr (types::is_packable) {
    if (chosen == method::rows) {
      launch(row_walker<Outputs, Inputs>(layout));
      return true;
    }
  }
  if constexpr (types::is_stageable) {
    if (chosen != method::tile) return false;
    const tile_plan tile(sources, tile_budget(sources, rules));
    if (tile.size() < tuning::tile_threads) return false;
    launch(tile_walker<Outputs, Inputs>(tile));
  }
  return types::is_stageable;
}

/// Calls `launch` with one or more walkers that together cover the plan. `get_policy` is called
/// only where there is a choice to make.
template <class Outputs, class Inputs, class Launch>
void schedule(const plan& whole, const policy& (*get_policy)(), const Launch& launch) {
  using types = operand_types<Outputs, Inputs>;
  if constexpr (types::is_packable) {
    if (suits_dense(whole, types::pack_length)) return launch(dense_walker<Outputs, Inputs>(whole));
  }
  const policy& rules = get_policy();
  for_each_piece(whole, max_launch_size, cut_along::longest, [&](const plan& piece) {
    const bool is_large = piece.size() > rules.general_max_elements;
    if (is_large && schedule_large<Outputs, Inputs>(piece, rules, launch)) return;
    using walker = general_walker<Outputs, Inputs>;
    launch(walker(piece, choose_stepping(piece, walker::most_steps, rules)));
  });
}

}  // namespace detail
DEVSPAN_DETAIL_END
