// The arithmetic of the element types, alike on the host and the device.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "devspan/algorithms/bits.hpp"
#include "devspan/core/dtype.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class T>
inline constexpr bool is_narrow_float =
    is_one_of<T, __half, __nv_bfloat16, __nv_fp8_e4m3, __nv_fp8_e5m2>;
template <class T>
inline constexpr bool is_real_float = is_one_of<T, float, double> || is_narrow_float<T>;
template <class T>
inline constexpr bool is_number = std::is_integral_v<T> || is_real_float<T> || is_complex<T>;

/// Every complex type computes as this one, so they all give the same bits.
template <class Real>
struct complex_number {
  Real re;
  Real im;

  DEVSPAN_DETAIL_INLINE friend complex_number operator+(complex_number a, complex_number b) {
    return {a.re + b.re, a.im + b.im};
  }
  DEVSPAN_DETAIL_INLINE friend complex_number operator*(complex_number a, complex_number b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  DEVSPAN_DETAIL_INLINE friend complex_number operator*(Real a, complex_number b) {
    return {a * b.re, a * b.im};
  }
};

/// `value`, exactly, in a type that has operators. The intrinsics work even where a build, such as
/// PyTorch's, turns the 16-bit types' conversions off.
template <class T>
DEVSPAN_DETAIL_INLINE auto widen(const T& value) noexcept {
  if constexpr (is_same<T, __half>) {
    return __half2float(value);
  } else if constexpr (is_same<T, __nv_bfloat16>) {
    return __bfloat162float(value);
  } else if constexpr (is_narrow_float<T>) {
    return static_cast<float>(value);
  } else if constexpr (is_complex<T>) {
    return recast<complex_number<part_of<T>>>(value);
  } else {
    return value;
  }
}

template <class T>
using wide_type = decltype(widen(std::declval<T>()));

template <class T>
inline constexpr T lowest_of = std::numeric_limits<T>::lowest();
template <class T>
inline constexpr T highest_of = std::numeric_limits<T>::max();

template <class To, class From>
DEVSPAN_DETAIL_INLINE To saturate(From value) noexcept {
  if constexpr (std::is_floating_point_v<From>) {
    // The highest value may round up as a `From`, which is why reaching it counts as passing it.
    const From rounded = std::rint(value);
    if (rounded >= static_cast<From>(highest_of<To>)) return highest_of<To>;
    if (rounded > static_cast<From>(lowest_of<To>)) return static_cast<To>(rounded);
    return rounded <= 0 ? lowest_of<To> : To{0};  // NaN fails every comparison
  } else {
    if constexpr (std::is_signed_v<From>) {
      if (value < 0) return static_cast<To>(larger<index_t>(value, lowest_of<To>));
    }
    return static_cast<To>(smaller<uintptr>(static_cast<uintptr>(value), highest_of<To>));
  }
}

/// An integer as a floating-point value that rounds to a narrow float just as the integer would:
/// bits that do not fit are folded into the lowest one that does.
template <class Integer>
DEVSPAN_DETAIL_INLINE auto for_rounding(Integer value) noexcept {
  if constexpr (sizeof(Integer) <= 2) {
    return static_cast<float>(value);
  } else if constexpr (sizeof(Integer) <= 4) {
    return static_cast<double>(value);
  } else {
    const bool is_negative = std::is_signed_v<Integer> && static_cast<index_t>(value) < 0;
    uintptr size =
        is_negative ? magnitude(static_cast<index_t>(value)) : static_cast<uintptr>(value);
    if (size >> 53 != 0 && size % 2048 != 0) size = (size - size % 2048) | 2048;
    return is_negative ? -static_cast<double>(size) : static_cast<double>(size);
  }
}

/// An argument whose type mentions `T`, so that CUDA's conversion functions are looked up only
/// where they are used. That spares everyone else their headers, a seventh of a file's compile
/// time.
template <class T, class Value>
struct bound_for {
  Value value;
  DEVSPAN_DETAIL_INLINE operator Value() const noexcept { return value; }
};

template <class To, class From>
DEVSPAN_DETAIL_INLINE To to_narrow_float(From value) noexcept {
  using argument = bound_for<To, From>;
  if constexpr (std::is_integral_v<From>) {
    return to_narrow_float<To>(for_rounding(value));
  } else if constexpr (is_same<argument, bound_for<__half, float>>) {
    return __float2half_rn(argument{value});
  } else if constexpr (is_same<argument, bound_for<__nv_bfloat16, float>>) {
    return __float2bfloat16_rn(argument{value});
  } else if constexpr (is_same<To, __half>) {
    return __double2half(argument{value});
  } else if constexpr (is_same<To, __nv_bfloat16>) {
    return __double2bfloat16(argument{value});
  } else {
    return To(value);
  }
}

template <class T>
inline constexpr bool is_complex_number =
    is_one_of<T, complex_number<float>, complex_number<double>>;

/// A widened value as a `To`: rounded once to nearest, saturated into integers, where NaN becomes
/// 0.
template <class To, class From>
DEVSPAN_DETAIL_INLINE To round_to(From value) noexcept {
  if constexpr (is_complex<To>) {
    using part = part_of<To>;
    if constexpr (is_complex_number<From>) {
      return recast<To>(complex_number<part>{round_to<part>(value.re), round_to<part>(value.im)});
    } else {
      return recast<To>(complex_number<part>{round_to<part>(value), 0});
    }
  } else if constexpr (is_narrow_float<To>) {
    return to_narrow_float<To>(value);
  } else if constexpr (is_integer<To>) {
    return saturate<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace detail
DEVSPAN_DETAIL_END
