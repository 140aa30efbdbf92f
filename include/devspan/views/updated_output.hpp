// An output whose old value is also read.
#pragma once

#include "devspan/core/yielding.hpp"
#include "devspan/views/operand.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED

/// What `updated` returns.
template <class View>
struct updated_output {
  View view;  ///< the output itself
};

DEVSPAN_DETAIL_END_SHARED

DEVSPAN_DETAIL_BEGIN

/// Marks an output of `transform` whose old element the function takes too, after those of the
/// inputs: `transform(x, updated(y), f)` is `y = f(x, y)`. That is the same as listing `y` among
/// the inputs, but known at compile time, which saves the kernel some registers.
template <class Y, DEVSPAN_DETAIL_IF(is_operand<Y>), DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] auto updated(DEVSPAN_DETAIL_LAST(const Y& y)) noexcept {
  return updated_output<detail::view_type_of<Y>>{detail::view_of(y)};
}

DEVSPAN_DETAIL_END
