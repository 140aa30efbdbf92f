// `transform`, on which every elementwise algorithm is built.
#pragma once

#include <tuple>
#include <type_traits>

#include "devspan/engine/host_loop.hpp"
#include "devspan/engine/launch.hpp"
#include "devspan/engine/operands.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The views that a function reads besides its inputs. Those that it lacks are empty.
struct scalar_views {
  any_view alpha;
  any_view beta;
};

inline const scalar_views& no_scalars() noexcept {
  static const scalar_views none{};
  return none;
}

/// The types that a function sees, which for `fill` and `copy` are only the elements' bits.
template <class Out, class... In>
struct elementwise {
  template <bool OnHost, class Function, class... Views>
  static void run(Function function, optional_stream stream, const scalar_views& scalars,
                  const any_view& output, const Views&... inputs) {
    require_one_shape({&output, &inputs...});
    if (output.empty()) return;
    const plan layout = plan_call({&output, &inputs...}, {&scalars.alpha, &scalars.beta});
    if constexpr (OnHost) {
      run_on_host<Out, In...>(layout, function);
    } else {
      work_scope scope({participant(output), participant(inputs)..., participant(scalars.alpha),
                        participant(scalars.beta)},
                       stream);
      run_on_device<Out, In...>(layout, scope.work(), function);
      scope.finish();
    }
  }
};

template <class T>
using written = T;

/// `Role` is `written` or `updated`.
template <template <class> class Role, class Function, class Output, class... Inputs>
void apply(const Function& function, optional_stream stream, const scalar_views& scalars,
           const Output& output, const Inputs&... inputs) {
  static_assert(sizeof...(Inputs) < max_operands, "devspan: transform takes at most seven inputs");
  require_writable<Output>();
  require_one_rank<Output, Inputs...>();
  require_one_side<Output, Inputs...>();
  elementwise<Role<value_of<Output>>, value_of<Inputs>...>::template run<is_on_host<Output>>(
      function, stream, scalars, view_of(output), any_view(view_of(inputs))...);
}

}  // namespace detail

/// `y = function(x)` for each element, in no particular order.
///
/// As in every algorithm, the operands are typed views or arrays of one shape and any strides. An
/// input may be exactly the output; any other shared byte throws `overlap`. Device views need nvcc
/// and a `__device__` function. The work is queued on `stream`, else on an operand's stream that is
/// being captured, else on the output's, and is ordered both ways with the others. Host views are
/// done on the CPU before the call returns.
template <class X, class Y, class Function, detail::when<detail::is_operand<X>> = 0>
void transform(const X& x, const Y& y, Function function, detail::optional_stream stream = {}) {
  detail::apply<detail::written>(function, stream, detail::no_scalars(), y, x);
}

/// `y = function(a, b, ...)`, for up to seven inputs given as `std::tuple{a, b, ...}`.
template <class... Inputs, class Y, class Function>
void transform(const std::tuple<Inputs...>& inputs, const Y& y, Function function,
               detail::optional_stream stream = {}) {
  std::apply(
      [&](const auto&... each) {
        detail::apply<detail::written>(function, stream, detail::no_scalars(), y, each...);
      },
      inputs);
}

/// Chosen only when nothing else fits, to say why.
template <class Never = void>
void transform(...) {  // NOLINT(*-variadic-functions, cert-dcl50-cpp): the worst match there is
  static_assert(
      detail::always_false<Never>,
      "devspan: transform takes an input or a std::tuple of inputs, an output, a function "
      "and perhaps a stream; make views with make_span, make_view or make_host_view");
}

DEVSPAN_DETAIL_END
