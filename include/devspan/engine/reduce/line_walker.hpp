// Reads a reduction's inputs in any layout, one element at a time.
//
// A thread decodes its place once, and then follows a line along one reduced axis, for as many
// steps as its share has. It loads a batch of them at a time, and each batch is a stretch.
#pragma once

#include "devspan/engine/walkers/share_map.hpp"
#include "devspan/engine/walkers/walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Inputs>
class line_walker;

template <class... In>
class line_walker<type_list<In...>> {
  using types = operand_types<type_list<>, type_list<In...>>;

 public:
  static constexpr u32 batch_steps = tuning::line_steps(types::loaded_bytes);

  line_walker(const plan& layout, const stepping& along) noexcept : map_(layout, along) {}

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 shares() const noexcept { return map_.count(); }

  /// The caller ends the last stretch.
  template <class Action>
  DEVSPAN_DETAIL_INLINE void run_share(u32 number, Action& action) const {
    share mine = map_.find(number);
    DEVSPAN_DETAIL_ROLLED
    while (map_.has_step(mine, batch_steps - 1)) {
      feed<true>(action, mine, fetch<true, In>(mine)...);
      map_.advance(mine, batch_steps);
      if (!map_.has_step(mine, 0)) return;
      action.end_stretch();
    }
    feed<false>(action, mine, fetch<false, In>(mine)...);
  }

 private:
  using share = typename share_map<types::count>::share;

  /// An input's elements in one batch. They have the `get` of an `index_pack`.
  template <class Input>
  struct loaded : batch<typename Input::bits, batch_steps> {
    [[nodiscard]] DEVSPAN_DETAIL_INLINE auto get(int step) const noexcept {
      return detail::recast<typename Input::value>(this->items[step]);
    }
  };

  template <class Input>
  using elements = conditional<Input::is_index, index_pack, loaded<Input>>;

  /// A whole batch needs no tests. The one that is left at the end lacks at least its last step.
  template <bool IsWhole>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE bool has_step(const share& mine, u32 step) const noexcept {
    return IsWhole || (step + 1 < batch_steps && map_.has_step(mine, step));
  }

  template <bool IsWhole, class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE elements<Input> fetch(const share& mine) const noexcept {
    const index_t jump = map_.jump(Input::number);
    uintptr place = mine.first.of[Input::number];
    if constexpr (Input::is_index) {
      return {{place, jump, 0}};
    } else {
      loaded<Input> result{};
      DEVSPAN_DETAIL_UNROLL
      for (u32 step = 0; step < batch_steps; ++step, place = offset_by(place, jump)) {
        if (has_step<IsWhole>(mine, step)) result.items[step] = load<typename Input::bits>(place);
      }
      return result;
    }
  }

  template <bool IsWhole, class Action>
  DEVSPAN_DETAIL_INLINE void feed(Action& action, const share& mine,
                                  const elements<In>&... inputs) const {
    DEVSPAN_DETAIL_UNROLL
    for (u32 step = 0; step < batch_steps; ++step) {
      if (!has_step<IsWhole>(mine, step)) return;
      action(inputs.get(static_cast<int>(step))...);
    }
  }

  share_map<types::count> map_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
