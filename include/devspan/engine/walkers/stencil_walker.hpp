// Many inputs with the same strides, such as the shifted views of a stencil.
//
// The general walker keeps an address for each operand, and with nine inputs that is most of its
// work. Here a thread follows only the first input, from which the others lie at fixed distances.
// It steps from row to row, so a row that several inputs share comes from the L1 cache.
#pragma once

#include "devspan/engine/walkers/share_map.hpp"
#include "devspan/engine/walkers/walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Whether a call has the types for a stencil: three inputs or more, which are memory of one size.
template <class Inputs>
inline constexpr bool has_stencil_types = false;
template <class First, class... Others>
inline constexpr bool has_stencil_types<type_list<First, Others...>> =
    sizeof...(Others) >= 2 && !First::is_index && ((Others::memory_size == First::size) && ...);

/// Whether every input, from operand `first_input` on, has the same strides.
inline bool suits_stencil(const plan& layout, int first_input) noexcept {
  for (int k = first_input + 1; k < layout.operand_count; ++k) {
    if (!layout.move_alike(first_input, k)) return false;
  }
  return true;
}

template <class Outputs, class Inputs>
class stencil_walker;

template <class... Out, class... In>
class stencil_walker<type_list<Out...>, type_list<In...>>
    : public one_share_each<stencil_walker<type_list<Out...>, type_list<In...>>,
                            tuning::general_threads> {
  using types = operand_types<type_list<Out...>, type_list<In...>>;
  static constexpr int first_input = types::output_count;

 public:
  /// A thread may take any number of steps.
  DEVSPAN_DETAIL_PLANNING stencil_walker(const plan& layout, const stepping& along) noexcept
      : distances_{layout.operands[In::number].address - layout.operands[first_input].address...},
        map_(layout, along) {}

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 shares() const noexcept { return map_.count(); }

  template <class Action>
  DEVSPAN_DETAIL_INLINE void run_share(u32 number, Action& action) const {
    share mine = map_.find(number);
    take_steps<together>(action, mine);
    if constexpr (together > 1) take_steps<1>(action, mine);
  }

 private:
  using share = typename share_map<first_input + 1>::share;

  static constexpr std::size_t together = tuning::stencil_batch_steps(types::loaded_bytes);

  template <class Input, std::size_t Count>
  using elements = batch<typename Input::bits, Count>;

  /// Takes `Count` steps at a time, while that many are left.
  template <std::size_t Count, class Action>
  DEVSPAN_DETAIL_INLINE void take_steps(Action& action, share& mine) const {
    DEVSPAN_DETAIL_ROLLED
    while (map_.has_step(mine, Count - 1)) finish<Count>(action, mine, fetch<In, Count>(mine)...);
  }

  template <class Input, std::size_t Count>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE elements<Input, Count> fetch(
      const share& mine) const noexcept {
    const uintptr distance =
        Input::number == first_input ? 0 : distances_[Input::number - first_input];
    elements<Input, Count> result;
    DEVSPAN_DETAIL_UNROLL
    for (u32 step = 0; step < Count; ++step) {
      result.items[step] =
          load<typename Input::bits>(map_.place(mine, first_input, step) + distance);
    }
    return result;
  }

  template <std::size_t Count, class Action>
  DEVSPAN_DETAIL_INLINE void finish(Action& action, share& mine,
                                    const elements<In, Count>&... inputs) const {
    DEVSPAN_DETAIL_UNROLL
    for (u32 step = 0; step < Count; ++step) {
      const auto place_of = [&](auto output) { return mine.first.of[decltype(output)::number]; };
      types::finish(action, place_of, inputs.items[step]...);
      map_.advance(mine, 1);
    }
  }

  uintptr distances_[sizeof...(In)];  ///< from the first input, modulo 2^64
  share_map<first_input + 1> map_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
