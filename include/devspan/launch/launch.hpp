// Launches your own kernel on views, in one call.
#pragma once

#include <cstddef>
#include <type_traits>

#include "devspan/driver/kernel_launcher.hpp"
#include "devspan/driver/work_scope.hpp"
#include "devspan/launch/arguments.hpp"
#include "devspan/launch/launch_config.hpp"
#include "devspan/memory/bound_call.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

DEVSPAN_DETAIL_OUTLINED inline void launch_in_scope(const void* kernel, const launch_config& config,
                                                    participant_set& operands,
                                                    std::initializer_list<const void*> arguments) {
  if (config.grid.x == 0 || config.grid.y == 0 || config.grid.z == 0) return;
  if (bound_call* call = config.stream || operands.has_memory() ? nullptr : current_call()) {
    operands.clear();
    call->add_arrays_to(operands);
  }
  work_scope scope(operands, config.stream);
  const auto try_launch = [&] {
    return cudaLaunchKernel(kernel, config.grid, config.block,
                            const_cast<void**>(arguments.begin()), config.shared_bytes,
                            scope.work().stream);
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
  scope.finish();
}

}  // namespace detail

/// `kernel<<<grid, block, shared_bytes>>>(arguments...)`, inside the `launch_scope` of the views
/// and arrays among the arguments. The first that the kernel can write to counts as the output.
/// With no view and no stream, a launch in a bound function runs on the stream of that call.
///
/// Each argument converts to its parameter. An array gives its view. A view that promises less than
/// the parameter, in layout or rank, is checked as by `any_view::as`. For a pointer, a view must
/// be row-major. An empty `std::optional` gives a view of nothing or a null pointer, and an integer
/// that does not fit throws `overflow`. An empty grid launches nothing. Throws `cuda_error` if the
/// launch fails. The host never blocks.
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
    detail::launch_in_scope(reinterpret_cast<const void*>(kernel), config, operands, {&values...});
  }(detail::to_parameter<Parameters>(arguments)...);
}

DEVSPAN_DETAIL_END
