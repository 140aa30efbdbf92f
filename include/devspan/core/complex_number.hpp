// The type in which every complex element computes, so that they all give the same bits.
#pragma once

#include "devspan/core/recast.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {
namespace bases {  // `widen` hands it to users, whose calls must not then search `detail`

/// It has `real()`, `imag()`, and `+`, `-` and `*`, also with a real number; `/` by a real number.
template <class Real>
struct complex_number {
  Real re;
  Real im;

  [[nodiscard]] DEVSPAN_DETAIL_INLINE Real real() const noexcept { return re; }
  [[nodiscard]] DEVSPAN_DETAIL_INLINE Real imag() const noexcept { return im; }

  DEVSPAN_DETAIL_INLINE friend complex_number operator-(complex_number a) { return {-a.re, -a.im}; }
  DEVSPAN_DETAIL_INLINE friend complex_number operator+(complex_number a, complex_number b) {
    return {a.re + b.re, a.im + b.im};
  }
  DEVSPAN_DETAIL_INLINE friend complex_number operator-(complex_number a, complex_number b) {
    return {a.re - b.re, a.im - b.im};
  }
  DEVSPAN_DETAIL_INLINE friend complex_number operator*(complex_number a, complex_number b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }

  DEVSPAN_DETAIL_INLINE friend complex_number operator+(complex_number a, Real b) {
    return {a.re + b, a.im};
  }
  DEVSPAN_DETAIL_INLINE friend complex_number operator+(Real a, complex_number b) { return b + a; }
  DEVSPAN_DETAIL_INLINE friend complex_number operator-(complex_number a, Real b) { return a + -b; }
  DEVSPAN_DETAIL_INLINE friend complex_number operator-(Real a, complex_number b) { return -b + a; }
  DEVSPAN_DETAIL_INLINE friend complex_number operator*(Real a, complex_number b) {
    return {a * b.re, a * b.im};
  }
  DEVSPAN_DETAIL_INLINE friend complex_number operator*(complex_number a, Real b) { return b * a; }
  DEVSPAN_DETAIL_INLINE friend complex_number operator/(complex_number a, Real b) {
    return {a.re / b, a.im / b};
  }
};

}  // namespace bases

using bases::complex_number;

template <class T>
inline constexpr bool is_complex_number =
    is_one_of<T, complex_number<float>, complex_number<double>>;

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
