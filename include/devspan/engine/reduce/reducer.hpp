// A reduction's arithmetic, as every kernel and the host's loop use it.
//
// Elements are combined in three stages, which keeps the error of a long sum as small as a pairwise
// sum's:
//
//   stretch   a few dozen elements, one after another along an axis, into a part
//   cascade   one thread's parts, as states, sixteen at a time
//   tree      the states of different threads and blocks, in pairs
//
// A part may be a cheaper type than a state, such as a float for a double.
#pragma once

#include <type_traits>

#include "devspan/core/number.hpp"
#include "devspan/engine/elements/operand_types.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

inline constexpr int max_state_bytes = 64;

template <class State>
DEVSPAN_DETAIL_INLINE constexpr void require_state() noexcept {
  static_assert(
      is_plain_data<State> && std::is_copy_assignable_v<State> && sizeof(State) <= max_state_bytes,
      "devspan: the identity's type must be trivially copyable, assignable, "
      "and at most 64 bytes");
}

/// `combine` takes two parts or two states, `map` gives a part, and `finish` takes a state.
template <class State, class Part, class Combine, class Map, class Finish>
struct reducer {
  using state = State;
  using part = Part;
  /// A state in memory that is aligned to 16 bytes.
  using stored = blob<sizeof(State), smaller<std::size_t>(alignof(State), 16)>;

  Part nothing;
  Combine combine;
  Map map;
  Finish finish;

  [[nodiscard]] DEVSPAN_DETAIL_INLINE State identity() const { return settled(nothing); }

  DEVSPAN_DETAIL_INLINE static State settled(const Part& stretch) {
    if constexpr (is_complex_number<Part>) {
      return {stretch.re, stretch.im};
    } else {
      return static_cast<State>(stretch);
    }
  }

  template <class... Elements>
  DEVSPAN_DETAIL_INLINE void add(Part& stretch, const Elements&... elements) const {
    stretch = combine(stretch, map(elements...));
  }

  template <class Address>
  DEVSPAN_DETAIL_INLINE static State load_state(Address place) noexcept {
    return detail::recast<State>(load<stored>(place));
  }
  template <class Address>
  DEVSPAN_DETAIL_INLINE static void store_state(Address place, const State& value) noexcept {
    store(place, detail::bytes_of<stored>(value));
  }

  /// Numbers are rounded as by `convert`.
  template <class Result>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE Result result(const State& total) const {
    const auto value = finish(total);
    if constexpr (is_number<Result> && is_number<remove_const<decltype(value)>>) {
      return devspan::round_to<Result>(value);
    } else {
      return static_cast<Result>(value);
    }
  }

  template <class Result>
  DEVSPAN_DETAIL_INLINE void store_result(uintptr place, const State& total) const {
    store(place, detail::bytes_of<bits_of<Result>>(result<Result>(total)));
  }
};

/// The `finish` of a reduction whose state is its result.
struct as_it_is {
  template <class State>
  DEVSPAN_DETAIL_INLINE State operator()(const State& total) const noexcept {
    return total;
  }
};

template <class State, class Part, class Combine, class Map, class Finish = as_it_is>
auto make_reducer(const Part& nothing, const Combine& combine, const Map& map,
                  const Finish& finish = {}) {
  return reducer<State, Part, Combine, Map, Finish>{nothing, combine, map, finish};
}

/// One thread's total. A launch leaves a thread at most a few hundred stretches, so two levels do.
template <class Reducer>
class cascade {
  using state = typename Reducer::state;

 public:
  DEVSPAN_DETAIL_INLINE explicit cascade(const Reducer& how)
      : recent_(how.identity()), older_(how.identity()) {}

  DEVSPAN_DETAIL_INLINE void add(const Reducer& how, const state& next) {
    recent_ = how.combine(recent_, next);
    if (++count_ % 16 != 0) return;
    older_ = how.combine(older_, recent_);
    recent_ = how.identity();
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE state total(const Reducer& how) const {
    return count_ < 16 ? recent_ : how.combine(older_, recent_);
  }

 private:
  state recent_;
  state older_;
  u32 count_ = 0;
};

/// The action that feeds a walker's elements to a cascade.
template <class Reducer>
struct accumulation {
  const Reducer& how;
  cascade<Reducer>& sums;
  typename Reducer::part stretch;

  template <class... Elements>
  DEVSPAN_DETAIL_INLINE results<> operator()(const Elements&... elements) {
    how.add(stretch, elements...);
    return {};
  }

  DEVSPAN_DETAIL_INLINE void end_stretch() {
    sums.add(how, how.settled(stretch));
    stretch = how.nothing;
  }
};

}  // namespace detail
DEVSPAN_DETAIL_END
