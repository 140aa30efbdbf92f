// Where each thread of a stepping walker starts, and how it moves from one step to the next.
#pragma once

#include "devspan/engine/walkers/index_map.hpp"
#include "devspan/engine/walkers/stepping.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Follows the plan's first `K` operands. A share is what one thread does.
template <int K>
class share_map {
 public:
  struct share {
    addresses<K> first;
    int reach;  ///< indices of the axis from the first element to the end of the share
  };

  DEVSPAN_DETAIL_OUTLINED share_map(const plan& layout, const stepping& along) noexcept
      : extent_(static_cast<u32>(layout.extents[along.axis])),
        lanes_(static_cast<u32>(along.lanes)),
        reach_(static_cast<u32>(along.lanes * along.steps)),
        count_(static_cast<u32>(share_count(layout, along))),
        starts_(layout) {
    for (int axis = 0; axis < layout.rank; ++axis) {
      if (axis == along.axis) {
        starts_.add_axis(layout, axis, lanes_, 1, 1);
        starts_.add_axis(layout, axis, ceil_div(extent_, reach_), reach_, reach_);
      } else {
        starts_.add_axis(layout, axis, layout.extents[axis]);
      }
    }
    for (int k = 0; k < K; ++k) jumps_[k] = layout.operands[k].strides[along.axis] * along.lanes;
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 count() const noexcept { return count_; }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE share find(u32 number) const noexcept {
    const location<K> start = starts_.locate(number);
    const int left = static_cast<int>(extent_) - static_cast<int>(start.position);
    return {start.at, smaller(left, static_cast<int>(reach_))};
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE bool has_step(const share& mine, u32 step) const noexcept {
    return static_cast<int>(step * lanes_) < mine.reach;
  }

  /// What a step adds to operand `k`'s address.
  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t jump(int k) const noexcept { return jumps_[k]; }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE uintptr place(const share& mine, int k,
                                                    u32 step) const noexcept {
    return mine.first.of[k] + step * static_cast<uintptr>(jumps_[k]);
  }

  /// Drops a share's first steps.
  DEVSPAN_DETAIL_INLINE void advance(share& mine, u32 steps) const noexcept {
    DEVSPAN_DETAIL_UNROLL
    for (int k = 0; k < K; ++k) mine.first.of[k] = place(mine, k, steps);
    mine.reach -= static_cast<int>(steps * lanes_);
  }

 private:
  u32 extent_;
  u32 lanes_;
  u32 reach_;
  u32 count_;
  index_t jumps_[static_cast<std::size_t>(K)];
  index_map<K> starts_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
