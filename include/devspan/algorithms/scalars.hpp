// How a scalar, such as axpy's alpha, reaches a functor: as its first argument.
//
// A number travels inside the functor. A view of rank 0 on the GPU becomes one more input, which is
// broadcast to the output's shape.
#pragma once

#include <tuple>
#include <type_traits>

#include "devspan/algorithms/transform.hpp"
#include "devspan/engine/elements/arithmetic.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// A scalar in the type in which it multiplies elements of type `T`.
template <class T, class S>
DEVSPAN_DETAIL_INLINE auto as_factor(const S& scalar) noexcept {
  if constexpr (is_complex<T> && !is_complex<S>) {
    return compute_as<part_of<T>>(scalar);
  } else {
    return compute_as<compute_type<T>>(scalar);
  }
}

template <class T, class S>
constexpr void require_factor() noexcept {
  static_assert(is_number<T> && !is_same<T, bool>,
                "devspan: scale, axpy and axpby need integer, floating or complex elements");
  static_assert(is_scalar_number<S>, "devspan: a scalar is a number, or a view of rank 0");
  static_assert(
      !is_integer<T> || std::is_integral_v<S>,
      "devspan: integer data needs an integer scalar; convert the data to floating point");
  static_assert(is_complex<T> || !is_complex<S>,
                "devspan: real data needs a real scalar; convert the data to complex");
}

/// A scalar for the output `y`: a factor if its value is at hand, and else an input.
template <class Scalar, class Y>
auto checked_scalar(const Scalar& scalar, [[maybe_unused]] const Y& y) {
  if constexpr (!is_operand<Scalar>) {
    require_factor<value_of<Y>, Scalar>();
    return detail::as_factor<value_of<Y>>(scalar);
  } else {
    static_assert(ranks_agree<operand_traits<Scalar>::rank, 0>(),
                  "devspan: a scalar's view must have rank 0; use select(0, index)");
    require_factor<value_of<Y>, value_of<Scalar>>();
    require_one_side<Y, Scalar>();
    require_one_element(view_of(scalar), "scalar");
    require_disjoint(view_of(scalar), view_of(y), "scalar");
    if constexpr (is_on_host<Scalar>) {
      return detail::as_factor<value_of<Y>>(scalar());
    } else {
      return view_of(scalar).broadcast_to(any_dims(view_of(y).shape()));
    }
  }
}

template <class Function, class Factor>
struct with_factor {
  Function function;
  Factor factor;

  template <class... Elements>
  DEVSPAN_DETAIL_INLINE auto operator()(const Elements&... elements) const noexcept {
    return function(factor, elements...);
  }
};

/// `transform` with a scalar from `checked_scalar` ahead of the inputs.
template <class Scalar, class Y, class Function, class... Inputs>
void transform_by(const Scalar& scalar, const Y& y, const Function& function,
                  optional_stream stream, const Inputs&... inputs) {
  if constexpr (is_operand<Scalar>) {
    devspan::transform(std::tie(scalar, inputs...), y, function, stream);
  } else if constexpr (sizeof...(Inputs) == 1) {  // a tuple takes a while to compile
    devspan::transform(inputs..., y, with_factor<Function, Scalar>{function, scalar}, stream);
  } else {
    devspan::transform(std::tie(inputs...), y, with_factor<Function, Scalar>{function, scalar},
                       stream);
  }
}

}  // namespace detail
DEVSPAN_DETAIL_END
