// Any layout and any element type, one element at a time.
//
// A thread decodes its place once, and then takes a few steps along one axis by additions alone.
#pragma once

#include "devspan/engine/walkers/share_map.hpp"
#include "devspan/engine/walkers/walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Outputs, class Inputs>
class general_walker;

template <class... Out, class... In>
class general_walker<type_list<Out...>, type_list<In...>>
    : public one_share_each<general_walker<type_list<Out...>, type_list<In...>>,
                            tuning::general_threads> {
  using types = operand_types<type_list<Out...>, type_list<In...>>;

 public:
  static constexpr std::size_t most_steps =
      tuning::general_steps(types::loaded_bytes, types::widest);

  general_walker(const plan& layout, const stepping& along) noexcept
      : prefetches_leader_(along.prefetches_leader), map_(layout, along) {}

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 shares() const noexcept { return map_.count(); }

  template <class Action>
  DEVSPAN_DETAIL_INLINE void run_share(u32 number, Action& action) const {
    const share mine = map_.find(number);
    finish(action, mine, fetch<In>(mine)...);
  }

 private:
  using share = typename share_map<types::count>::share;

  template <class Input>
  using elements = batch<typename Input::bits, most_steps>;

  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE elements<Input> fetch(const share& mine) const noexcept {
    elements<Input> result{};
    DEVSPAN_DETAIL_UNROLL
    for (u32 step = 0; step < most_steps; ++step) {
      if constexpr (Input::is_index) {
        result.items[step] = {mine.first.of[Input::number], map_.jump(Input::number), step};
      } else if (map_.has_step(mine, step)) {
        result.items[step] = load<typename Input::bits>(map_.place(mine, Input::number, step));
      }
    }
    return result;
  }

  template <class Action>
  DEVSPAN_DETAIL_INLINE void finish(Action& action, const share& mine,
                                    const elements<In>&... inputs) const {
    DEVSPAN_DETAIL_UNROLL
    for (u32 step = 0; step < most_steps; ++step) {
      if (!map_.has_step(mine, step)) return;
      const auto place_of = [&](auto output) {
        return map_.place(mine, decltype(output)::number, step);
      };
      if (prefetches_leader_) prefetch(map_.place(mine, 0, step));
      types::finish(action, place_of, inputs.items[step]...);
    }
  }

  bool prefetches_leader_;
  share_map<types::count> map_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
