// Catches a `__global__` function that was bound in place of the host function that launches it.
//
// Its address has an ordinary function's type. Calling that does nothing, except leave an error in
// the CUDA runtime.
#pragma once

#include <cuda_runtime_api.h>

#include <utility>

#include "devspan/binding/classify.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::binding {

constexpr bool is_device_view(const parameter& each) noexcept {
  return each.holds == category::view && each.spec != nullptr && each.spec->kind != flavor::host;
}

/// Only a function with a device view is watched, since asking the runtime starts CUDA.
template <class Function>
inline constexpr bool may_be_kernel = false;
#ifdef __CUDACC__
template <class... Parameters>
inline constexpr bool may_be_kernel<void (*)(Parameters...)> =
    (is_device_view(classify<Parameters>()) || ...);
#endif

/// `function`, but a call throws `unsupported` if it proves to be a kernel.
template <class... Parameters>
auto refusing_a_kernel(void (*function)(Parameters...)) {
  return [function](Parameters... arguments) {
    function(std::forward<Parameters>(arguments)...);
    if (cudaPeekAtLastError() != cudaErrorMissingConfiguration) return;
    cudaGetLastError();
    fail(errc::unsupported, "expected a host function, got a __global__ kernel; bind a function ",
         "that starts it with devspan::launch(kernel, {grid, block}, arguments...)");
  };
}

}  // namespace detail::binding
DEVSPAN_DETAIL_END
