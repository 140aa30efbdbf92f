// `widen` and `round_to`: the way into and out of the types that devspan computes in.
//
// It includes no standard header, so that it costs little and works under NVRTC.
#pragma once

#include "devspan/core/complex_number.hpp"
#include "devspan/core/layout.hpp"
#include "devspan/core/yielding.hpp"

#if !defined(__CUDACC__) && !defined(__GNUC__)
#include <cmath>
#endif

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class T>
inline constexpr bool is_narrow_float =
    is_one_of<T, __half, __nv_bfloat16, __nv_fp8_e4m3, __nv_fp8_e5m2>;
template <class T>
inline constexpr bool is_real_float = is_one_of<T, float, double> || is_narrow_float<T>;
/// nvcc warns of the very words `long double` in a device function.
template <class T>
inline constexpr bool is_long_double = is_same<T, long double>;
/// The element types that compute. A scalar may also be a `long double`.
template <class T>
inline constexpr bool is_number = is_integral<T> || is_real_float<T> || is_complex<T>;
template <class T>
inline constexpr bool is_scalar_number = is_number<T> || is_long_double<T>;

template <class Integer>
inline constexpr Integer highest_of =
    static_cast<Integer>(~uintptr{0} >> (64 - 8 * sizeof(Integer) + (is_signed<Integer> ? 1 : 0)));
template <class Integer>
inline constexpr Integer lowest_of = static_cast<Integer>(~highest_of<Integer>);

/// To the nearest whole number, with ties to even.
template <class Real>
DEVSPAN_DETAIL_INLINE Real nearest_whole(Real value) noexcept {
#if defined(__GNUC__) && !defined(__CUDA_ARCH__)
  if constexpr (is_same<Real, float>) {
    return __builtin_rintf(value);
  } else if constexpr (is_same<Real, double>) {
    return __builtin_rint(value);
  } else {
    return __builtin_rintl(value);
  }
#else
  if constexpr (is_same<Real, float>) {
    return ::rintf(value);
  } else {
    return ::rint(static_cast<double>(value));  // here a `long double` is no wider
  }
#endif
}

template <class To, class From>
DEVSPAN_DETAIL_INLINE To saturate(From value) noexcept {
  if constexpr (!is_integral<From>) {
    // The highest value may round up as a `From`, which is why reaching it counts as passing it.
    const From rounded = nearest_whole(value);
    if (rounded >= static_cast<From>(highest_of<To>)) return highest_of<To>;
    if (rounded > static_cast<From>(lowest_of<To>)) return static_cast<To>(rounded);
    return rounded <= 0 ? lowest_of<To> : To{0};  // NaN fails every comparison
  } else {
    if constexpr (is_signed<From>) {
      if (value < 0) return static_cast<To>(larger<index_t>(value, lowest_of<To>));
    }
    return static_cast<To>(smaller<uintptr>(static_cast<uintptr>(value), highest_of<To>));
  }
}

/// A value as a float or double that rounds to a narrow float just as the value would: bits that
/// do not fit are folded into the lowest one that does.
template <class T>
DEVSPAN_DETAIL_INLINE auto for_rounding(T value) noexcept {
  if constexpr (is_long_double<T>) {
    const auto nearest = static_cast<double>(value);
    auto bits = recast<uintptr>(nearest);
    const bool is_inexact = nearest < value || nearest > value;
    const bool went_outwards = (nearest > value) == (value > 0);
    if (is_inexact && bits % 2 == 0) bits = went_outwards ? bits - 1 : bits + 1;
    return recast<double>(bits);
  } else if constexpr (sizeof(T) <= 2) {
    return static_cast<float>(value);
  } else if constexpr (sizeof(T) <= 4) {
    return static_cast<double>(value);
  } else {
    const bool is_negative = is_signed<T> && static_cast<index_t>(value) < 0;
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
  if constexpr (is_integral<From> || is_long_double<From>) {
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

}  // namespace detail

/// `value`, exactly, in the type that devspan computes in, whose operators work in host and device
/// code.
///
/// Floats of 16 bits or fewer become `float`, even where a build, such as PyTorch's, turns their
/// conversions off. Every complex type becomes one that has `real()`, `imag()`, `+`, `-`, `*`, and
/// `/` by a real number. A bool is true if its byte is not 0. Anything else is returned as it is.
template <class T, DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] DEVSPAN_DETAIL_INLINE auto widen(DEVSPAN_DETAIL_LAST(const T& value)) noexcept {
  if constexpr (detail::is_same<T, __half>) {
    return __half2float(value);
  } else if constexpr (detail::is_same<T, __nv_bfloat16>) {
    // As a shift, which the compiler merges with the unpacking of a wide load.
    return detail::recast<float>(unsigned{detail::recast<unsigned short>(value)} << 16);
  } else if constexpr (detail::is_narrow_float<T>) {
    return static_cast<float>(value);
  } else if constexpr (detail::is_complex<T>) {
    return detail::recast<detail::complex_number<detail::part_of<T>>>(value);
  } else if constexpr (detail::is_same<T, bool>) {
    return reinterpret_cast<const unsigned char&>(value) != 0;
  } else {
    return value;
  }
}

/// Any number as a `To`, as `convert` gives it: rounded once, to nearest with ties to even. Into
/// integers and fp8 it saturates; into integers NaN becomes 0; into bool, non-zero is true. Complex
/// to real does not compile.
template <class To, class From, DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] DEVSPAN_DETAIL_INLINE auto round_to(DEVSPAN_DETAIL_LAST(const From& value)) noexcept {
  using result = detail::remove_const<To>;
  static_assert(detail::is_scalar_number<From> && detail::is_scalar_number<result>,
                "devspan: only numbers can be converted; use transform");
  static_assert(detail::is_complex<To> || !detail::is_complex<From>,
                "devspan: complex values do not convert to real; use real() or imag()");
  const auto wide = devspan::widen(value);
  if constexpr (detail::is_complex<result>) {
    using part = detail::part_of<result>;
    detail::complex_number<part> parts{};
    if constexpr (detail::is_complex<From>) {
      parts = {static_cast<part>(wide.re), static_cast<part>(wide.im)};
    } else {
      parts.re = static_cast<part>(wide);
    }
    return detail::recast<result>(parts);
  } else if constexpr (detail::is_narrow_float<result>) {
    return detail::to_narrow_float<result>(wide);
  } else if constexpr (detail::is_integer<result>) {
    return detail::saturate<result>(wide);
  } else {
    return static_cast<result>(wide);
  }
}

DEVSPAN_DETAIL_END
