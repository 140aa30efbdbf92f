// Which operands of a tile can share one copy in shared memory.
//
// An updated input uses its output's. And inputs that are shifted views of one array, such as a
// stencil's, or the channels of an interleaved image, are loaded once, as a box with a halo:
//
//   x[1:-1, :-2]   x[1:-1, 2:]   x[:-2, 1:-1]   x[2:, 1:-1]        the box
//     . . . .        . . . .       . # # .        . . . .         ? # # ?      ? is loaded with
//     # # . .        . . # #       . # # .        . . . .         # # # #      the rest, where it
//     # # . .        . . # #       . . . .        . # # .         # # # #      lies within the
//     . . . .        . . . .       . . . .        . # # .         ? # # ?      range of the views
#pragma once

#include "devspan/engine/plan.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

class shared_sources {
 public:
  DEVSPAN_DETAIL_PLANNING explicit shared_sources(const plan& layout) noexcept : layout_(layout) {
    for (int k = 0; k < layout.operand_count; ++k) {
      const auto [low, high] = layout.bounds(k);
      const bool is_input = layout.operands[k].use == role::read;
      members_[k] = {k, is_input, {}, {}, {}, low, high};
      for (int j = 0; j < k && owner(k) == k; ++j) {
        if (owner(j) == j && layout.move_alike(j, k)) join(j, k);
      }
    }
  }

  [[nodiscard]] const plan& layout() const noexcept { return layout_; }
  /// The first of the operands that share operand `k`'s box.
  [[nodiscard]] int owner(int k) const noexcept { return members_[k].owner; }
  /// Whether `k` is the one input through which its box is loaded.
  [[nodiscard]] bool is_loaded(int k) const noexcept { return members_[k].is_loaded; }
  /// The inputs that lie shifted in another's box.
  [[nodiscard]] int shifted_count() const noexcept { return shifted_count_; }

  /// How much longer the box is than the tile.
  [[nodiscard]] index_t halo(int k, int axis) const noexcept {
    return axis < shift_rank ? spread(k, axis) : 0;
  }
  [[nodiscard]] index_t widest_halo(int axis) const noexcept {
    return axis < shift_rank ? widest_halo_[axis] : 0;
  }
  /// The bytes of the box at each place: one element, or several interleaved ones.
  [[nodiscard]] index_t width(int k) const noexcept {
    return layout_.operands[k].element_size + spread(k, in_bytes);
  }

  /// Where operand `k` starts within its box, in indices and then in bytes.
  [[nodiscard]] index_t shift(int k, int axis) const noexcept {
    return axis < shift_rank ? from_corner(k, axis) : 0;
  }
  [[nodiscard]] index_t byte_shift(int k) const noexcept { return from_corner(k, in_bytes); }

  /// The address at which the box starts.
  [[nodiscard]] DEVSPAN_DETAIL_PLANNING uintptr corner(int k) const noexcept {
    index_t offset = byte_shift(k);
    for (int axis = 0; axis < layout_.rank; ++axis) {
      offset += shift(k, axis) * layout_.operands[k].strides[axis];
    }
    return layout_.operands[k].address - static_cast<uintptr>(offset);
  }

  /// The range of the bytes of all that share the box.
  [[nodiscard]] uintptr low(int k) const noexcept { return members_[owner(k)].low; }
  [[nodiscard]] uintptr high(int k) const noexcept { return members_[owner(k)].high; }

 private:
  /// Views may be shifted along this many of the fastest axes, by this many indices or bytes.
  static constexpr int shift_rank = 4;
  static constexpr index_t max_shift = 8;
  static constexpr index_t max_byte_shift = 32;
  /// The entry of a `shifts` that counts bytes.
  static constexpr int in_bytes = shift_rank;

  using shifts = index_t[shift_rank + 1];

  struct member {
    int owner;
    bool is_loaded;
    shifts own;    ///< from the owner
    shifts least;  ///< this and the rest are the box's, kept by its owner
    shifts most;
    uintptr low;
    uintptr high;
  };

  [[nodiscard]] index_t spread(int k, int at) const noexcept {
    return members_[owner(k)].most[at] - members_[owner(k)].least[at];
  }
  [[nodiscard]] index_t from_corner(int k, int at) const noexcept {
    return members_[k].own[at] - members_[owner(k)].least[at];
  }

  /// Lets `k` share the box of `j`, which has the same strides, if it can.
  DEVSPAN_DETAIL_PLANNING void join(int j, int k) noexcept {
    member& box = members_[j];
    member& joiner = members_[k];
    if (layout_.operands[k].use == role::updated && layout_.coincide(j, k)) {
      joiner.owner = j;
      joiner.is_loaded = true;
      for (int other = j + 1; other < k; ++other) joiner.is_loaded &= owner(other) != j;
    }
    if (!box.is_loaded || layout_.operands[k].use != role::read) return;
    shifts found{};
    if (joiner.low >= box.high || box.low >= joiner.high || !find_shift(j, k, found)) return;

    joiner.owner = j;
    joiner.is_loaded = false;
    box.low = smaller(box.low, joiner.low);
    box.high = larger(box.high, joiner.high);
    for (int at = 0; at <= in_bytes; ++at) {
      joiner.own[at] = found[at];
      box.least[at] = smaller(box.least[at], found[at]);
      box.most[at] = larger(box.most[at], found[at]);
      widest_halo_[at] = larger(widest_halo_[at], spread(j, at));
    }
    if (!layout_.coincide(j, k)) ++shifted_count_;
  }

  /// Writes the distance from `j` to `k` as small multiples of the strides, the longest first.
  bool find_shift(int j, int k, shifts& found) const noexcept {
    const plan::operand& operand = layout_.operands[k];
    auto distance = static_cast<index_t>(operand.address - layout_.operands[j].address);
    for (index_t longer = index_max;;) {
      int axis = -1;
      for (int other = 0; other < smaller(layout_.rank, shift_rank); ++other) {
        const index_t step = operand.step(other);
        if (step != 0 && step < longer && (axis < 0 || step > operand.step(axis))) axis = other;
      }
      if (axis < 0) break;
      longer = operand.step(axis);
      const index_t half = (longer - 1) / 2;
      found[axis] = (distance + (distance < 0 ? -half : half)) / operand.strides[axis];
      if (magnitude(found[axis]) > max_shift) return false;
      distance -= found[axis] * operand.strides[axis];
    }
    found[in_bytes] = distance;
    return magnitude(distance) <= max_byte_shift;
  }

  const plan& layout_;
  member members_[max_operands];
  shifts widest_halo_ = {};
  int shifted_count_ = 0;
};

}  // namespace detail
DEVSPAN_DETAIL_END
