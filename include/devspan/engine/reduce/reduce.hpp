// Checks a reduction's operands, and runs it on the side where they are.
#pragma once

#include "devspan/engine/launch.hpp"
#include "devspan/engine/reduce/host_reduction.hpp"
#include "devspan/engine/reduce/schedule.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

#ifdef __CUDACC__

template <class Body, class Result, class Reducer>
DEVSPAN_DETAIL_ROOMY_KERNEL(Body::threads)
reduce_blocks(const Body body, const Reducer how) {
  await_predecessor();
  admit_successor();  // the kernel that merges partial states
  detail::unstored(body).template run<Result>(blockIdx.x, block_team{}, how);
}

template <class Result, class Reducer>
struct reduction_runner {
  const queue& work;
  const Reducer& how;
  scratch_space scratch;

  uintptr take(index_t bytes) { return reinterpret_cast<uintptr>(scratch.take<char>(bytes)); }

  template <class Body>
  void run(const Body& body) {
    detail::pass_walker<Reducer>(body, work, [&](const launch_shape& shape, const auto& passed) {
      using passed_type = std::decay_t<decltype(passed)>;
      launch_kernel<&reduce_blocks<passed_type, Result, Reducer>>(shape, work, passed, how);
    });
  }
};

template <class Inputs, class Result, class Reducer>
void reduce_on_device(const reduction_plan& whole, const queue& work, const Reducer& how,
                      const policy& rules = current_policy()) {
  reduction_runner<Result, Reducer> runner{work, how, scratch_space(work)};
  constexpr index_t state_bytes = size_of<typename Reducer::state>;
  reduction_schedule<Inputs, state_bytes, decltype(runner)>(rules, runner).run(whole);
}

#else

template <class Inputs, class Result, class Reducer>
void reduce_on_device(const reduction_plan& /*whole*/, const queue& /*work*/,
                      const Reducer& /*how*/) {
  static_assert(always_false<Reducer>,
                "devspan: work on device views needs a kernel; compile this file with nvcc");
}

#endif

template <class Inputs, bool OnHost>
struct reduction;

template <class... In, bool OnHost>
struct reduction<type_list<In...>, OnHost> {
  explicit reduction(const any_view* views)
      : list{{&views[In::number], In::is_index ? role::index : role::read}...} {
    require_one_shape(inputs());
  }

  template <class Result, class Reducer>
  void into(const any_view& result, axis_set axes, const Reducer& how,
            [[maybe_unused]] optional_stream stream) const {
    const any_view target = with_kept_axes(result, inputs().view(0).shape(), axes);
    for (const auto& [view, use] : inputs()) {
      if (use == role::read) require_disjoint(*view, result, "result");
    }
    if (target.empty()) return;
    const reduction_plan whole(inputs(), target, axes);
    if constexpr (OnHost) {
      host_reduction<type_list<In...>, Result, Reducer>(whole, how).run();
    } else {
      work_scope scope({participant(target), participant(inputs().view(In::number))...}, stream);
      detail::reduce_on_device<type_list<In...>, Result>(whole, scope.work(), how);
      scope.finish();
    }
  }

  /// Reduces every axis, and waits for the value.
  template <class Result, class Reducer>
  [[nodiscard]] Result value(const Reducer& how, [[maybe_unused]] optional_stream stream) const {
    if (inputs().view(0).empty()) return how.template result<Result>(how.identity());
    bits_of<Result> bits{};
    if constexpr (OnHost) {
      host_reduction<type_list<In...>, Result, Reducer>(plan_into(&bits), how).run();
    } else {
      work_scope scope({participant(inputs().view(In::number))...}, stream, devices::one,
                       "a reduction that returns its value");
      scratch_space scratch(scope.work());
      const auto* const stored = scratch.take<bits_of<Result>>(1);
      detail::reduce_on_device<type_list<In...>, Result>(plan_into(stored), scope.work(), how);
      check(driver().copy(reinterpret_cast<uintptr>(&bits), reinterpret_cast<uintptr>(stored),
                          sizeof bits, scope.work().stream),
            "copying a reduction's result");
      wait_on_host(scope.work());
    }
    return detail::recast<Result>(bits);
  }

  [[nodiscard]] call_operands inputs() const noexcept { return {list, int{sizeof...(In)}}; }

  [[nodiscard]] reduction_plan plan_into(const void* place) const noexcept {
    const any_dims ones = axis_set::all().collapsed(inputs().view(0).shape());
    const any_view target(access{}, reinterpret_cast<uintptr>(place), dtype_of<char>, ones, ones,
                          false, on_host());
    return {inputs(), target, axis_set::all()};
  }

  call_operand list[sizeof...(In)];
};

/// Checks what the inputs' types can show, and numbers them.
template <class... Inputs>
auto numbered_inputs(const operand_list<Inputs...>& /*inputs*/) {
  static_assert(sizeof...(Inputs) >= 1 && sizeof...(Inputs) < max_operands,
                "devspan: a reduction takes one to fifteen inputs");
  require_one_rank<Inputs...>();
  require_one_side<Inputs...>();
  return numbered_from<0, value_of<Inputs>...>{};
}

/// Reduces `axes` of the inputs into a view or an array.
template <class... Inputs, class Result, class Reducer>
void reduce_into(const operand_list<Inputs...>& inputs, axis_set axes, const Result& result,
                 const Reducer& how, optional_stream stream) {
  require_writable<Result>();
  require_one_side<Result, Inputs...>();
  const reduction<decltype(detail::numbered_inputs(inputs)), is_on_host<Result>> call(inputs.views);
  call.template into<value_of<Result>>(view_of(result), axes, how, stream);
}

template <class Value, class... Inputs, class Reducer>
Value reduce_to_value(const operand_list<Inputs...>& inputs, const Reducer& how,
                      optional_stream stream) {
  static_assert((is_operand<Inputs> || ...),
                "devspan: indices alone do not say where to run; give a view as the result");
  const reduction<decltype(detail::numbered_inputs(inputs)), any_on_host<Inputs...>> call(
      inputs.views);
  return call.template value<Value>(how, stream);
}

/// Checks the result of a reduction that was given no axes, and so reduces them all.
template <class Result>
axis_set all_axes_into(const Result& result) {
  static_assert(ranks_agree<operand_traits<Result>::rank, 0>(),
                "devspan: without along{...}, a reduction's result must have rank 0; use "
                "select(0, index)");
  require_one_element(view_of(result), "result");
  return axis_set::all();
}

}  // namespace detail
DEVSPAN_DETAIL_END
