// The row that a `transform_rows` functor is given.
#pragma once

#include "devspan/engine/elements/order.hpp"
#include "devspan/engine/elements/side.hpp"
#include "devspan/engine/reduce/reducer.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Reduces one pack of each input, of `Length` elements.
template <int Length, class... In, class Reducer, class... Packs>
DEVSPAN_DETAIL_INLINE auto fold_packs(type_list<In...> /*inputs*/, const Reducer& how,
                                      [[maybe_unused]] const Packs&... packs) {
  auto stretch = how.map(detail::recast<typename In::value>(packs.get(0))...);
  DEVSPAN_DETAIL_UNROLL
  for (int i = 1; i < Length; ++i) {
    how.add(stretch, detail::recast<typename In::value>(packs.get(i))...);
  }
  return stretch;
}

template <class Walk, class Inputs>
class row_of;

// `Walk` visits the elements, on the CPU or with a group of threads.
/// What a `transform_rows` functor is given. Its type has no public name, so take it as a template
/// parameter. Each `function` below takes one element of every input, and is called as const.
template <class Walk, class... In>
class row_of<Walk, type_list<In...>> {
  using side = typename Walk::side;

  template <class Function>
  using value_from = std::decay_t<decltype(some<const Function>()(
      detail::as_argument(some<const typename In::value>())...))>;

 public:
  DEVSPAN_DETAIL_INLINE explicit row_of(Walk& walk) noexcept : walk_(walk) {}

  /// The number of elements.
  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t size() const noexcept { return walk_.size(); }
  /// The row's number, counted over the other axes in row-major order.
  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t index() const noexcept { return walk_.index(); }

  /// The sum of `function`'s values, in 64 bits for integers and else as `widen` gives them.
  template <class Function>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE auto sum(const Function& function) const {
    using value = value_from<Function>;
    using total = conditional<is_integral<value>, sum_type<value>, wide_type<value>>;
    return fold(total{}, addition{}, widened<total, Function>{function});
  }

  /// The greatest of `function`'s values, or NaN if there is one. An empty row gives the lowest
  /// value there is, such as minus infinity.
  template <class Function>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE auto(max)(const Function& function) const {
    return choose<the_greatest>(function);
  }

  /// The least of `function`'s values, or NaN if there is one. An empty row gives the highest value
  /// there is.
  template <class Function>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE auto(min)(const Function& function) const {
    return choose<the_least>(function);
  }

  /// Combines `function`'s values under the rules of `transform_reduce`.
  template <class State, class Combine, class Function>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE State reduce(const State& identity, const Combine& combine,
                                                   const Function& function) const {
    require_state<State>();
    return fold(identity, giving_state<side, State, const Combine&>{combine},
                giving_state<side, State, const Function&>{function});
  }

  /// Writes the row of each output, rounded as by `round_to`. For several outputs `function`
  /// returns what `auto [y, z] =` takes apart. It comes last, since the outputs may be inputs.
  DEVSPAN_DETAIL_EITHER_SIDE
  template <class Function>
  DEVSPAN_DETAIL_INLINE void write(const Function& function) const {
    using action =
        elementwise_action<side, const Function, typename Walk::outputs, narrowing::round>;
    walk_.write(action{function});
  }

 private:
  template <class Wide, class Function>
  struct widened {
    const Function& function;

    DEVSPAN_DETAIL_EITHER_SIDE
    template <class... Elements>
    DEVSPAN_DETAIL_INLINE Wide operator()(const Elements&... elements) const {
      return compute_as<Wide>(side::call(function, detail::as_argument(elements)...));
    }
  };

  DEVSPAN_DETAIL_EITHER_SIDE
  template <class State, class Combine, class Map>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE State fold(const State& identity, const Combine& combine,
                                                 const Map& map) const {
    return walk_.fold(reducer<State, State, Combine, Map, as_it_is>{identity, combine, map, {}});
  }

  template <class Order, class Function>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE auto choose(const Function& function) const {
    using value = wide_type<value_from<Function>>;
    static_assert(is_number<value> && !is_complex<value>,
                  "devspan: max and min need real numbers; use reduce");
    return fold(Order::template worst<value>(), Order{}, widened<value, Function>{function});
  }

  Walk& walk_;
};

/// Runs the functor on a row, and stores what it returns at `place_of(output)`, if `stores`.
DEVSPAN_DETAIL_EITHER_SIDE
template <class Inputs, class... PerRow, class Walk, class Functor, class PlaceOf>
DEVSPAN_DETAIL_INLINE void run_functor(type_list<PerRow...> /*outputs*/, Walk& walk,
                                       Functor& functor, [[maybe_unused]] const PlaceOf& place_of,
                                       [[maybe_unused]] bool stores) {
  using side = typename Walk::side;
  row_of<Walk, Inputs> row(walk);
  if constexpr (sizeof...(PerRow) == 0) {
    static_cast<void>(side::call(functor, row));
  } else {
    static_assert(!std::is_void_v<decltype(side::call(functor, row))>,
                  "devspan: the functor returns nothing for the per-row outputs");
    const results<PerRow...> made =
        side::template take_apart<narrowing::round, PerRow...>(side::call(functor, row));
    if (stores) (store(place_of(PerRow{}), entry<PerRow>(made)), ...);
  }
}

}  // namespace detail
DEVSPAN_DETAIL_END
