// A call's element types, numbered as in its plan, and what follows from them at compile time.
#pragma once

#include <initializer_list>
#include <utility>

#include "devspan/engine/elements/lazy_index.hpp"
#include "devspan/engine/elements/pack.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class... T>
struct type_list {};

/// Operand `Number` of a plan, whose elements are `T`s.
template <int Number, class T>
struct numbered {
  using value = T;
  static constexpr int number = Number;
  static constexpr bool is_index = is_same<T, lazy_index>;
  using bits = conditional<is_index, lazy_index, bits_of<T>>;
  static constexpr int size = is_index ? 1 : size_of<T>;  ///< as in the plan
  static constexpr int memory_size = is_index ? 0 : size;
  static constexpr int output = -1;  ///< the output that an input is known to be
};

/// An input that is known to be output `Output`.
template <int Number, class T, int Output>
struct old_value : numbered<Number, T> {
  static constexpr int output = Output;
};

template <int First, class... T, int... I>
type_list<numbered<First + I, T>...> number_each(std::integer_sequence<int, I...>);

/// A `type_list` of operands that are numbered from `First`.
template <int First, class... T>
using numbered_from =
    decltype(number_each<First, T...>(std::make_integer_sequence<int, int{sizeof...(T)}>{}));

template <class Operand, class Value>
struct tagged {
  Value value;
};

/// One value for each of several operands: a tuple that device code can use.
template <class... Tagged>
struct bundle : Tagged... {};  // NOLINT(misc-multiple-inheritance): as tuples are made

/// The value for `Operand` in a bundle.
template <class Operand, class Value>
DEVSPAN_DETAIL_INLINE Value& entry(tagged<Operand, Value>& all) noexcept {
  return all.value;
}
template <class Operand, class Value>
DEVSPAN_DETAIL_INLINE const Value& entry(const tagged<Operand, Value>& all) noexcept {
  return all.value;
}

/// The bits of one element for each output.
template <class... Out>
using results = bundle<tagged<Out, typename Out::bits>...>;

/// Values that a thread holds side by side, so that their loads overlap.
template <class T, std::size_t Count>
struct batch {
  T items[Count];
};

/// An input's element at `place`.
template <class In, class Place>
DEVSPAN_DETAIL_INLINE typename In::bits fetch_element(Place place) noexcept {
  if constexpr (In::is_index) {
    return {place, 0, 0};
  } else {
    return load<typename In::bits>(place);
  }
}

/// Neighbouring elements of an index operand, with the members of a `pack` that an input needs.
struct index_pack {
  lazy_index first;

  [[nodiscard]] DEVSPAN_DETAIL_INLINE lazy_index get(int i) const noexcept {
    return {first.origin, first.step, first.position + static_cast<u32>(i)};
  }
};

template <class Outputs, class Inputs>
struct operand_types;

template <class... Out, class... In>
struct operand_types<type_list<Out...>, type_list<In...>> {
  static constexpr int output_count = static_cast<int>(sizeof...(Out));
  static constexpr int count = output_count + static_cast<int>(sizeof...(In));
  static constexpr int loaded_bytes = (0 + ... + In::memory_size);  ///< for each element
  static constexpr int leader_size = *std::initializer_list<int>{Out::size..., In::size...}.begin();
  static constexpr int widest = [] {
    int size = 1;
    for (const int other : {1, Out::size..., In::size...}) size = larger(size, other);
    return size;
  }();

  /// Whether elements can travel in packs of at most 16 bytes.
  static constexpr bool is_packable =
      ((16 % Out::size == 0) && ...) && ((16 % In::size == 0) && ...);
  static constexpr int pack_length = is_packable ? 16 / widest : 1;

  /// Whether elements can pass through shared memory, which is aligned to 16 bytes.
  static constexpr bool is_stageable = ((alignof(typename Out::bits) <= 16) && ...) &&
                                       ((alignof(typename In::bits) <= 16) && ...) && widest <= 64;

  /// The packs, up to four, that a thread needs to have `bytes` of loads in flight.
  static constexpr std::size_t packs_for(int bytes) noexcept {
    const int each = larger(pack_length * loaded_bytes, 1);
    return static_cast<std::size_t>(larger(1, smaller(4, bytes / each)));
  }

  template <class Operand>
  using pack_of = conditional<Operand::is_index, index_pack, pack<Operand::size, pack_length>>;

  /// Runs the action on one element of each input, and stores the results at `place_of(operand)`.
  template <class Action, class PlaceOf, class... Bits>
  DEVSPAN_DETAIL_INLINE static void finish(Action& action, [[maybe_unused]] const PlaceOf& place_of,
                                           const Bits&... inputs) {
    [[maybe_unused]] const results<Out...> made =
        action(detail::recast<typename In::value>(inputs)...);
    (store(place_of(Out{}), entry<Out>(made)), ...);
  }

  /// Runs the action on a whole pack of each input, and gives a pack for each output.
  template <class Action>
  DEVSPAN_DETAIL_INLINE static auto compute_packs(Action& action, const pack_of<In>&... inputs) {
    bundle<tagged<Out, pack_of<Out>>...> packs;
    DEVSPAN_DETAIL_UNROLL
    for (int i = 0; i < pack_length; ++i) {
      [[maybe_unused]] const results<Out...> made =
          action(detail::recast<typename In::value>(inputs.get(i))...);
      (entry<Out>(packs).set(i, recast<typename pack_of<Out>::element>(entry<Out>(made))), ...);
    }
    return packs;
  }

  template <class Action, class PlaceOf>
  DEVSPAN_DETAIL_INLINE static void finish_pack(Action& action,
                                                [[maybe_unused]] const PlaceOf& place_of,
                                                const pack_of<In>&... inputs) {
    [[maybe_unused]] const auto packs = compute_packs(action, inputs...);
    (entry<Out>(packs).store_to(place_of(Out{})), ...);
  }

  /// One element, from memory to memory.
  template <class Action, class PlaceOf>
  DEVSPAN_DETAIL_INLINE static void run_at(Action& action, const PlaceOf& place_of) {
    finish(action, place_of, fetch_element<In>(place_of(In{}))...);
  }
};

}  // namespace detail
DEVSPAN_DETAIL_END
