// Checks the operands of `transform_rows`, and plans the rows apart from what is in one.
#pragma once

#include "devspan/engine/operands.hpp"
#include "devspan/engine/reduce/reduction_plan.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The shape of the first operand that is not summed.
inline dims_ref shape_of_rows(call_operands elementwise) noexcept {
  const call_operand* first = elementwise.begin();
  while (first->use == role::summed) ++first;
  return first->view->shape();
}

/// The operands are the outputs, the inputs, the per-row outputs, and last the rows' own numbers.
struct rows_plan {
  plan rows;  ///< the first element of each row
  index_t length;
  int row_operands = 0;         ///< the outputs and the inputs
  index_t steps[max_operands];  ///< along a row, in bytes
  bool has_sums = false;

  /// There is at least one row. The kernels see a summed output as one dense row of terms, at
  /// address 0, which all rows share. `term_sizes` has the size of each one's terms.
  DEVSPAN_DETAIL_OUTLINED rows_plan(call_operands elementwise, call_operands per_row,
                                    const int* term_sizes = nullptr) noexcept {
    const dims_ref shape = shape_of_rows(elementwise);
    const dims_ref leading(shape.data(), shape.size() - 1);
    length = shape[leading.size()];
    rows.set_shape(leading);
    for (const call_operand& operand : elementwise) {
      const int k = row_operands++;
      if (operand.use == role::summed) {
        has_sums = true;
        steps[k] = term_sizes[k];
        rows.operands[rows.operand_count++] = {0, term_sizes[k], role::summed, {}};
      } else {
        const index_t stride = length > 1 ? operand.view->strides()[leading.size()] : 1;
        steps[k] = stride * rows.add(operand).element_size;
      }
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

/// A power of two divides this exactly if it divides the address of each of operand `k`'s rows.
inline uintptr row_start_bits(const plan& rows, int k) noexcept {
  return rows.size() > 1 ? rows.address_bits(k, 0) : rows.operands[k].address;
}

/// Checks the shape of an output that lacks some of the rows' axes.
inline void require_output_shape(const any_view& output, dims_ref expected, dims_ref rows,
                                 const char* name, const char* remedy) {
  require_memory(output);
  if (output.shape() == expected) return;
  fail(output.rank() == expected.size() ? errc::shape_mismatch : errc::rank_mismatch, named{name},
       "expected shape ", tuple_of{expected}, " for rows of shape ", tuple_of{rows}, ", got ",
       tuple_of{output.shape()}, "; ", remedy);
}

/// Checks that `output` shares no byte with any other of `operands`.
inline void require_apart(const call_operand& output, call_operands operands, const char* name) {
  for (const call_operand& other : operands) {
    if (&other == &output || other.use == role::index) continue;
    require_disjoint(*other.view, *output.view, name);
  }
}

/// Returns whether there is a row to run the functor on.
DEVSPAN_DETAIL_OUTLINED inline bool check_rows(call_operands elementwise, call_operands per_row) {
  call_operand list[max_operands] = {};
  int count = 0;
  for (const call_operand& each : elementwise) {
    if (each.use != role::summed) list[count++] = each;
  }
  const call_operands full(list, count);
  require_one_shape(full);
  const dims_ref shape = full.view(0).shape();
  if (shape.empty()) {
    fail(errc::rank_mismatch,
         "expected operands with an axis for the rows, got rank 0; use reshape({1})");
  }

  const dims_ref leading(shape.data(), shape.size() - 1);
  const dims_ref last(shape.data() + leading.size(), 1);
  for (const call_operand& each : elementwise) {
    if (each.use != role::summed) continue;
    require_output_shape(*each.view, last, shape, "sum_over_rows", "give it the last axis alone");
    require_apart(each, elementwise, "sum_over_rows");
  }
  for (const call_operand& each : per_row) {
    require_output_shape(*each.view, leading, shape, "per-row output", "leave out the last axis");
    require_apart(each, elementwise, "per-row output");
    require_apart(each, per_row, "per-row outputs");
  }

  if (full.view(0).empty()) return element_count(leading) > 0 && per_row.begin() != per_row.end();
  static_cast<void>(plan_call(full));
  return true;
}

}  // namespace detail
DEVSPAN_DETAIL_END
