// `sum`, `mean` and `dot`.
#pragma once

#include <optional>

#include "devspan/algorithms/recipe.hpp"
#include "devspan/core/yielding.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// A GPU adds a stretch of floats in float, since few have fast doubles.
template <class X, class State>
using float_part =
    conditional<is_on_host<X> || is_integral<value_of<X>>, State, wide_type<value_of<X>>>;

/// A stretch of short integers cannot overflow an `int`.
template <class X, class State>
using sum_part =
    conditional<is_integral<value_of<X>> && sizeof(value_of<X>) <= 2, int, float_part<X, State>>;

template <class Part>
struct term {
  template <class T>
  DEVSPAN_DETAIL_INLINE Part operator()(const T& x) const noexcept {
    return compute_as<Part>(x);
  }

  template <class T>
  DEVSPAN_DETAIL_INLINE Part operator()(const T& x, const T& y) const noexcept {
    auto conjugate = compute_as<Part>(x);
    if constexpr (is_complex<T>) conjugate.im = -conjugate.im;
    return conjugate * compute_as<Part>(y);
  }
};

/// Gives the sum of signed integers its sign back.
template <class T>
struct signed_as {
  template <class State>
  DEVSPAN_DETAIL_INLINE auto operator()(const State& total) const noexcept {
    return static_cast<conditional<is_integral<T>, sum_type<T>, State>>(total);
  }
};

struct divided_by {
  double count;

  DEVSPAN_DETAIL_INLINE double operator()(double total) const noexcept { return total / count; }
  DEVSPAN_DETAIL_INLINE auto operator()(const complex_number<double>& total) const noexcept {
    return complex_number<double>{total.re / count, total.im / count};
  }
};

template <class X, template <class, class> class PartOf = sum_part>
struct sum_recipe : recipe<X> {
  using value = sum_type<value_of<X>>;
  static auto reducer(index_t /*count*/) {
    using state = sum_state<value_of<X>>;
    using part = PartOf<X, state>;
    return make_reducer<state>(part{}, addition{}, term<part>{}, signed_as<value_of<X>>{});
  }
};

template <class X>
using dot_recipe = sum_recipe<X, float_part>;

template <class X>
struct mean_recipe : recipe<X> {
  using value = conditional<is_integral<value_of<X>>, double, sum_type<value_of<X>>>;
  static auto reducer(index_t count) {
    using state = in_doubles<value_of<X>>;
    using part = sum_part<X, state>;
    return make_reducer<state>(part{}, addition{}, term<part>{},
                               divided_by{static_cast<double>(count)});
  }
};

}  // namespace detail

/// The sum over `axes`. Integers are added in 64 bits, which wrap. For floats the error grows no
/// faster than that of a pairwise sum. An empty axis gives 0. See `transform_reduce` for the rules.
template <class X, class Result>
void sum(const X& x, const along& axes, const Result& result,
         std::optional<stream_ref> stream = {}) {
  detail::reduce_along<detail::sum_recipe<X>>(axes, result, stream, x);
}

/// `sum` of every axis, into a `result` of rank 0.
template <class X, class Result, DEVSPAN_DETAIL_IF(is_operand<Result>)>
void sum(const X& x, const Result& result, std::optional<stream_ref> stream = {}) {
  detail::reduce_all<detail::sum_recipe<X>>(result, stream, x);
}

/// `sum` of every axis. It waits for the value, and so is refused during a graph capture.
template <class X>
[[nodiscard]] auto sum(const X& x, std::optional<stream_ref> stream = {}) {
  return detail::reduce_and_wait<detail::sum_recipe<X>>(stream, x);
}

/// The mean over `axes`, which for integers is a double. An empty axis gives NaN. See
/// `transform_reduce` for the rules.
template <class X, class Result, DEVSPAN_DETAIL_IF(is_operand<X>), DEVSPAN_DETAIL_YIELDS>
void mean(const X& x, const along& axes, const Result& result,
          DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  detail::reduce_along<detail::mean_recipe<X>>(axes, result, stream, x);
}

/// `mean` of every axis, into a `result` of rank 0.
template <class X, class Result, DEVSPAN_DETAIL_IF(are_operands<X, Result>), DEVSPAN_DETAIL_YIELDS>
void mean(const X& x, const Result& result,
          DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  detail::reduce_all<detail::mean_recipe<X>>(result, stream, x);
}

/// `mean` of every axis. It waits for the value, and so is refused during a graph capture.
template <class X, DEVSPAN_DETAIL_IF(is_operand<X>), DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] auto mean(const X& x,
                        DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  return detail::reduce_and_wait<detail::mean_recipe<X>>(stream, x);
}
DEVSPAN_DETAIL_KEEP_ADDRESSABLE(mean)

/// The sum of `conj(x) * y` over `axes`, for one shape and one element type, added as by `sum`.
template <class X, class Y, class Result>
void dot(const X& x, const Y& y, const along& axes, const Result& result,
         std::optional<stream_ref> stream = {}) {
  detail::reduce_along<detail::dot_recipe<X>>(axes, result, stream, x, y);
}

/// `dot` of every axis, into a `result` of rank 0.
template <class X, class Y, class Result, DEVSPAN_DETAIL_IF(is_operand<Result>)>
void dot(const X& x, const Y& y, const Result& result, std::optional<stream_ref> stream = {}) {
  detail::reduce_all<detail::dot_recipe<X>>(result, stream, x, y);
}

/// `dot` of every axis. It waits for the value, and so is refused during a graph capture.
template <class X, class Y>
[[nodiscard]] auto dot(const X& x, const Y& y, std::optional<stream_ref> stream = {}) {
  return detail::reduce_and_wait<detail::dot_recipe<X>>(stream, x, y);
}

DEVSPAN_DETAIL_END
