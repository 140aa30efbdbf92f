// The arithmetic of `sum`, `dot` and `nrm2`.
//
// A reducer starts at zero, takes elements through its call operator, can `merge` another, and
// gives its `total`. A few elements at a time go to a reducer of its `part` type, which is cheaper
// and may be less exact, and is then merged.
#pragma once

#include <cmath>
#include <cstdint>

#include "devspan/algorithms/axpy.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// What `sum` and `dot` return for elements of type `T`.
template <class T>
using sum_type =
    conditional<std::is_integral_v<T>,
                conditional<std::is_signed_v<T> || is_same<T, bool>, std::int64_t, std::uint64_t>,
                conditional<is_narrow_float<T>, float, T>>;

/// What `nrm2` returns.
template <class T>
using norm_type = conditional<is_narrow_float<T> || is_one_of<float, T, part_of<T>>, float, double>;

/// Floats stay floats for a few elements. Many need a double.
template <class T, bool IsWide>
using accumulator_for = conditional<IsWide && !std::is_integral_v<T>,
                                    conditional<is_complex<T>, complex_number<double>, double>,
                                    compute_type<sum_type<T>>>;

template <class T, bool IsWide = true>
struct sum_reducer {
  using result_type = sum_type<T>;
  using value = accumulator_for<T, IsWide>;
  using part = sum_reducer<T, false>;

  value sum;

  DEVSPAN_DETAIL_INLINE void operator()(const T& x) noexcept { sum = sum + compute_as<value>(x); }

  /// One term of a dot product.
  DEVSPAN_DETAIL_INLINE void operator()(const T& x, const T& y) noexcept {
    auto conjugate = compute_as<value>(x);
    if constexpr (is_complex<T>) conjugate.im = -conjugate.im;
    sum = sum + conjugate * compute_as<value>(y);
  }

  template <bool OtherIsWide>
  DEVSPAN_DETAIL_INLINE void merge(const sum_reducer<T, OtherIsWide>& other) noexcept {
    if constexpr (is_complex<T>) {
      sum = sum + value{other.sum.re, other.sum.im};
    } else {
      sum = sum + other.sum;
    }
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE auto total() const noexcept {
    return static_cast<conditional<std::is_integral_v<T>, result_type, value>>(sum);
  }
};

/// A double holds the square of any float or integer, so these need no scaling.
struct plain_squares {
  double sum;

  DEVSPAN_DETAIL_INLINE void add(double x) noexcept { sum += x * x; }
  DEVSPAN_DETAIL_INLINE void merge(const plain_squares& other) noexcept { sum += other.sum; }
  [[nodiscard]] DEVSPAN_DETAIL_INLINE double root() const noexcept { return std::sqrt(sum); }
};

/// Doubles go to one of three sums by size, the outer two scaled by a power of two (Blue, "A
/// portable Fortran program to find the Euclidean norm of a vector", 1978).
struct scaled_squares {
  static constexpr double limit = 0x1p+470;  ///< 2^63 squares of it still fit
  static constexpr double scale = 0x1p+600;

  double tiny;
  double medium;
  double large;

  DEVSPAN_DETAIL_INLINE void add(double x) noexcept {
    if (std::fabs(x) > limit) {
      large += (x / scale) * (x / scale);
    } else if (std::fabs(x) < 1 / limit) {
      tiny += (x * scale) * (x * scale);
    } else {
      medium += x * x;  // and NaN
    }
  }

  DEVSPAN_DETAIL_INLINE void merge(const scaled_squares& other) noexcept {
    tiny += other.tiny;
    medium += other.medium;
    large += other.large;
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE double root() const noexcept {
    if (large != 0) return std::sqrt(large + medium / scale / scale) * scale;
    if (medium != 0) return std::sqrt(medium + tiny / scale / scale);
    return std::sqrt(tiny) / scale;
  }
};

template <class T>
struct norm_reducer {
  using result_type = norm_type<T>;
  using part = norm_reducer;

  conditional<is_one_of<double, T, part_of<T>>, scaled_squares, plain_squares> squares;

  DEVSPAN_DETAIL_INLINE void operator()(const T& x) noexcept {
    const auto wide = widen(x);
    if constexpr (is_complex<T>) {
      squares.add(static_cast<double>(wide.re));
      squares.add(static_cast<double>(wide.im));
    } else {
      squares.add(static_cast<double>(wide));
    }
  }

  DEVSPAN_DETAIL_INLINE void merge(const norm_reducer& other) noexcept {
    squares.merge(other.squares);
  }
  [[nodiscard]] DEVSPAN_DETAIL_INLINE double total() const noexcept { return squares.root(); }
};

}  // namespace detail
DEVSPAN_DETAIL_END
