// Any layout and any element type, one element at a time.
//
// A thread decodes its place once, and then takes a few steps along one axis by additions alone.
#pragma once

#include "devspan/engine/walkers/stepping.hpp"
#include "devspan/engine/walkers/walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Outputs, class Inputs>
class general_walker;

template <class... Out, class... In>
class general_walker<type_list<Out...>, type_list<In...>> {
  using types = operand_types<type_list<Out...>, type_list<In...>>;

 public:
  static constexpr int threads = tuning::general_threads;
  static constexpr std::size_t most_steps =
      tuning::general_steps(types::loaded_bytes, types::widest);

  DEVSPAN_DETAIL_OUTLINED general_walker(const plan& layout, const stepping& along) noexcept
      : extent_(static_cast<u32>(layout.extents[along.axis])),
        lanes_(static_cast<u32>(along.lanes)),
        reach_(static_cast<u32>(along.lanes * along.steps)),
        starts_(layout) {
    const index_t groups = ceil_div(extent_, reach_);
    for (int axis = 0; axis < layout.rank; ++axis) {
      if (axis == along.axis) {
        starts_.add_axis(layout, axis, lanes_, 1, 1);
        starts_.add_axis(layout, axis, groups, reach_, reach_);
      } else {
        starts_.add_axis(layout, axis, layout.extents[axis]);
      }
    }
    shares_ = static_cast<u32>(layout.size() / extent_ * groups * lanes_);
    for (int k = 0; k < types::count; ++k) {
      jumps_[k] = layout.operands[k].strides[along.axis] * along.lanes;
    }
  }

  /// A share is what one thread does.
  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 shares() const noexcept { return shares_; }
  [[nodiscard]] u32 blocks() const noexcept { return ceil_div<u32>(shares_, threads); }
  [[nodiscard]] static constexpr int shared_bytes() noexcept { return 0; }

  template <class Team, class Action>
  DEVSPAN_DETAIL_INLINE void run(u32 block, const Team& team, Action& action) const {
    detail::run_a_share_each(*this, block, team, action);
  }

  template <class Action>
  DEVSPAN_DETAIL_INLINE void run_share(u32 number, Action& action) const {
    const location<types::count> start = starts_.locate(number);
    const int left = static_cast<int>(extent_) - static_cast<int>(start.position);
    const share mine{start.at, smaller(left, static_cast<int>(reach_))};
    finish(action, mine, fetch<In>(mine)...);
  }

 private:
  struct share {
    addresses<types::count> first;
    int reach;  ///< indices of the axis from the first element to the end of the share
  };

  [[nodiscard]] DEVSPAN_DETAIL_INLINE bool has_step(const share& mine, u32 step) const noexcept {
    return static_cast<int>(step * lanes_) < mine.reach;
  }

  template <class Operand>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE uintptr place(const share& mine, u32 step) const noexcept {
    return mine.first.of[Operand::number] + step * static_cast<uintptr>(jumps_[Operand::number]);
  }

  template <class Input>
  using elements = batch<typename Input::bits, most_steps>;

  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE elements<Input> fetch(const share& mine) const noexcept {
    elements<Input> result{};
    DEVSPAN_DETAIL_UNROLL
    for (u32 step = 0; step < most_steps; ++step) {
      if constexpr (Input::is_index) {
        result.items[step] = {mine.first.of[Input::number], jumps_[Input::number], step};
      } else if (has_step(mine, step)) {
        result.items[step] = load<typename Input::bits>(place<Input>(mine, step));
      }
    }
    return result;
  }

  template <class Action>
  DEVSPAN_DETAIL_INLINE void finish(Action& action, const share& mine,
                                    const elements<In>&... inputs) const {
    DEVSPAN_DETAIL_UNROLL
    for (u32 step = 0; step < most_steps; ++step) {
      if (!has_step(mine, step)) return;
      const auto place_of = [&](auto output) { return place<decltype(output)>(mine, step); };
      types::finish(action, place_of, inputs.items[step]...);
    }
  }

  u32 extent_;
  u32 lanes_;
  u32 reach_;
  u32 shares_;
  index_t jumps_[static_cast<std::size_t>(types::count)];
  index_map<types::count> starts_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
