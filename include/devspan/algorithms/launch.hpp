// The kernel that runs a walker, and its launch. Only a CUDA compiler sees these.
#pragma once

#include "devspan/algorithms/schedule.hpp"
#include "devspan/driver/cuda_error.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The base of a function with scalars in memory, which its `fetch_scalars()` reads once a thread.
struct has_scalars {};

#ifdef __CUDACC__

/// The threads of a block.
struct block_team {
  template <class Step>
  __device__ __forceinline__ void each(const Step& step) const {
    step(threadIdx.x);
  }
  __device__ __forceinline__ void sync() const { __syncthreads(); }
  [[nodiscard]] __device__ __forceinline__ shared_address shared() const {
    extern __shared__ __align__(16) unsigned char devspan_tile[];
    return static_cast<shared_address>(__cvta_generic_to_shared(devspan_tile));
  }
};

template <class Walker, class Function>
__global__ void __launch_bounds__(Walker::threads) walk(const Walker walker, Function function) {
  if constexpr (std::is_base_of_v<has_scalars, Function>) function.fetch_scalars();
  // Called from device code proper, a host-only function is an error and not a silent no-op.
  auto on_device = [&](const auto&... inputs) { return function(inputs...); };
  walker.run(blockIdx.x, block_team{}, on_device);
}

/// A failure is reported by the exception alone, and another caller's pending error is not taken
/// for ours.
template <class... Parameters>
void launch_kernel(void (*kernel)(Parameters...), u32 blocks, int threads, int shared_bytes,
                   stream_ref stream, const Parameters&... arguments) {
  const void* pointers[] = {&arguments...};
  const cudaError_t status = cudaLaunchKernel(
      reinterpret_cast<const void*>(kernel), dim3(blocks), dim3(static_cast<unsigned>(threads)),
      const_cast<void**>(pointers), static_cast<std::size_t>(shared_bytes), stream);
  if (status == cudaSuccess) return;
  cudaGetLastError();
  check(status, "launching a kernel");
}

/// Runs `function` over a plan, on a stream of the current context.
template <class Out, class... In, class Function>
void run_on_device(const plan& layout, stream_ref stream, const Function& function) {
  schedule<sizeof(Function) + alignof(Function), Out, In...>(layout, [&](const auto& walker) {
    using walker_type = std::decay_t<decltype(walker)>;
    launch_kernel(&walk<walker_type, Function>, walker.blocks(), walker_type::threads,
                  walker.shared_bytes(), stream, walker, function);
  });
}

#else

template <class Out, class... In, class Function>
void run_on_device(const plan& /*layout*/, stream_ref /*stream*/, const Function& /*function*/) {
  static_assert(always_false<Function>,
                "devspan: work on device views needs a kernel; compile this file with nvcc");
}

#endif

}  // namespace detail
DEVSPAN_DETAIL_END
