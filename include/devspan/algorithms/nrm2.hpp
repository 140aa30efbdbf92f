// `nrm2`, the Euclidean norm.
#pragma once

#include <cmath>
#include <optional>

#include "devspan/algorithms/recipe.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// A double holds the square of any float or integer, so these need no scaling.
struct plain_squares {
  double sum;

  DEVSPAN_DETAIL_INLINE static plain_squares of(double x) noexcept { return {x * x}; }
  DEVSPAN_DETAIL_INLINE plain_squares operator+(const plain_squares& other) const noexcept {
    return {sum + other.sum};
  }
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

  DEVSPAN_DETAIL_INLINE static scaled_squares of(double x) noexcept {
    if (std::fabs(x) > limit) return {0, 0, (x / scale) * (x / scale)};
    if (std::fabs(x) < 1 / limit) return {(x * scale) * (x * scale), 0, 0};
    return {0, x * x, 0};  // and NaN
  }

  DEVSPAN_DETAIL_INLINE scaled_squares operator+(const scaled_squares& other) const noexcept {
    return {tiny + other.tiny, medium + other.medium, large + other.large};
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE double root() const noexcept {
    if (large != 0) return std::sqrt(large + medium / scale / scale) * scale;
    if (medium != 0) return std::sqrt(medium + tiny / scale / scale);
    return std::sqrt(tiny) / scale;
  }
};

template <class Squares>
struct square {
  template <class T>
  DEVSPAN_DETAIL_INLINE Squares operator()(const T& x) const noexcept {
    const auto wide = devspan::widen(x);
    if constexpr (is_complex<T>) {
      return Squares::of(static_cast<double>(wide.re)) + Squares::of(static_cast<double>(wide.im));
    } else {
      return Squares::of(static_cast<double>(wide));
    }
  }
};

struct square_root {
  template <class Squares>
  DEVSPAN_DETAIL_INLINE double operator()(const Squares& squares) const noexcept {
    return squares.root();
  }
};

template <class X, class T = value_of<X>>
struct norm_recipe : recipe<X> {
  using value = conditional<is_narrow_float<T> || is_one_of<float, T, part_of<T>>, float, double>;
  static auto reducer(index_t /*count*/) {
    using squares = conditional<is_one_of<double, T, part_of<T>>, scaled_squares, plain_squares>;
    return make_reducer<squares>(squares{}, addition{}, square<squares>{}, square_root{});
  }
};

}  // namespace detail

/// The Euclidean norm over `axes`. It neither overflows nor underflows where its result is
/// representable. An empty axis gives 0. See `transform_reduce` for the rules.
template <class X, class Result>
void nrm2(const X& x, const along& axes, const Result& result,
          std::optional<stream_ref> stream = {}) {
  detail::reduce_along<detail::norm_recipe<X>>(axes, result, stream, x);
}

/// `nrm2` of every axis, into a `result` of rank 0.
template <class X, class Result, DEVSPAN_DETAIL_IF(is_operand<Result>)>
void nrm2(const X& x, const Result& result, std::optional<stream_ref> stream = {}) {
  detail::reduce_all<detail::norm_recipe<X>>(result, stream, x);
}

/// `nrm2` of every axis. It waits for the value, and so is refused during a graph capture.
template <class X>
[[nodiscard]] auto nrm2(const X& x, std::optional<stream_ref> stream = {}) {
  return detail::reduce_and_wait<detail::norm_recipe<X>>(stream, x);
}

DEVSPAN_DETAIL_END
