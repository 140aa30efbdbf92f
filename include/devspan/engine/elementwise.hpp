// Runs a function on every element of some views, on the side where they are.
#pragma once

#include "devspan/engine/elements/side.hpp"
#include "devspan/engine/host_loop.hpp"
#include "devspan/engine/launch.hpp"
#include "devspan/engine/operands.hpp"
#include "devspan/engine/schedule.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

#ifdef __CUDACC__

template <class Walker, class Function, class Outputs>
DEVSPAN_DETAIL_KERNEL(Walker::threads)
walk(const Walker walker, Function function) {
  await_predecessor();
  const elementwise_action<on_gpu, Function, Outputs> action{function};
  detail::unstored(walker).run(blockIdx.x, block_team{}, action);
}

template <class Outputs, std::size_t Room = max_parameter_bytes, class Walker, class Function>
void launch_walker(const Walker& walker, const queue& work, const Function& function) {
  detail::pass_walker<Function, Room>(
      walker, work, [&](const launch_shape& shape, const auto& passed) {
        using passed_type = std::decay_t<decltype(passed)>;
        launch_kernel<&walk<passed_type, Function, Outputs>>(shape, work, passed, function);
      });
}

/// Runs `function` over a plan, on a stream of the current context.
template <class Outputs, class Inputs, class Function>
void run_on_device(const plan& layout, const queue& work, const Function& function) {
  schedule<Outputs, Inputs>(layout, &current_policy, [&](const auto& walker) {
    detail::launch_walker<Outputs>(walker, work, function);
  });
}

#else

template <class Outputs, class Inputs, class Function>
void run_on_device(const plan& /*layout*/, const queue& /*work*/, const Function& /*function*/) {
  static_assert(always_false<Function>,
                "devspan: work on device views needs a kernel; compile this file with nvcc");
}

#endif

/// The element types are those that the function sees: for `fill` and `copy`, only their bits.
template <class Outputs, class Inputs>
struct elementwise;

template <class... Out, class... In>
struct elementwise<type_list<Out...>, type_list<In...>> {
  template <bool OnHost, class Function>
  static void run(Function function, [[maybe_unused]] optional_stream stream,
                  const any_view* outputs, [[maybe_unused]] const any_view* inputs) {
    constexpr int first_input = sizeof...(Out);
    const call_operand list[] = {
        {&outputs[Out::number], role::written}...,
        {In::output >= 0 ? &outputs[In::output] : &inputs[In::number - first_input],
         In::is_index ? role::index : role::read}...};
    const call_operands operands(list, first_input + int{sizeof...(In)});
    require_one_shape(operands);
    if (outputs[0].empty()) return;
    const plan layout = plan_call(operands);
    if constexpr (OnHost) {
      host_loop<type_list<Out...>, type_list<In...>>::run(layout, function);
    } else {
      work_scope scope(
          {participant(operands.view(Out::number))..., participant(operands.view(In::number))...},
          stream);
      detail::run_on_device<type_list<Out...>, type_list<In...>>(layout, scope.work(), function);
      scope.finish();
    }
  }
};

/// Appends an `old_value` to the inputs for each output from `Output` on that is `updated`.
template <class Inputs, int Output, class... Outputs>
struct with_old_values {
  using type = Inputs;
};

template <class... In, int Output, class Next, class... Rest>
struct with_old_values<type_list<In...>, Output, Next, Rest...> {
  static constexpr int number = Output + 1 + int{sizeof...(Rest)} + int{sizeof...(In)};
  using longer = type_list<In..., old_value<number, value_of<Next>, Output>>;
  using so_far = conditional<is_updated<Next>, longer, type_list<In...>>;
  using type = typename with_old_values<so_far, Output + 1, Rest...>::type;
};

/// Checks what the operands' types can show, and runs `function`.
template <class... Inputs, class Leader, class... Others, class Function>
void run_elementwise(const operand_list<Inputs...>& inputs,
                     const operand_list<Leader, Others...>& outputs, const Function& function,
                     optional_stream stream) {
  constexpr int output_count = 1 + int{sizeof...(Others)};
  static_assert(output_count <= max_outputs, "devspan: transform takes at most four outputs");
  using given = numbered_from<output_count, value_of<Inputs>...>;
  using numbered_inputs = typename with_old_values<given, 0, Leader, Others...>::type;
  using numbered_outputs = numbered_from<0, value_of<Leader>, value_of<Others>...>;
  static_assert(operand_types<numbered_outputs, numbered_inputs>::count <= max_operands,
                "devspan: transform takes at most sixteen inputs and outputs in all");
  static_assert(!(is_updated<Inputs> || ...), "devspan: updated(y) goes among the outputs");
  require_writable<Leader, Others...>();
  require_one_rank<Leader, Others..., Inputs...>();
  require_one_side<Leader, Others..., Inputs...>();
  using engine = elementwise<numbered_outputs, numbered_inputs>;
  engine::template run<is_on_host<Leader>>(function, stream, outputs.views, inputs.views);
}

}  // namespace detail
DEVSPAN_DETAIL_END
