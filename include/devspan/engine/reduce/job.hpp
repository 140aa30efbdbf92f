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

  [[nodiscard]] index_t resident_tiles() const noexcept {
    return rules.reduce_resident_tiles + (layout.operands[0].element_size <= 2 ? 1 : 0);
  }
  [[nodiscard]] index_t most_splits() const noexcept {
    return larger<index_t>(rules.reduce_max_partials / target.count(), 1);
  }
};

}  // namespace detail
DEVSPAN_DETAIL_END
