// What a reduction's kernel is told about its launch.
#pragma once

#include "devspan/engine/policy.hpp"
#include "devspan/engine/reduce/seating.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The most elements to a result that the short kernel takes. They are all one stretch.
inline constexpr int max_short_length = 64;

struct reduction_job {
  const plan& layout;  ///< the inputs, with the reduced axes first
  const plan& kept;
  int reduced_rank;
  bool is_columnar;
  index_t state_bytes;
  const destination& target;
  const policy& rules;

  /// The elements to a result.
  [[nodiscard]] index_t length() const noexcept {
    return element_count({layout.extents, reduced_rank});
  }
  [[nodiscard]] bool is_short() const noexcept { return length() <= max_short_length; }
  [[nodiscard]] bool is_large() const noexcept {
    return layout.size() * layout.operands[0].element_size >= rules.reduce_large_bytes;
  }
  /// Whether instructions bound the work before memory does, as they do for `argmax` and for bytes.
  [[nodiscard]] bool has_costly_elements() const noexcept {
    return state_bytes > 8 || layout.operands[0].element_size == 1;
  }
  /// For columns, whether another input's elements lie far apart from one result to the next.
  [[nodiscard]] bool inputs_disagree() const noexcept {
    for (int k = 1; k < layout.operand_count; ++k) {
      const plan::operand& input = kept.operands[k];
      if (input.has_memory() && input.step(0) >= sector_bytes) return true;
    }
    return false;
  }

  [[nodiscard]] index_t resident_tiles() const noexcept {
    return rules.reduce_resident_tiles + (layout.operands[0].element_size <= 2 ? 1 : 0);
  }
  [[nodiscard]] index_t most_splits() const noexcept {
    return larger<index_t>(rules.reduce_max_partials / target.count(), 1);
  }
};

}  // namespace detail
DEVSPAN_DETAIL_END
