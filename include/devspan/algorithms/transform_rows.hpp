// `transform_rows`: reduce a row, and then rewrite it.
#pragma once

#include <optional>

#include "devspan/core/yielding.hpp"
#include "devspan/engine/rows/run_rows.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {
template <class T>
inline constexpr bool may_be_functor = !are_inputs<T>;
}  // namespace detail

/// Calls `functor(row)` for each row, which is the last axis, and stores what it returns in
/// `per_row`.
///
/// The functor is written as if one thread ran it. It may ask for `row.size()` and `row.index()`,
/// make any number of passes with `row.sum(f)`, `row.max(f)`, `row.min(f)` and
/// `row.reduce(identity, combine, f)`, and then one with `row.write(f)`. Each `f` takes one element
/// of every input, and is called as const. In truth several threads run it in step, so it should
/// have no other effect.
///
/// `inputs` and `outputs` are as in `transform`, and so are the rules for overlap and streams. An
/// output may also be a `sum_over_rows(y)`.
/// `per_row` is likewise one operand or a `std::tuple` of up to four, without the last axis;
/// another shape throws `shape_mismatch` or `rank_mismatch`. Results are rounded as by `round_to`.
/// The same views give the same bits on one GPU, in contexts with as many multiprocessors.
template <class Inputs, class Outputs, class PerRow, class Functor,
          DEVSPAN_DETAIL_IF(are_inputs<Inputs, PerRow>), DEVSPAN_DETAIL_YIELDS>
void transform_rows(const Inputs& inputs, const Outputs& outputs, const PerRow& per_row,
                    Functor functor,
                    DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  detail::run_rows(detail::list_of(inputs), detail::output_list_of(outputs),
                   detail::list_of(per_row), functor, stream);
}

/// The same without per-row outputs. Whatever the functor returns is dropped.
template <class Inputs, class Outputs, class Functor, DEVSPAN_DETAIL_IF(may_be_functor<Functor>),
          DEVSPAN_DETAIL_YIELDS>
void transform_rows(const Inputs& inputs, const Outputs& outputs, Functor functor,
                    DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  detail::run_rows(detail::list_of(inputs), detail::output_list_of(outputs),
                   detail::operand_list<>{}, functor, stream);
}
DEVSPAN_DETAIL_KEEP_ADDRESSABLE(transform_rows)

DEVSPAN_DETAIL_END
