// `convert`: a copy into another element type.
#pragma once

#include <optional>

#include "devspan/algorithms/transform.hpp"
#include "devspan/core/number.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class To>
struct conversion {
  template <class From>
  DEVSPAN_DETAIL_INLINE To operator()(const From& value) const noexcept {
    if constexpr (is_same<From, To>) {
      return value;
    } else {
      return devspan::round_to<To>(value);
    }
  }
};

}  // namespace detail

/// `y = x`, in `y`'s element type. Values are rounded once, to nearest with ties to even. Into
/// integers and fp8 they saturate; into integers NaN becomes 0; into bool, non-zero is true.
/// Complex to real does not compile. The other rules are those of `transform`.
template <class X, class Y>
void convert(const X& x, const Y& y, std::optional<stream_ref> stream = {}) {
  detail::require_operand<X>();
  devspan::transform(x, y, detail::conversion<detail::value_of<Y>>{}, stream);
}

DEVSPAN_DETAIL_END
