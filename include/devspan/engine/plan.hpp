// The plan: operands of one shape, reduced to the fewest axes that visit the same elements.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>

#include "devspan/views/any_view.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The most operands of a call, and the most that it writes.
inline constexpr int max_operands = 16;
inline constexpr int max_outputs = 4;

/// What a call does with an operand.
enum class role : std::uint8_t {
  written,  ///< an output
  read,     ///< an input that shares no byte with an output
  updated,  ///< an input that is exactly one of the outputs
  index,    ///< an input with no memory, whose "address" at each place is its value
  summed,   ///< an output of `sum_over_rows`, which has only the rows' last axis
};

/// A view, and what a call does with it.
struct call_operand {
  const any_view* view;
  role use;
};

/// The outputs come first. Operand 0 is the leader: axis 0 is its fastest, and none of its strides
/// is negative.
struct plan {
  /// A call may add an index of its own to its operands.
  static constexpr int capacity = max_operands + 1;

  struct operand {
    uintptr address;
    index_t element_size;  ///< 1 for an index
    role use;
    index_t strides[max_rank];  ///< in bytes

    [[nodiscard]] bool has_memory() const noexcept { return use != role::index; }
    [[nodiscard]] index_t step(int axis) const noexcept {
      return static_cast<index_t>(magnitude(strides[axis]));
    }
  };

  int rank;  ///< at least 1
  int operand_count;
  index_t extents[max_rank];
  operand operands[capacity];

  /// Starts a plan that has no operands yet. It is whole once it has been normalised.
  void set_shape(dims_ref shape) noexcept {
    rank = shape.size();
    operand_count = 0;
    for (int axis = 0; axis < rank; ++axis) extents[axis] = shape[axis];
  }

  operand& add(const call_operand& given) noexcept {
    operand& added = operands[operand_count++];
    added.address = given.view->address();
    added.element_size = given.view->dtype().size_bytes();
    added.use = given.use;
    for (int axis = 0; axis < rank; ++axis) {
      added.strides[axis] = wrapping_product(given.view->strides()[axis], added.element_size);
    }
    return added;
  }

  [[nodiscard]] index_t size() const noexcept { return element_count({extents, rank}); }

  /// Whether operand `k` is one ascending block of memory, in the plan's order.
  [[nodiscard]] bool is_dense(int k) const noexcept {
    index_t expected = operands[k].element_size;
    for (int axis = 0; axis < rank; expected *= extents[axis++]) {
      if (extents[axis] > 1 && operands[k].strides[axis] != expected) return false;
    }
    return true;
  }

  /// The bits that are set in operand `k`'s address, or in a stride from `first_axis` on. A power
  /// of two divides this exactly if it divides every address that those axes lead to.
  [[nodiscard]] uintptr address_bits(int k, int first_axis) const noexcept {
    uintptr bits = operands[k].address;
    for (int axis = first_axis; axis < rank; ++axis) bits |= magnitude(operands[k].strides[axis]);
    return bits;
  }

  /// Whether every address and stride is a multiple of its element's size. The answer holds for
  /// sizes that are powers of two.
  [[nodiscard]] DEVSPAN_DETAIL_PLANNING bool is_aligned() const noexcept {
    for (int k = 0; k < operand_count; ++k) {
      if ((address_bits(k, 0) & magnitude(operands[k].element_size - 1)) != 0) return false;
    }
    return true;
  }

  /// Makes operand `k` the dense block at `address`.
  void make_dense(int k, uintptr address) noexcept {
    operands[k].address = address;
    index_t stride = operands[k].element_size;
    for (int axis = 0; axis < rank; stride *= extents[axis++]) operands[k].strides[axis] = stride;
  }

  /// Whether operands `j` and `k` name the same bytes at every index.
  [[nodiscard]] bool coincide(int j, int k) const noexcept {
    return operands[j].address == operands[k].address && move_alike(j, k);
  }

  /// Whether operands `j` and `k` are memory of one element size and the same strides.
  [[nodiscard]] bool move_alike(int j, int k) const noexcept {
    const operand& a = operands[j];
    const operand& b = operands[k];
    return a.has_memory() && b.has_memory() && a.element_size == b.element_size &&
           dims_ref(a.strides, rank) == dims_ref(b.strides, rank);
  }

  /// Operand `k` is transposed if the plan's order leaves its sectors after a few elements, and a
  /// slower axis comes back to them. Returns that axis, or else 0.
  [[nodiscard]] DEVSPAN_DETAIL_PLANNING int transposed_axis(int k) const noexcept {
    const operand& moving = operands[k];
    index_t span = moving.element_size;
    index_t covered = 1;
    int leaving = 0;
    for (; leaving < rank && moving.step(leaving) <= span; ++leaving) {
      span += (extents[leaving] - 1) * moving.step(leaving);
      covered *= extents[leaving];
    }
    if (!moving.has_memory() || covered >= 32 || (leaving > 0 && span >= 32)) return 0;
    int back = leaving;
    for (int axis = leaving + 1; axis < rank; ++axis) {
      if (moving.step(axis) != 0 && moving.step(axis) < moving.step(back)) back = axis;
    }
    return back == leaving ? 0 : back;
  }

  /// The bytes of operand `k` that lie side by side along the plan's fastest axes.
  [[nodiscard]] index_t solid_bytes(int k) const noexcept {
    index_t bytes = operands[k].element_size;
    for (int axis = 0; axis < rank && operands[k].step(axis) == bytes; ++axis)
      bytes *= extents[axis];
    return bytes;
  }

  /// The `transposed_axis` of the first operand that has one.
  [[nodiscard]] DEVSPAN_DETAIL_PLANNING int transposed_axis() const noexcept {
    for (int k = 1; k < operand_count; ++k) {
      if (const int axis = transposed_axis(k); axis > 0) return axis;
    }
    return 0;
  }

  /// Operand `k`'s lowest byte, and one past its highest.
  [[nodiscard]] std::pair<uintptr, uintptr> bounds(int k) const noexcept {
    const footprint bytes{operands[k].address, 1, {extents, rank}, {operands[k].strides, rank}};
    return {bytes.first_byte(), bytes.last_byte() + magnitude(operands[k].element_size)};
  }

  /// Keeps `count` indices of an axis, from `start` on.
  void restrict_axis(int axis, index_t start, index_t count) noexcept {
    for (int k = 0; k < operand_count; ++k) {
      operands[k].address += static_cast<uintptr>(start * operands[k].strides[axis]);
    }
    extents[axis] = count;
  }

  /// Drops axes of extent 1, flips those on which the leader runs backwards, sorts by the leader's
  /// strides, and merges the neighbours that are evenly spaced in every operand.
  DEVSPAN_DETAIL_OUTLINED void normalize() noexcept {
    int kept = 0;
    for (int axis = 0; axis < rank; ++axis) {
      if (extents[axis] == 1) continue;
      if (operands[0].strides[axis] < 0) flip(axis);
      if (axis != kept) move_axis(axis, kept);
      for (int at = kept++; at > 0 && is_faster(at, at - 1); --at) swap_axes(at, at - 1);
    }
    rank = 1;
    for (int axis = 1; axis < kept; ++axis) {
      if (continues(rank - 1, axis)) {
        extents[rank - 1] *= extents[axis];
      } else {
        move_axis(axis, rank++);
      }
    }
    if (kept > 0) return;
    extents[0] = 1;
    for (int k = 0; k < operand_count; ++k) operands[k].strides[0] = operands[k].element_size;
  }

  DEVSPAN_DETAIL_OUTLINED void swap_axes(int a, int b) noexcept {
    std::swap(extents[a], extents[b]);
    for (int k = 0; k < operand_count; ++k) {
      std::swap(operands[k].strides[a], operands[k].strides[b]);
    }
  }

  DEVSPAN_DETAIL_PLANNING void flip(int axis) noexcept {
    restrict_axis(axis, extents[axis] - 1, extents[axis]);
    for (int k = 0; k < operand_count; ++k) operands[k].strides[axis] *= -1;
  }

 private:
  DEVSPAN_DETAIL_OUTLINED void move_axis(int from, int to) noexcept {
    extents[to] = extents[from];
    for (int k = 0; k < operand_count; ++k) operands[k].strides[to] = operands[k].strides[from];
  }

  /// By the first operand that tells them apart. The subtraction wraps, so that an axis which an
  /// operand only repeats counts as its slowest.
  [[nodiscard]] bool is_faster(int a, int b) const noexcept {
    int k = 0;
    while (k + 1 < operand_count && operands[k].step(a) == operands[k].step(b)) ++k;
    return magnitude(operands[k].strides[a]) - 1 < magnitude(operands[k].strides[b]) - 1;
  }

  [[nodiscard]] bool continues(int inner, int outer) const noexcept {
    for (int k = 0; k < operand_count; ++k) {
      const index_t* strides = operands[k].strides;
      if (strides[outer] != wrapping_product(strides[inner], extents[inner])) return false;
    }
    return true;
  }
};

/// A borrowed list of a call's operands, outputs first.
class call_operands {
 public:
  call_operands(const call_operand* first, int count) noexcept : first_(first), count_(count) {}
  call_operands(std::initializer_list<call_operand> list) noexcept
      : call_operands(list.begin(), static_cast<int>(list.size())) {}

  [[nodiscard]] const any_view& view(int k) const noexcept { return *first_[k].view; }
  [[nodiscard]] const call_operand* begin() const noexcept { return first_; }
  [[nodiscard]] const call_operand* end() const noexcept { return first_ + count_; }

 private:
  const call_operand* first_;
  int count_;
};

/// The views have one shape, which is not empty.
DEVSPAN_DETAIL_OUTLINED inline plan make_plan(call_operands operands) noexcept {
  plan result;  // NOLINT(*-member-init): clearing it would add a tenth to a small call
  result.set_shape(operands.view(0).shape());
  for (const call_operand& operand : operands) result.add(operand);
  result.normalize();
  return result;
}

}  // namespace detail
DEVSPAN_DETAIL_END
