// `min_value` and `max_value`.
#pragma once

#include <optional>

#include "devspan/algorithms/recipe.hpp"
#include "devspan/core/yielding.hpp"
#include "devspan/engine/elements/order.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

inline void require_elements(index_t count) {
  if (count > 0) return;
  fail(errc::invalid_argument,
       "expected elements to choose from, got an empty axis; check empty() first, or give "
       "transform_reduce an identity");
}

template <class X>
struct ordered_recipe : recipe<X> {
  static_assert(!is_complex<value_of<X>>,
                "devspan: complex numbers have no order; use real(), imag() or transform_reduce");
};

template <class X, class Order>
struct extreme_recipe : ordered_recipe<X> {
  using value = wide_type<value_of<X>>;
  static auto reducer(index_t count) {
    require_elements(count);
    using state = comparable_type<value_of<X>>;
    return make_reducer<state>(Order::template worst<state>(), Order{}, as_comparable{});
  }
};

}  // namespace detail

/// The least element over `axes`, or NaN if there is one. An empty axis throws
/// `invalid_argument`. See `transform_reduce` for the rules.
template <class X, class Result, DEVSPAN_DETAIL_IF(is_operand<X>), DEVSPAN_DETAIL_YIELDS>
void min_value(const X& x, const along& axes, const Result& result,
               DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  detail::reduce_along<detail::extreme_recipe<X, detail::the_least>>(axes, result, stream, x);
}

/// `min_value` of every axis, into a `result` of rank 0.
template <class X, class Result, DEVSPAN_DETAIL_IF(are_operands<X, Result>), DEVSPAN_DETAIL_YIELDS>
void min_value(const X& x, const Result& result,
               DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  detail::reduce_all<detail::extreme_recipe<X, detail::the_least>>(result, stream, x);
}

/// `min_value` of every axis. It waits for the value, and so is refused during a graph capture.
template <class X, DEVSPAN_DETAIL_IF(is_operand<X>), DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] auto min_value(const X& x,
                             DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  return detail::reduce_and_wait<detail::extreme_recipe<X, detail::the_least>>(stream, x);
}
DEVSPAN_DETAIL_KEEP_ADDRESSABLE(min_value)

/// The greatest element over `axes`, or NaN if there is one. An empty axis throws
/// `invalid_argument`. See `transform_reduce` for the rules.
template <class X, class Result, DEVSPAN_DETAIL_IF(is_operand<X>), DEVSPAN_DETAIL_YIELDS>
void max_value(const X& x, const along& axes, const Result& result,
               DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  detail::reduce_along<detail::extreme_recipe<X, detail::the_greatest>>(axes, result, stream, x);
}

/// `max_value` of every axis, into a `result` of rank 0.
template <class X, class Result, DEVSPAN_DETAIL_IF(are_operands<X, Result>), DEVSPAN_DETAIL_YIELDS>
void max_value(const X& x, const Result& result,
               DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  detail::reduce_all<detail::extreme_recipe<X, detail::the_greatest>>(result, stream, x);
}

/// `max_value` of every axis. It waits for the value, and so is refused during a graph capture.
template <class X, DEVSPAN_DETAIL_IF(is_operand<X>), DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] auto max_value(const X& x,
                             DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  return detail::reduce_and_wait<detail::extreme_recipe<X, detail::the_greatest>>(stream, x);
}
DEVSPAN_DETAIL_KEEP_ADDRESSABLE(max_value)

DEVSPAN_DETAIL_END
