// The layout plan: operands of one shape, reduced to the fewest axes that visit the same elements.
#pragma once

#include <initializer_list>
#include <utility>

#include "devspan/views/any_view.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The output and up to seven inputs.
inline constexpr int max_operands = 8;

/// The first operand leads: axis 0 is its fastest, and none of its strides is negative.
struct plan {
  struct operand {
    uintptr address;
    index_t element_size;
    index_t strides[max_rank];  ///< in bytes
  };

  int rank;  ///< at least 1
  int operand_count;
  index_t extents[max_rank];
  operand operands[max_operands];

  [[nodiscard]] index_t size() const noexcept { return element_count({extents, rank}); }

  /// Whether operand `k` is one ascending block of memory, in the plan's order.
  [[nodiscard]] bool is_dense(int k) const noexcept {
    index_t expected = operands[k].element_size;
    for (int axis = 0; axis < rank; expected *= extents[axis++]) {
      if (extents[axis] > 1 && operands[k].strides[axis] != expected) return false;
    }
    return true;
  }

  /// Whether every address and stride is a multiple of its element's size. The answer holds for
  /// sizes that are powers of two.
  [[nodiscard]] DEVSPAN_DETAIL_COLD bool is_aligned() const noexcept {
    for (int k = 0; k < operand_count; ++k) {
      uintptr bits = operands[k].address;
      for (int axis = 0; axis < rank; ++axis) bits |= magnitude(operands[k].strides[axis]);
      if ((bits & magnitude(operands[k].element_size - 1)) != 0) return false;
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
    const operand& a = operands[j];
    const operand& b = operands[k];
    return a.address == b.address && a.element_size == b.element_size &&
           dims_ref(a.strides, rank) == dims_ref(b.strides, rank);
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

 private:
  DEVSPAN_DETAIL_COLD void flip(int axis) noexcept {
    restrict_axis(axis, extents[axis] - 1, extents[axis]);
    for (int k = 0; k < operand_count; ++k) operands[k].strides[axis] *= -1;
  }

  DEVSPAN_DETAIL_OUTLINED void move_axis(int from, int to) noexcept {
    extents[to] = extents[from];
    for (int k = 0; k < operand_count; ++k) operands[k].strides[to] = operands[k].strides[from];
  }

  DEVSPAN_DETAIL_OUTLINED void swap_axes(int a, int b) noexcept {
    std::swap(extents[a], extents[b]);
    for (int k = 0; k < operand_count; ++k)
      std::swap(operands[k].strides[a], operands[k].strides[b]);
  }

  /// The subtraction wraps, so that an axis which the leader only repeats counts as its slowest.
  [[nodiscard]] bool is_faster(int a, int b) const noexcept {
    return magnitude(operands[0].strides[a]) - 1 < magnitude(operands[0].strides[b]) - 1;
  }

  [[nodiscard]] bool continues(int inner, int outer) const noexcept {
    for (int k = 0; k < operand_count; ++k) {
      const index_t* strides = operands[k].strides;
      if (strides[outer] != wrapping_product(strides[inner], extents[inner])) return false;
    }
    return true;
  }
};

/// The views of one call, leader first.
using view_list = std::initializer_list<const any_view*>;

/// The views have one shape, which is not empty.
inline plan make_plan(view_list views) noexcept {
  const dims_ref shape = (*views.begin())->shape();
  plan result;  // NOLINT(*-member-init): clearing it would add a tenth to a small call
  result.rank = shape.size();
  result.operand_count = 0;
  for (int axis = 0; axis < shape.size(); ++axis) result.extents[axis] = shape[axis];
  for (const any_view* view : views) {
    plan::operand& operand = result.operands[result.operand_count++];
    operand.address = view->address();
    operand.element_size = view->dtype().size_bytes();
    for (int axis = 0; axis < shape.size(); ++axis) {
      operand.strides[axis] = wrapping_product(view->strides()[axis], operand.element_size);
    }
  }
  result.normalize();
  return result;
}

/// Which axis `for_each_piece` cuts: the longest spoils no operand's locality, and the slowest
/// keeps a dense leader dense.
enum class cut_along : bool { longest, slowest };

/// Any callable that takes a plan.
struct piece_visitor {
  const void* self;
  void (*call)(const void* self, const plan& piece);
};

// NOLINTNEXTLINE(misc-no-recursion): one level for each axis
DEVSPAN_DETAIL_COLD inline void cut_up(const plan& whole, index_t limit, cut_along rule,
                                       piece_visitor visit) {
  const index_t size = whole.size();
  if (size <= limit) return visit.call(visit.self, whole);
  int axis = whole.rank - 1;
  for (int other = 0; rule == cut_along::longest && other < whole.rank; ++other) {
    if (whole.extents[other] > whole.extents[axis]) axis = other;
  }
  const index_t extent = whole.extents[axis];
  index_t step = larger<index_t>(limit / (size / extent), 1);
  if (step > 128) step -= step % 128;  // keeps the operands' alignment
  for (index_t start = 0; start < extent; start += step) {
    plan piece = whole;
    piece.restrict_axis(axis, start, smaller(step, extent - start));
    piece.normalize();
    cut_up(piece, limit, rule, visit);
  }
}

/// Calls `visit` with plans of at most `limit` elements that together cover `whole`.
template <class Visit>
void for_each_piece(const plan& whole, index_t limit, cut_along rule, const Visit& visit) {
  if (whole.size() <= limit) return visit(whole);
  cut_up(whole, limit, rule, {&visit, [](const void* self, const plan& piece) {
                                (*static_cast<const Visit*>(self))(piece);
                              }});
}

}  // namespace detail
DEVSPAN_DETAIL_END
