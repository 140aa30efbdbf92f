// `scale`, `axpy` and `axpby`: a functor, and calls to `transform`.
#pragma once

#include <optional>

#include "devspan/algorithms/scalars.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class T>
struct linear_combination {
  template <class Alpha>
  DEVSPAN_DETAIL_INLINE T operator()(const Alpha& alpha, const T& x) const noexcept {
    return element_from<T>(times(alpha, x));
  }
  template <class Alpha>
  DEVSPAN_DETAIL_INLINE T operator()(const Alpha& alpha, const T& x, const T& y) const noexcept {
    return element_from<T>(times(alpha, x) + compute_as<compute_type<T>>(y));
  }
  template <class Alpha, class Beta>
  DEVSPAN_DETAIL_INLINE T operator()(const Alpha& alpha, const Beta& beta, const T& x,
                                     const T& y) const noexcept {
    return element_from<T>(times(alpha, x) + times(beta, y));
  }

  template <class Scalar>
  DEVSPAN_DETAIL_INLINE static auto times(const Scalar& scalar, const T& x) noexcept {
    return detail::as_factor<T>(scalar) * compute_as<compute_type<T>>(x);
  }
};

/// The order of the arguments where `beta` is a number, and so comes before an `alpha` that is a
/// view.
template <class T>
struct beta_first {
  template <class Alpha, class Beta>
  DEVSPAN_DETAIL_INLINE T operator()(const Beta& beta, const Alpha& alpha, const T& x,
                                     const T& y) const noexcept {
    return linear_combination<T>{}(alpha, beta, x, y);
  }
};

template <class Factor>
bool is_zero(const Factor& factor) noexcept {
  if constexpr (is_complex_number<Factor>) {
    return factor.re == 0 && factor.im == 0;
  } else {
    return factor == 0;
  }
}

}  // namespace detail

/// `y = alpha * y`.
///
/// Here and in `axpy` and `axpby`, a scalar is a number, or a view or array of rank 0 that is read
/// when the work runs. It may be real for complex data. Floats of 16 bits or fewer compute in float
/// and round once; integers wrap. The other rules are those of `transform`.
template <class Alpha, class Y>
void scale(const Alpha& alpha, const Y& y, std::optional<stream_ref> stream = {}) {
  const detail::linear_combination<detail::value_of<Y>> function;
  detail::transform_by(detail::checked_scalar(alpha, y), devspan::updated(y), function, stream);
}

/// `y = alpha * x + y`, for one element type. See `scale` for the scalar.
template <class Alpha, class X, class Y>
void axpy(const Alpha& alpha, const X& x, const Y& y, std::optional<stream_ref> stream = {}) {
  detail::require_one_type<Y, X>();
  const detail::linear_combination<detail::value_of<Y>> function;
  detail::transform_by(detail::checked_scalar(alpha, y), devspan::updated(y), function, stream, x);
}

/// `y = alpha * x + beta * y`, for one element type. With a `beta` of 0 on the host, `y` is not
/// read, so it may hold NaN. See `scale` for the scalars.
template <class Alpha, class X, class Beta, class Y>
void axpby(const Alpha& alpha, const X& x, const Beta& beta, const Y& y,
           std::optional<stream_ref> stream = {}) {
  using namespace detail;
  require_one_type<Y, X>();
  using function = linear_combination<value_of<Y>>;
  auto a = detail::checked_scalar(alpha, y);
  auto b = detail::checked_scalar(beta, y);
  if constexpr (!is_operand<decltype(b)>) {
    if (detail::is_zero(b)) return detail::transform_by(a, y, function{}, stream, x);
    const with_factor<beta_first<value_of<Y>>, decltype(b)> with_beta{{}, b};
    detail::transform_by(a, devspan::updated(y), with_beta, stream, x);
  } else {
    detail::transform_by(a, devspan::updated(y), function{}, stream, b, x);
  }
}

DEVSPAN_DETAIL_END
