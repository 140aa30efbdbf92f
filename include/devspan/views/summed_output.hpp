// An output of `transform_rows` that receives the sum of all the rows.
#pragma once

#include "devspan/core/yielding.hpp"
#include "devspan/views/operand.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail::bases {

template <class View>
struct summed_output {
  View view;
};

}  // namespace detail::bases
DEVSPAN_DETAIL_END_SHARED

DEVSPAN_DETAIL_BEGIN
namespace unassociated {

/// Marks an output of `transform_rows` that has one axis, as long as a row. It receives the sum,
/// over all rows, of what `row.write` gives for it, as a weight's gradient does. With no rows it
/// gets zeros. The sum has the accuracy and the rounding of `sum`, and the same bits on every run.
///
/// Its elements must be numbers. The call throws `rank_mismatch` or `shape_mismatch` for another
/// shape, and `overlap` if the output shares a byte with another operand.
template <class Y, DEVSPAN_DETAIL_IF(is_operand<Y>), DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] auto sum_over_rows(DEVSPAN_DETAIL_LAST(const Y& y)) noexcept {
  return detail::bases::summed_output<detail::view_type_of<Y>>{detail::view_of(y)};
}

}  // namespace unassociated
DEVSPAN_DETAIL_END
