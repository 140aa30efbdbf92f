// The axes that a reduction runs along.
#pragma once

#include <type_traits>

#include "devspan/core/any_dims.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED

/// The axes to reduce, in any order: `along{0, 2}`, or `along{list}` for a container of integers.
/// A negative axis counts from the end, and `along{}` reduces none. The reduction checks them.
class along {
 public:
  /// No axis.
  along() = default;

  /// From integers of any types, or from one container of them.
  template <class... Axes,
            std::enable_if_t<std::is_constructible_v<any_dims, const Axes&...>, int> = 0>
  explicit along(const Axes&... axes) : axes_(axes...) {}

  /// The axes as they were given.
  [[nodiscard]] any_dims axes() const noexcept { return axes_; }

 private:
  any_dims axes_;
};

DEVSPAN_DETAIL_END_SHARED
