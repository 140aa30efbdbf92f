// Checks a reduction's axes and its result, and plans the reduced axes apart from the kept ones.
#pragma once

#include "devspan/core/along.hpp"
#include "devspan/engine/operands.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Some of a shape's axes.
class axis_set {
 public:
  [[nodiscard]] static axis_set all() noexcept { return axis_set(~0U); }

  axis_set(const along& given, int rank) {
    for (const index_t each : given.axes()) {
      const unsigned bit = 1U << require_axis(each, rank);
      if ((bits_ & bit) != 0) {
        fail(errc::invalid_argument, "expected each axis once, got ", tuple_of{given.axes()},
             " for rank ", rank, "; leave out the repeated one");
      }
      bits_ |= bit;
    }
  }

  [[nodiscard]] bool has(int axis) const noexcept { return (bits_ >> axis & 1U) != 0; }

  /// `shape` with an extent of 1 on the axes that are in the set, or on those that are not.
  [[nodiscard]] any_dims collapsed(dims_ref shape, bool inside = true) const noexcept {
    any_dims result(access{}, shape);
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (has(axis) == inside) result[axis] = 1;
    }
    return result;
  }

  /// The number of elements that go into each result.
  [[nodiscard]] index_t size_in(dims_ref shape) const noexcept {
    return element_count(collapsed(shape, false));
  }

 private:
  explicit axis_set(unsigned bits) noexcept : bits_(bits) {}

  unsigned bits_ = 0;
};

/// An index operand that counts the elements of the reduced axes in row-major order.
inline any_view flat_index(dims_ref shape, axis_set axes) noexcept {
  any_dims strides(access{}, shape);
  row_major_strides(axes.collapsed(shape, false), strides.data());
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!axes.has(axis)) strides[axis] = 0;
  }
  return index_operand(shape, strides);
}

/// The result with the inputs' rank, having checked that it has either of its two shapes.
DEVSPAN_DETAIL_OUTLINED inline any_view with_kept_axes(const any_view& result, dims_ref shape,
                                                       axis_set axes) {
  const any_dims kept = axes.collapsed(shape);
  require_memory(result);
  if (result.shape() == dims_ref(kept)) return result;
  any_dims left_out;
  any_dims strides = kept;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const bool is_there = !axes.has(axis) && left_out.size() < result.rank();
    strides[axis] = is_there ? result.strides()[left_out.size()] : 0;
    if (!axes.has(axis)) left_out.push_back(shape[axis]);
  }
  if (result.shape() != dims_ref(left_out)) {
    const bool has_a_right_rank = result.rank() == kept.size() || result.rank() == left_out.size();
    fail(has_a_right_rank ? errc::shape_mismatch : errc::rank_mismatch, "result: expected shape ",
         tuple_of{left_out}, " or ", tuple_of{kept}, " for input of shape ", tuple_of{shape},
         ", got ", tuple_of{result.shape()}, "; leave the reduced axes out, or give them extent 1");
  }
  return {access{}, result.address(), result.dtype(), kept, strides, false, access::where(result)};
}

/// An element's address is its address in `kept` plus its offset in `reduced`.
struct reduction_plan {
  plan kept;     ///< the inputs, and then the result
  plan reduced;  ///< the inputs alone; its size may be 0

  /// `result` has the inputs' rank, and is not empty.
  DEVSPAN_DETAIL_OUTLINED reduction_plan(call_operands inputs, const any_view& result,
                                         axis_set axes) noexcept {
    const dims_ref shape = inputs.view(0).shape();
    reduced.set_shape(axes.collapsed(shape, false));
    kept.set_shape(result.shape());
    for (const call_operand& input : inputs) {
      reduced.add(input).address = 0;
      kept.add(input);
    }
    kept.add({&result, role::written});
    kept.normalize();
    if (reduced.size() > 0) reduced.normalize();
  }
};

/// Turns the axes so that a last operand that is an index only grows along them. A thread then
/// meets equal elements in the order that `argmax` must prefer.
inline void make_index_ascend(plan& reduced) noexcept {
  const plan::operand& last = reduced.operands[reduced.operand_count - 1];
  for (int axis = 0; axis < reduced.rank && !last.has_memory(); ++axis) {
    if (last.strides[axis] < 0) reduced.flip(axis);
  }
}

/// Whether the first input's neighbouring elements go to different results.
inline bool is_columnar(const plan& kept, const plan& reduced) noexcept {
  const index_t across = kept.size() > 1 ? kept.operands[0].step(0) : 0;
  const index_t within = reduced.size() > 1 ? reduced.operands[0].step(0) : 0;
  return across != 0 && (within == 0 || across < within);
}

/// The inputs over all the axes, the reduced ones first. The two have at most `max_rank` together.
DEVSPAN_DETAIL_OUTLINED inline plan joined(const plan& kept, const plan& reduced) noexcept {
  plan whole = reduced;
  make_index_ascend(whole);
  for (int k = 0; k < whole.operand_count; ++k) {
    whole.operands[k].address += kept.operands[k].address;
  }
  for (int axis = 0; axis < kept.rank && kept.size() > 1; ++axis, ++whole.rank) {
    whole.extents[whole.rank] = kept.extents[axis];
    for (int k = 0; k < whole.operand_count; ++k) {
      whole.operands[k].strides[whole.rank] = kept.operands[k].strides[axis];
    }
  }
  return whole;
}

}  // namespace detail
DEVSPAN_DETAIL_END
