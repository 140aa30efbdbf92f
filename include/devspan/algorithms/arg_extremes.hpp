// `argmin` and `argmax`.
#pragma once

#include <optional>

#include "devspan/algorithms/extremes.hpp"
#include "devspan/core/yielding.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Value>
struct winner {
  Value value;
  index_t index;
};

/// The winner of a stretch, along which the index only grows.
template <class Value>
struct stretch_winner {
  Value value;
  lazy_index index;

  DEVSPAN_DETAIL_INLINE explicit operator winner<Value>() const noexcept {
    return {value, index.value()};
  }
};

template <class Order, class Value>
struct contest {
  /// As the map.
  template <class T>
  DEVSPAN_DETAIL_INLINE stretch_winner<Value> operator()(const T& x,
                                                         const lazy_index& index) const noexcept {
    return {as_comparable{}(x), index};
  }

  DEVSPAN_DETAIL_INLINE stretch_winner<Value> operator()(
      const stretch_winner<Value>& earlier, stretch_winner<Value> later) const noexcept {
    const bool later_wins = Order::beats(later.value, earlier.value);
    later.value = later_wins ? later.value : earlier.value;
    later.index.position = later_wins ? later.index.position : earlier.index.position;
    return later;
  }

  DEVSPAN_DETAIL_INLINE winner<Value> operator()(const winner<Value>& a,
                                                 const winner<Value>& b) const noexcept {
    const bool b_wins =
        b.index < a.index ? !Order::beats(a.value, b.value) : Order::beats(b.value, a.value);
    return b_wins ? b : a;
  }

  /// As the finish. If nothing beat the identity, all the elements are equal, and the first wins.
  DEVSPAN_DETAIL_INLINE index_t operator()(const winner<Value>& overall) const noexcept {
    return overall.value == Order::template worst<Value>() ? 0 : overall.index;
  }
};

template <class X, class Order>
struct place_recipe : ordered_recipe<X> {
  using value = index_t;
  static constexpr bool wants_index = true;
  static auto reducer(index_t count) {
    require_elements(count);
    using compared = comparable_type<value_of<X>>;
    const stretch_winner<compared> nobody{Order::template worst<compared>(), {}};
    const contest<Order, compared> rules;
    return make_reducer<winner<compared>>(nobody, rules, rules, rules);
  }
};

}  // namespace detail

/// Where the least element over `axes` is: the first of equals, or the first NaN. It is an
/// `index_t` that counts those axes' elements in row-major order, whatever the strides. An empty
/// axis throws `invalid_argument`. See `transform_reduce` for the rules.
template <class X, class Result, DEVSPAN_DETAIL_IF(is_operand<X>), DEVSPAN_DETAIL_YIELDS>
void argmin(const X& x, const along& axes, const Result& result,
            DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  detail::reduce_along<detail::place_recipe<X, detail::the_least>>(axes, result, stream, x);
}

/// `argmin` of every axis, into a `result` of rank 0.
template <class X, class Result, DEVSPAN_DETAIL_IF(are_operands<X, Result>), DEVSPAN_DETAIL_YIELDS>
void argmin(const X& x, const Result& result,
            DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  detail::reduce_all<detail::place_recipe<X, detail::the_least>>(result, stream, x);
}

/// `argmin` of every axis. It waits for the value, and so is refused during a graph capture.
template <class X, DEVSPAN_DETAIL_IF(is_operand<X>), DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] auto argmin(const X& x,
                          DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  return detail::reduce_and_wait<detail::place_recipe<X, detail::the_least>>(stream, x);
}
DEVSPAN_DETAIL_KEEP_ADDRESSABLE(argmin)

/// Where the greatest element over `axes` is: the first of equals, or the first NaN. It is an
/// `index_t` that counts those axes' elements in row-major order, whatever the strides. An empty
/// axis throws `invalid_argument`. See `transform_reduce` for the rules.
template <class X, class Result, DEVSPAN_DETAIL_IF(is_operand<X>), DEVSPAN_DETAIL_YIELDS>
void argmax(const X& x, const along& axes, const Result& result,
            DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  detail::reduce_along<detail::place_recipe<X, detail::the_greatest>>(axes, result, stream, x);
}

/// `argmax` of every axis, into a `result` of rank 0.
template <class X, class Result, DEVSPAN_DETAIL_IF(are_operands<X, Result>), DEVSPAN_DETAIL_YIELDS>
void argmax(const X& x, const Result& result,
            DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  detail::reduce_all<detail::place_recipe<X, detail::the_greatest>>(result, stream, x);
}

/// `argmax` of every axis. It waits for the value, and so is refused during a graph capture.
template <class X, DEVSPAN_DETAIL_IF(is_operand<X>), DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] auto argmax(const X& x,
                          DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  return detail::reduce_and_wait<detail::place_recipe<X, detail::the_greatest>>(stream, x);
}
DEVSPAN_DETAIL_KEEP_ADDRESSABLE(argmax)

DEVSPAN_DETAIL_END
