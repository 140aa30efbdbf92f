// Launches your own kernel on views, in one call.
#pragma once

#include <cstddef>
#include <type_traits>

#include "devspan/driver/kernel_launcher.hpp"
#include "devspan/driver/work_scope.hpp"
#include "devspan/launch/arguments.hpp"
#include "devspan/launch/launch_config.hpp"
#include "devspan/memory/bound_call.hpp"

#ifdef DEVSPAN_DEBUG
#include "devspan/launch/fault_watch.hpp"
#endif

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Work that names no stream joins the bound call that it is in, if any.
DEVSPAN_DETAIL_OUTLINED inline participant_set& or_those_of_the_call(participant_set& operands,
                                                                     const launch_config& config) {
  if (bound_call* call = config.stream || operands.has_memory() ? nullptr : current_call()) {
    operands.clear();
    call->add_arrays_to(operands);
  }
  return operands;
}

DEVSPAN_DETAIL_OUTLINED inline void launch_on(stream_ref stream, const void* kernel,
                                              const launch_config& config,
                                              std::initializer_list<const void*> arguments) {
  const auto try_launch = [&] {
    return cudaLaunchKernel(kernel, config.grid, config.block,
                            const_cast<void**>(arguments.begin()), config.shared_bytes, stream);
  };
  constexpr std::size_t granted_bytes = std::size_t{48} << 10;
  if (config.shared_bytes > granted_bytes) allow_shared_memory(kernel, config.shared_bytes);
  cudaError_t status = try_launch();
  if (status == cudaErrorInvalidValue && config.shared_bytes > 0) {
    cudaGetLastError();  // the kernel's static shared memory may have taken it past the grant
    allow_shared_memory(kernel, config.shared_bytes);
    status = try_launch();
  }
  check_launch(status);
}

}  // namespace detail

DEVSPAN_DETAIL_BEGIN_BY_MODE

/// `kernel<<<grid, block, shared_bytes>>>(arguments...)`, inside the `launch_scope` of the views
/// and arrays among the arguments. The first that the kernel can write to counts as the output.
/// With no view and no stream, a launch in a bound function runs on the stream of that call.
///
/// Each argument converts to its parameter. An array gives its view. A view that promises less than
/// the parameter, in layout or rank, is checked as by `any_view::as`. For a pointer, a view must
/// be row-major. An empty `std::optional` gives a view of nothing or a null pointer, and an integer
/// that does not fit throws `overflow`. An empty grid launches nothing. Throws `cuda_error` if the
/// launch fails. The host never blocks, except under `DEVSPAN_DEBUG`: it then waits for the kernel,
/// and throws `out_of_bounds` for a bad index. That error counts the kernel's arguments from 0.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const launch_config& config,
            const Arguments&... arguments) {
  static_assert(sizeof...(Parameters) == sizeof...(Arguments),
                "devspan: give launch one argument for each of the kernel's parameters");
  detail::participant_set operands;
  [[maybe_unused]] const auto add_if = [&](bool is_wanted, [[maybe_unused]] const auto& argument) {
    if constexpr (detail::holds_operands<std::decay_t<decltype(argument)>>) {
      if (is_wanted) operands.add(argument);
    }
  };
  (add_if(detail::is_written<Parameters, Arguments>(), arguments), ...);
  (add_if(!detail::is_written<Parameters, Arguments>(), arguments), ...);
  [&](const Parameters&... values) {
    if (config.grid.x == 0 || config.grid.y == 0 || config.grid.z == 0) return;
    detail::work_scope scope(detail::or_those_of_the_call(operands, config), config.stream);
#ifdef DEVSPAN_DEBUG
    detail::fault_watch watch(scope.work(), detail::suspects_among(values...),
                              &detail::linked_notes);
#endif
    detail::launch_on(scope.work().stream, reinterpret_cast<const void*>(kernel), config,
                      {&values...});
    scope.finish();
#ifdef DEVSPAN_DEBUG
    watch.finish();
#endif
  }(detail::to_parameter<Parameters>(arguments)...);
}

DEVSPAN_DETAIL_END_BY_MODE
DEVSPAN_DETAIL_END
