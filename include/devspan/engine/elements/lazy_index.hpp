// The element of an index operand, as the kernels hold it.
#pragma once

#include "devspan/engine/elements/bits.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// `origin + position * step`, not yet worked out. Along a thread's stretch only the position
/// changes, so `argmax` can track 32 bits where the value has 64.
struct lazy_index {
  uintptr origin;
  index_t step;
  u32 position;

  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t value() const noexcept {
    return static_cast<index_t>(origin + position * static_cast<uintptr>(step));
  }
};

/// An element as a user's function gets it.
template <class T>
DEVSPAN_DETAIL_INLINE decltype(auto) as_argument(T&& element) noexcept {
  if constexpr (is_one_of<T, lazy_index, lazy_index&, const lazy_index&>) {
    return element.value();
  } else {
    return static_cast<T&&>(element);
  }
}

}  // namespace detail
DEVSPAN_DETAIL_END
