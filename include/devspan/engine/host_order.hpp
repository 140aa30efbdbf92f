// The order in which the CPU visits a plan: runs along one axis, in patches that fit its caches.
#pragma once

#include "devspan/engine/plan.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Steps through the indices of some of a plan's axes, the first fastest.
class odometer {
 public:
  /// For the axes from `first` up to `end`.
  odometer(const plan& layout, int first, int end) noexcept
      : layout_(layout), first_(first), end_(end) {}

  /// Moves the operands' addresses to the next index. After the last, it moves them back to the
  /// first and returns false.
  bool advance(uintptr* at) noexcept {
    for (int axis = first_; axis < end_; ++axis) {
      const index_t move = index_[axis] + 1 < layout_.extents[axis] ? 1 : -index_[axis];
      index_[axis] += move;
      for (int k = 0; k < layout_.operand_count; ++k) {
        at[k] += static_cast<uintptr>(move * layout_.operands[k].strides[axis]);
      }
      if (move == 1) return true;
    }
    return false;
  }

 private:
  const plan& layout_;
  int first_;
  int end_;
  index_t index_[max_rank] = {};
};

class host_order {
 public:
  explicit host_order(const plan& layout) noexcept : layout_(&layout), run_(layout.extents[0]) {
    if (layout.rank > 1 && layout.size() > patch_runs) cut_into_patches();
  }
  host_order(const host_order&) = delete;
  host_order& operator=(const host_order&) = delete;
  ~host_order() = default;

  /// Operand `k`'s stride along a run.
  [[nodiscard]] index_t step(int k) const noexcept { return layout_->operands[k].strides[0]; }

  /// Calls `visit` with the operands' addresses at the start of each run, and with its length.
  template <class Visit>
  void for_each_run(const Visit& visit) const {
    const plan& layout = *layout_;
    const index_t rows = layout.rank > 1 ? layout.extents[1] : 1;
    uintptr corner[max_operands];
    for (int k = 0; k < layout.operand_count; ++k) corner[k] = layout.operands[k].address;
    odometer slower(layout, 2, layout.rank);
    do {
      for (index_t top = 0; top < rows; top += patch_runs) {
        for (index_t left = 0; left < layout.extents[0]; left += run_) {
          visit_patch(visit, corner, left, top, smaller(rows - top, patch_runs));
        }
      }
    } while (slower.advance(corner));
  }

 private:
  /// A patch is this many runs. Those of a transpose are short, since each of their elements takes
  /// a cache line of its own, and lines that are a power of two apart compete for a few places.
  static constexpr index_t patch_runs = 128;
  static constexpr index_t transposed_run = 32;
  static constexpr index_t short_row = 8;
  static constexpr index_t swapped_run = 512;

  /// Puts a transposed operand's own axis second. Where rows are very short, the runs go down them.
  DEVSPAN_DETAIL_COLD void cut_into_patches() noexcept {
    const int across = layout_->transposed_axis();
    if (across == 0 && run_ >= short_row) return;
    reordered_ = *layout_;
    layout_ = &reordered_;
    if (across > 0) reordered_.swap_axes(1, across);
    if (run_ < short_row && reordered_.extents[1] > run_) {
      reordered_.swap_axes(0, 1);
      run_ = swapped_run;
    } else {
      run_ = reordered_.extents[1] < short_row ? swapped_run : transposed_run;
    }
  }

  template <class Visit>
  void visit_patch(const Visit& visit, const uintptr* corner, index_t left, index_t top,
                   index_t runs) const {
    const plan& layout = *layout_;
    const index_t length = smaller(layout.extents[0] - left, run_);
    uintptr at[max_operands];
    index_t down[max_operands];
    for (int k = 0; k < layout.operand_count; ++k) {
      down[k] = layout.rank > 1 ? layout.operands[k].strides[1] : 0;
      at[k] = corner[k] + static_cast<uintptr>(left * step(k) + top * down[k]);
    }
    for (index_t run = 0; run < runs; ++run) {
      visit(at, length);
      for (int k = 0; k < layout.operand_count; ++k) at[k] += static_cast<uintptr>(down[k]);
    }
  }

  const plan* layout_;
  index_t run_;
  plan reordered_;  ///< set only if the axes had to move
};

}  // namespace detail
DEVSPAN_DETAIL_END
