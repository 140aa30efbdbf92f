// `scale`, `axpy` and `axpby`: each is a functor and a call to `transform`.
//
// A scalar is a number, or a view or array of rank 0, which is read when the work runs. It may be
// real for complex data. Floats of 16 bits or fewer compute in float and round once; integers wrap.
#pragma once

#include <type_traits>

#include "devspan/algorithms/transform.hpp"
#include "devspan/engine/elements/arithmetic.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// A scalar whose value the functor carries.
template <class Value>
struct known_factor {
  Value value;
  DEVSPAN_DETAIL_INLINE void fetch() noexcept {}
};

/// A scalar in GPU memory.
template <class Value, class Stored>
struct stored_factor {
  Value value;
  const Stored* source;
  DEVSPAN_DETAIL_INLINE void fetch() noexcept { value = compute_as<Value>(*source); }
};

/// The type in which a scalar of type `S` multiplies elements of type `T`.
template <class T, class S>
struct factor_type {
  static_assert(is_number<T> && !is_same<T, bool>,
                "devspan: scale, axpy and axpby need integer, floating or complex elements");
  static_assert(is_scalar_number<S>, "devspan: a scalar is a number, or a view of rank 0");
  static_assert(
      !is_integer<T> || std::is_integral_v<S>,
      "devspan: integer data needs an integer scalar; convert the data to floating point");
  static_assert(is_complex<T> || !is_complex<S>,
                "devspan: real data needs a real scalar; convert the data to complex");
  using type = conditional<is_complex<T> && !is_complex<S>, part_of<T>, compute_type<T>>;
};

template <class Y, class Scalar>
auto make_factor(const Scalar& scalar) {
  if constexpr (!is_operand<Scalar>) {
    using type = typename factor_type<value_of<Y>, Scalar>::type;
    return known_factor<type>{compute_as<type>(scalar)};
  } else {
    static_assert(ranks_agree<operand_traits<Scalar>::rank, 0>(),
                  "devspan: a scalar's view must have rank 0; use select(0, index)");
    require_one_side<Y, Scalar>();
    require_one_element(view_of(scalar), "scalar");
    if constexpr (is_on_host<Scalar>) {
      return make_factor<Y>(scalar());
    } else {
      using type = typename factor_type<value_of<Y>, value_of<Scalar>>::type;
      return stored_factor<type, value_of<Scalar>>{{}, view_of(scalar).data()};
    }
  }
}

/// Numbers need no views, and a small call should not pay for making empty ones.
template <class Alpha, class Beta = int>
decltype(auto) views_of_scalars(const Alpha& alpha, const Beta& beta = {}) noexcept {
  if constexpr (is_operand<Alpha> || is_operand<Beta>) {
    scalar_views views;
    if constexpr (is_operand<Alpha>) views.alpha = view_of(alpha);
    if constexpr (is_operand<Beta>) views.beta = view_of(beta);
    return scalar_views(views);
  } else {
    return no_scalars();
  }
}

template <class Value>
bool is_zero(const known_factor<Value>& factor) noexcept {
  if constexpr (is_complex_number<Value>) {
    return factor.value.re == 0 && factor.value.im == 0;
  } else {
    return factor.value == 0;
  }
}

/// `alpha * x`, or `alpha * x + y`.
template <class T, class Alpha>
struct scaled : has_scalars {
  Alpha alpha;

  DEVSPAN_DETAIL_INLINE void fetch_scalars() noexcept { alpha.fetch(); }
  DEVSPAN_DETAIL_INLINE T operator()(const T& x) const noexcept {
    return element_from<T>(alpha.value * compute_as<compute_type<T>>(x));
  }
  DEVSPAN_DETAIL_INLINE T operator()(const T& x, const T& y) const noexcept {
    return element_from<T>(alpha.value * compute_as<compute_type<T>>(x) +
                           compute_as<compute_type<T>>(y));
  }
};

template <class T, class Alpha, class Beta>
struct combined : has_scalars {
  Alpha alpha;
  Beta beta;

  DEVSPAN_DETAIL_INLINE void fetch_scalars() noexcept {
    alpha.fetch();
    beta.fetch();
  }
  DEVSPAN_DETAIL_INLINE T operator()(const T& x, const T& y) const noexcept {
    return element_from<T>(alpha.value * compute_as<compute_type<T>>(x) +
                           beta.value * compute_as<compute_type<T>>(y));
  }
};

template <class Y, class Alpha>
auto make_scaled(const Alpha& alpha) {
  const auto factor = make_factor<Y>(alpha);
  return scaled<value_of<Y>, std::decay_t<decltype(factor)>>{{}, factor};
}

}  // namespace detail

/// `y = alpha * y`.
template <class Alpha, class Y>
void scale(const Alpha& alpha, const Y& y, detail::optional_stream stream = {}) {
  detail::apply<detail::updated>(detail::make_scaled<Y>(alpha), stream,
                                 detail::views_of_scalars(alpha), y);
}

/// `y = alpha * x + y`.
template <class Alpha, class X, class Y>
void axpy(const Alpha& alpha, const X& x, const Y& y, detail::optional_stream stream = {}) {
  detail::require_one_type<Y, X>();
  detail::apply<detail::updated>(detail::make_scaled<Y>(alpha), stream,
                                 detail::views_of_scalars(alpha), y, x);
}

/// `y = alpha * x + beta * y`. With a `beta` of 0 on the host, `y` is not read, so it may hold NaN.
template <class Alpha, class X, class Beta, class Y>
void axpby(const Alpha& alpha, const X& x, const Beta& beta, const Y& y,
           detail::optional_stream stream = {}) {
  using namespace detail;
  require_one_type<Y, X>();
  const auto& scalars = views_of_scalars(alpha, beta);
  auto a = make_factor<Y>(alpha);
  auto b = make_factor<Y>(beta);
  if constexpr (!is_operand<Beta> || is_on_host<Y>) {
    if (is_zero(b))
      return detail::apply<written>(scaled<value_of<Y>, decltype(a)>{{}, a}, stream, scalars, y, x);
  }
  detail::apply<detail::updated>(combined<value_of<Y>, decltype(a), decltype(b)>{{}, a, b}, stream,
                                 scalars, y, x);
}

DEVSPAN_DETAIL_END
