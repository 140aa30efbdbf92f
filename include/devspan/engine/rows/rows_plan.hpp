// Checks the operands of `transform_rows`, and plans the rows apart from what is in one.
#pragma once

#include "devspan/engine/operands.hpp"
#include "devspan/engine/reduce/reduction_plan.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The operands are the outputs, the inputs, the per-row outputs, and last the rows' own numbers.
struct rows_plan {
  plan rows;  ///< the first element of each row
  index_t length;
  index_t steps[max_operands];  ///< along a row, in bytes

  /// There is at least one row.
  DEVSPAN_DETAIL_OUTLINED rows_plan(call_operands elementwise, call_operands per_row) noexcept {
    const dims_ref shape = elementwise.view(0).shape();
    const dims_ref leading(shape.data(), shape.size() - 1);
    length = shape[leading.size()];
    rows.set_shape(leading);
    for (const call_operand& operand : elementwise) {
      const index_t size = rows.add(operand).element_size;
      const index_t stride = length > 1 ? operand.view->strides()[leading.size()] : 1;
      steps[rows.operand_count - 1] = stride * size;
    }
    for (const call_operand& operand : per_row) rows.add(operand);
    const any_view numbers = flat_index(leading, axis_set::all());
    rows.add({&numbers, role::index});
    rows.normalize();
  }

  /// The bytes of operand `k`, in these of its rows.
  [[nodiscard]] std::pair<uintptr, uintptr> bounds(const plan& some_rows, int k) const noexcept {
    const auto [low, high] = some_rows.bounds(k);
    const index_t reach = (length - 1) * steps[k];
    return {low + static_cast<uintptr>(smaller<index_t>(reach, 0)),
            high + static_cast<uintptr>(larger<index_t>(reach, 0))};
  }
};

/// Returns whether there is anything to do.
DEVSPAN_DETAIL_OUTLINED inline bool check_rows(call_operands elementwise, call_operands per_row) {
  require_one_shape(elementwise);
  const any_view& first = elementwise.view(0);
  if (first.rank() == 0) {
    fail(errc::rank_mismatch,
         "expected operands with an axis for the rows, got rank 0; use reshape({1})");
  }
  const dims_ref leading(first.shape().data(), first.rank() - 1);
  for (const call_operand& each : per_row) {
    const any_view& output = *each.view;
    require_memory(output);
    if (output.shape() != leading) {
      fail(output.rank() == leading.size() ? errc::shape_mismatch : errc::rank_mismatch,
           "per-row output: expected shape ", tuple_of{leading}, " for rows of shape ",
           tuple_of{first.shape()}, ", got ", tuple_of{output.shape()},
           "; leave out the last axis");
    }
    for (const auto& [view, use] : elementwise) {
      if (use != role::index) require_disjoint(*view, output, "per-row output");
    }
    for (const call_operand* other = per_row.begin(); other != &each; ++other) {
      require_disjoint(*other->view, output, "per-row outputs");
    }
  }
  if (!first.empty()) static_cast<void>(plan_call(elementwise));
  return !first.empty() || (element_count(leading) > 0 && per_row.begin() != per_row.end());
}

}  // namespace detail
DEVSPAN_DETAIL_END
