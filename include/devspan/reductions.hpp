// `sum`, `dot` and `nrm2`, on any layout.
//
// Given a `result`, a view or array of rank 0, a reduction writes to it without blocking, rounding
// as `convert` does. Without one it waits and returns the value, and so is refused during a graph
// capture. Integers accumulate in 64 bits and narrow floats in float. Empty input gives 0.
#pragma once

#include <optional>

#include "devspan/algorithms/reducers.hpp"
#include "devspan/devspan.hpp"
#include "devspan/engine/reduce_kernels.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Checks the inputs and plans them. Empty ones have no plan.
template <class... More>
std::optional<plan> plan_inputs(const any_view& x, const More&... more) {
  const auto inputs = {call_operand{&x, role::read}, call_operand{&more, role::read}...};
  require_one_shape(inputs);
  if (x.empty()) return std::nullopt;
  return make_plan(inputs);
}

template <class X, class... More>
constexpr void require_reducible() noexcept {
  static_assert(is_number<value_of<X>>, "devspan: only numbers can be reduced");
  require_one_type<X, More...>();
  require_one_rank<X, More...>();
  require_one_side<X, More...>();
}

/// Sums of short stretches keep the rounding error of a long array small.
template <class Reducer, class T, class... More>
auto reduce_on_host(const std::optional<plan>& layout) {
  Reducer whole{};
  if (!layout) return whole.total();
  for_each_piece(*layout, 8192, cut_along::slowest, [&](const plan& piece) {
    Reducer part{};
    const host_order order(piece);
    order.for_each_run([&](const uintptr* at, index_t length) {
      for (index_t i = 0; i < length; ++i) {
        const auto element = [&](int k) {
          return recast<T>(load<bits_of<T>>(offset_by(at[k], i * order.step(k))));
        };
        part(element(0), (static_cast<void>(sizeof(More)), element(1))...);
      }
    });
    whole.merge(part);
  });
  return whole.total();
}

template <class Reducer, class Result, class... Inputs>
void reduce_into(const Result& result, optional_stream stream, const Inputs&... inputs) {
  require_reducible<Inputs...>();
  require_writable<Result>();
  require_one_side<Result, Inputs...>();
  using value = value_of<Result>;
  static_assert(ranks_agree<operand_traits<Result>::rank, 0>(),
                "devspan: a reduction's result must have rank 0; use select(0, index)");
  static_assert(
      is_number<value> && (is_complex<value> || !is_complex<typename Reducer::result_type>),
      "devspan: the result's element type cannot hold this reduction's value");

  const auto layout = plan_inputs(any_view(view_of(inputs))...);
  const auto& target = view_of(result);
  require_one_element(target, "result");
  (require_disjoint(view_of(inputs), target, "result"), ...);
  if constexpr (is_on_host<Result>) {
    target() = round_to<value>(reduce_on_host<Reducer, value_of<Inputs>...>(layout));
  } else {
    work_scope scope({participant(target), participant(view_of(inputs))...}, stream);
    reduce_on_device<Reducer, value_of<Inputs>...>(layout ? &*layout : nullptr, scope.work(),
                                                   target.data());
    scope.finish();
  }
}

template <class Reducer, class... Inputs>
auto reduce(optional_stream stream, const Inputs&... inputs) {
  require_reducible<Inputs...>();
  using value = typename Reducer::result_type;
  const auto layout = plan_inputs(any_view(view_of(inputs))...);
  if constexpr ((is_on_host<Inputs> && ...)) {
    return round_to<value>(reduce_on_host<Reducer, value_of<Inputs>...>(layout));
  } else {
    value result{};
    if (!layout) return result;
    work_scope scope({participant(view_of(inputs))...}, stream, devices::one,
                     "a reduction that returns its value");
    scratch_space scratch(scope.work());
    value* const stored = scratch.take<value>(1);
    reduce_on_device<Reducer, value_of<Inputs>...>(&*layout, scope.work(), stored);
    check(driver().copy(reinterpret_cast<uintptr>(&result), reinterpret_cast<uintptr>(stored),
                        sizeof result, scope.work().stream),
          "copying a reduction's result");
    wait_on_host(scope.work());
    return result;
  }
}

template <class X>
using sum_of = sum_reducer<value_of<X>>;

}  // namespace detail

/// The sum of the elements.
template <class X, class Result, detail::when<detail::is_operand<Result>> = 0>
void sum(const X& x, const Result& result, detail::optional_stream stream = {}) {
  detail::reduce_into<detail::sum_of<X>>(result, stream, x);
}

template <class X>
[[nodiscard]] auto sum(const X& x, detail::optional_stream stream = {}) {
  return detail::reduce<detail::sum_of<X>>(stream, x);
}

/// The sum of `conj(x) * y`.
template <class X, class Y, class Result, detail::when<detail::is_operand<Result>> = 0>
void dot(const X& x, const Y& y, const Result& result, detail::optional_stream stream = {}) {
  detail::reduce_into<detail::sum_of<X>>(result, stream, x, y);
}

template <class X, class Y>
[[nodiscard]] auto dot(const X& x, const Y& y, detail::optional_stream stream = {}) {
  return detail::reduce<detail::sum_of<X>>(stream, x, y);
}

/// The Euclidean norm. It neither overflows nor underflows where its result is representable.
template <class X, class Result, detail::when<detail::is_operand<Result>> = 0>
void nrm2(const X& x, const Result& result, detail::optional_stream stream = {}) {
  detail::reduce_into<detail::norm_reducer<detail::value_of<X>>>(result, stream, x);
}

template <class X>
[[nodiscard]] auto nrm2(const X& x, detail::optional_stream stream = {}) {
  return detail::reduce<detail::norm_reducer<detail::value_of<X>>>(stream, x);
}

DEVSPAN_DETAIL_END
