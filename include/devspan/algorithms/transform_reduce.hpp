// `transform_reduce`, and the forms in which every reduction is called.
#pragma once

#include <optional>
#include <type_traits>

#include "devspan/core/yielding.hpp"
#include "devspan/engine/elements/side.hpp"
#include "devspan/engine/reduce/reduce.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <bool OnHost, class State, class Combine, class Map>
auto users_reducer(const State& identity, const Combine& combine, const Map& map) {
  require_state<State>();
  using side = side_for<OnHost>;
  return detail::make_reducer<State>(identity, giving_state<side, State, Combine>{combine},
                                     giving_state<side, State, Map>{map});
}

template <class... Inputs>
constexpr bool has_host_view(const operand_list<Inputs...>* /*list*/) noexcept {
  return any_on_host<Inputs...>;
}

// The forms without `along` are told apart by what follows the inputs.
template <class Inputs, class Next>
inline constexpr bool are_inputs_and_result = are_inputs<Inputs> && is_operand<Next>;
template <class Inputs, class Next>
inline constexpr bool are_inputs_and_identity = are_inputs<Inputs> && !is_operand<Next>;

}  // namespace detail

/// For each place along the other axes, combines `map(inputs...)` over `axes` into `result`.
///
/// `inputs` is one operand or a `std::tuple` of up to fifteen, as in `transform`. The type of
/// `identity` is the state: any trivially copyable type of at most 64 bytes, to which the results
/// of `map` and `combine` are cast. `combine` is associative and commutative, and both are called
/// as const. An empty axis gives the identity.
///
/// As in every reduction, `result` has any strides, and the inputs' shape with `axes` either left
/// out or kept with extent 1; else the call throws `shape_mismatch` or `rank_mismatch`. It may hold
/// the state as it is, and a number is rounded into it as by `convert`. A repeated or absent axis
/// throws `invalid_argument`, and a result that shares a byte with an input `overlap`. The same
/// views give the same bits on one GPU. The call does not block, and its stream is chosen as by
/// `transform`.
template <class Inputs, class Result, class State, class Combine, class Map,
          DEVSPAN_DETAIL_IF(are_inputs<Inputs>), DEVSPAN_DETAIL_YIELDS>
void transform_reduce(const Inputs& inputs, const along& axes, const Result& result,
                      const State& identity, Combine combine, Map map,
                      DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  const auto list = detail::list_of(inputs);
  detail::reduce_into(list, {axes, list.views[0].rank()}, result,
                      detail::users_reducer<detail::is_on_host<Result>>(identity, combine, map),
                      stream);
}

/// Reduces every axis into a `result` of rank 0.
template <class Inputs, class Result, class State, class Combine, class Map,
          DEVSPAN_DETAIL_IF(are_inputs_and_result<Inputs, Result>), DEVSPAN_DETAIL_YIELDS>
void transform_reduce(const Inputs& inputs, const Result& result, const State& identity,
                      Combine combine, Map map,
                      DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  detail::reduce_into(detail::list_of(inputs), detail::all_axes_into(result), result,
                      detail::users_reducer<detail::is_on_host<Result>>(identity, combine, map),
                      stream);
}

/// Reduces every axis, waits, and returns the state. It is refused during a graph capture.
template <class Inputs, class State, class Combine, class Map,
          DEVSPAN_DETAIL_IF(are_inputs_and_identity<Inputs, State>), DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] State transform_reduce(
    const Inputs& inputs, const State& identity, Combine combine, Map map,
    DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  const auto list = detail::list_of(inputs);
  constexpr bool on_host = detail::has_host_view(decltype(&list){});
  return detail::reduce_to_value<State>(
      list, detail::users_reducer<on_host>(identity, combine, map), stream);
}
DEVSPAN_DETAIL_KEEP_ADDRESSABLE(transform_reduce)

DEVSPAN_DETAIL_END
