// The order in which the CPU visits a plan: runs along one axis, in patches that fit its caches.
#pragma once

#include <cstring>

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
    if (layout.rank > 1 && layout.size() > runs_) cut_into_patches();
  }
  host_order(const host_order&) = delete;
  host_order& operator=(const host_order&) = delete;
  ~host_order() = default;

  /// Operand `k`'s stride along a run.
  [[nodiscard]] index_t step(int k) const noexcept {
    return k == staged_ ? stage_pitch : layout_->operands[k].strides[0];
  }

  /// Calls `visit` with the operands' addresses at the start of each run, and with its length. An
  /// input's address may be that of a copy.
  template <class Visit>
  void for_each_run(const Visit& visit) const {
    const plan& layout = *layout_;
    const index_t rows = layout.rank > 1 ? layout.extents[1] : 1;
    uintptr corner[max_operands];
    for (int k = 0; k < layout.operand_count; ++k) corner[k] = layout.operands[k].address;
    odometer slower(layout, 2, layout.rank);
    do {
      for (index_t top = 0; top < rows; top += runs_) {
        for (index_t left = 0; left < layout.extents[0]; left += run_) {
          visit_patch(visit, corner, left, top, smaller(rows - top, runs_));
        }
      }
    } while (slower.advance(corner));
  }

 private:
  static constexpr index_t short_row = 8;
  static constexpr index_t long_run = 512;
  static constexpr index_t transposed_run = 64;

  // Each element of a transposed input's run is in a cache line of its own, and lines that are a
  // power of two apart compete for a few places. So its part of a patch is first copied to a stage.
  static constexpr index_t stage_width = 256;
  static constexpr index_t stage_pitch = stage_width + 64;

  /// Puts a transposed operand's own axis second. Where rows are very short, the runs go down them.
  DEVSPAN_DETAIL_COMPACT void cut_into_patches() noexcept {
    const int across = layout_->transposed_axis();
    if (across == 0 && run_ >= short_row) return;
    reordered_ = *layout_;
    layout_ = &reordered_;
    if (across > 0) reordered_.swap_axes(1, across);
    const bool goes_down = run_ < short_row && reordered_.extents[1] > run_;
    if (goes_down) reordered_.swap_axes(0, 1);
    run_ = reordered_.extents[1] < short_row ? long_run : transposed_run;
    for (int k = 0; k < reordered_.operand_count && run_ == transposed_run && staged_ < 0; ++k) {
      const plan::operand& input = reordered_.operands[k];
      const bool is_dense_across =
          input.strides[1] == input.element_size && input.step(0) > stage_pitch;
      if (input.use != role::read || !is_dense_across || input.element_size > 64) continue;
      staged_ = k;
      runs_ = stage_width / input.element_size;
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
      at[k] =
          corner[k] + static_cast<uintptr>(left * layout.operands[k].strides[0] + top * down[k]);
    }
    alignas(64) unsigned char stage[transposed_run * stage_pitch];
    if (staged_ >= 0) {
      for (index_t i = 0; i < length; ++i) {
        const uintptr from =
            at[staged_] + static_cast<uintptr>(i * layout.operands[staged_].strides[0]);
        std::memcpy(stage + i * stage_pitch, reinterpret_cast<void*>(from),
                    magnitude(runs * down[staged_]));
      }
      at[staged_] = reinterpret_cast<uintptr>(stage);
    }
    for (index_t run = 0; run < runs; ++run) {
      visit(at, length);
      for (int k = 0; k < layout.operand_count; ++k) at[k] += static_cast<uintptr>(down[k]);
    }
  }

  const plan* layout_;
  index_t run_;         ///< the length of a patch's runs
  index_t runs_ = 128;  ///< in a patch
  int staged_ = -1;
  plan reordered_;  ///< set only if the axes had to move
};

}  // namespace detail
DEVSPAN_DETAIL_END
