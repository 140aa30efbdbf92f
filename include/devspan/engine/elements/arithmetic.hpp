// The types in which the algorithms compute, alike on the host and the device.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "devspan/core/dtype.hpp"
#include "devspan/core/number.hpp"
#include "devspan/engine/elements/bits.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class T>
using wide_type = decltype(devspan::widen(std::declval<T>()));

/// The type in which `T` computes. Unsigned arithmetic is what makes overflow wrap.
template <class T>
using compute_type =
    conditional<is_integer<T>, conditional<sizeof(T) <= 4, u32, uintptr>, wide_type<T>>;

/// What `sum` and `dot` return for elements of type `T`.
template <class T>
using sum_type =
    conditional<is_integral<T>,
                conditional<std::is_signed_v<T> || is_same<T, bool>, std::int64_t, std::uint64_t>,
                conditional<is_narrow_float<T>, float, T>>;

template <class T>
using in_doubles = conditional<is_complex<T>, complex_number<double>, double>;

/// Long sums are kept in doubles, or in integers that wrap.
template <class T>
using sum_state = conditional<is_integral<T>, uintptr, in_doubles<T>>;

template <class To, class From>
DEVSPAN_DETAIL_INLINE To compute_as(const From& value) noexcept {
  const auto wide = devspan::widen(value);
  if constexpr (is_complex_number<To>) {
    return {static_cast<decltype(To::re)>(wide.re), static_cast<decltype(To::re)>(wide.im)};
  } else {
    return static_cast<To>(wide);
  }
}

template <class T>
DEVSPAN_DETAIL_INLINE T element_from(compute_type<T> value) noexcept {
  if constexpr (is_integer<T>) {
    return static_cast<T>(value);
  } else {
    return devspan::round_to<T>(value);
  }
}

struct addition {
  template <class T>
  DEVSPAN_DETAIL_INLINE T operator()(const T& a, const T& b) const noexcept {
    return a + b;
  }
};

}  // namespace detail
DEVSPAN_DETAIL_END
