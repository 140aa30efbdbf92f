// Runs a row functor on the side where its views are.
#pragma once

#include <optional>

#include "devspan/engine/rows/device_rows.hpp"
#include "devspan/engine/rows/host_rows.hpp"
#include "devspan/views/summed_output.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

#ifndef __CUDACC__
template <class Outputs, class Inputs, class PerRow, class Functor>
void rows_on_device(const rows_plan* /*whole*/, const any_view* /*outputs*/, const queue& /*work*/,
                    const Functor& /*functor*/) {
  static_assert(always_false<Functor>,
                "devspan: work on device views needs a kernel; compile this file with nvcc");
}
#endif

template <class Operand>
inline constexpr bool is_summed = false;
template <class View>
inline constexpr bool is_summed<bases::summed_output<View>> = true;

/// It does not have the rank of the other operands.
template <class View>
struct operand_traits<bases::summed_output<View>> : operand_traits<View> {
  static_assert(operand_traits<View>::rank == 1 || operand_traits<View>::rank == any_rank,
                "devspan: sum_over_rows takes an output of rank 1, as long as a row");
  static_assert(is_number<value_of<View>>, "devspan: sum_over_rows takes an output of numbers");
  static constexpr int rank = any_rank;
};

template <class Operand>
any_view erased_output(const Operand& output) noexcept {
  if constexpr (is_summed<Operand>) {
    return output.view;
  } else {
    return detail::erased(output);
  }
}

template <class... Operands, std::size_t... I>
auto output_list_of(const std::tuple<Operands...>& outputs,
                    std::index_sequence<I...> /*each*/) noexcept {
  return operand_list<std::decay_t<Operands>...>{{detail::erased_output(std::get<I>(outputs))...}};
}

/// As `list_of`, for outputs that may be summed.
template <class Given>
auto output_list_of(const Given& given) noexcept {
  if constexpr (is_tuple<Given>) {
    return detail::output_list_of(given, decltype(detail::indices_of(given)){});
  } else {
    return operand_list<Given>{{detail::erased_output(given)}};
  }
}

template <class... Outputs, int... I>
type_list<conditional<is_summed<Outputs>, column_sum<I, value_of<Outputs>>,
                      numbered<I, value_of<Outputs>>>...>
    number_outputs(std::integer_sequence<int, I...>);

template <bool OnHost, class... Out, class... In, class... PerRow, class Functor>
void run_numbered_rows(type_list<Out...> /*outputs*/, type_list<In...> /*inputs*/,
                       type_list<PerRow...> /*per_row*/, const any_view* const (&views)[3],
                       Functor functor, [[maybe_unused]] optional_stream stream) {
  constexpr int first_input = sizeof...(Out);
  constexpr int first_per_row = first_input + int{sizeof...(In)};
  const call_operand list[] = {
      {&views[0][Out::number], is_column_sum<Out> ? role::summed : role::written}...,
      {&views[1][In::number - first_input], In::is_index ? role::index : role::read}...,
      {&views[2][PerRow::number - first_per_row], role::written}...};
  const call_operands elementwise(list, first_per_row);
  const call_operands per_row(list + first_per_row, int{sizeof...(PerRow)});
  const bool has_rows = check_rows(elementwise, per_row);
  if (!has_rows && !has_column_sums<type_list<Out...>>) return;
  constexpr int term_sizes[] = {Out::size...};
  std::optional<rows_plan> planned;
  if (has_rows) planned.emplace(elementwise, per_row, term_sizes);
  const rows_plan* const whole = planned.has_value() ? &*planned : nullptr;
  if constexpr (OnHost) {
    detail::rows_on_host<type_list<In...>, type_list<PerRow...>>(type_list<Out...>{}, whole,
                                                                 views[0], functor);
  } else {
    work_scope scope(
        {participant(*list[Out::number].view)..., participant(*list[PerRow::number].view)...,
         participant(*list[In::number].view)...},
        stream);
    detail::rows_on_device<type_list<Out...>, type_list<In...>, type_list<PerRow...>>(
        whole, views[0], scope.work(), functor);
    scope.finish();
  }
}

/// Checks what the operands' types can show, and runs `functor`.
template <class... Inputs, class... Outputs, class... PerRow, class Functor>
void run_rows(const operand_list<Inputs...>& inputs, const operand_list<Outputs...>& outputs,
              const operand_list<PerRow...>& per_row, const Functor& functor,
              optional_stream stream) {
  constexpr int first_input = sizeof...(Outputs);
  constexpr int first_per_row = first_input + int{sizeof...(Inputs)};
  static_assert(
      first_input >= 1 && first_input <= max_outputs && sizeof...(PerRow) <= max_outputs,
      "devspan: transform_rows takes one to four outputs, and at most four per-row outputs");
  static_assert(first_per_row + int{sizeof...(PerRow)} <= max_operands,
                "devspan: transform_rows takes at most sixteen operands in all");
  static_assert(!(is_updated<Outputs> || ...),
                "devspan: only transform takes updated(y); list y among the inputs");
  static_assert(sizeof...(Inputs) > 0 || !(is_summed<Outputs> && ...),
                "devspan: sum_over_rows needs an input or another output, to give the rows' shape");
  require_writable<Outputs..., PerRow...>();
  require_one_rank<Outputs..., Inputs...>();
  require_one_side<Outputs..., Inputs..., PerRow...>();
  detail::run_numbered_rows<any_on_host<Outputs...>>(
      decltype(number_outputs<Outputs...>(std::make_integer_sequence<int, first_input>{})){},
      numbered_from<first_input, value_of<Inputs>...>{},
      numbered_from<first_per_row, value_of<PerRow>...>{},
      {outputs.views, inputs.views, per_row.views}, functor, stream);
}

}  // namespace detail
DEVSPAN_DETAIL_END
