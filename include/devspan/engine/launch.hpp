// The kernel that runs a walker, and its launch. Only a CUDA compiler sees these.
#pragma once

#include "devspan/driver/kernel_launcher.hpp"
#include "devspan/engine/schedule.hpp"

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
    extern __shared__ __align__(sector_bytes) unsigned char devspan_tile[];
    return static_cast<shared_address>(__cvta_generic_to_shared(devspan_tile));
  }
};

template <class Walker, class Function>
DEVSPAN_DETAIL_KERNEL(Walker::threads)
walk(const Walker walker, Function function) {
  await_predecessor();
  if constexpr (std::is_base_of_v<has_scalars, Function>) function.fetch_scalars();
  // Called from device code proper, a host-only function is an error and not a silent no-op.
  auto on_device = [&](const auto&... inputs) { return function(inputs...); };
  walker.run(blockIdx.x, block_team{}, on_device);
}

template <auto Kernel, class... Arguments>
void launch_kernel(const launch_shape& shape, const queue& work, const Arguments&... arguments) {
  static_assert(std::is_same_v<decltype(Kernel), void (*)(Arguments...)>);
  static kernel_launcher launcher;
  const void* pointers[] = {&arguments...};
  launcher.launch(reinterpret_cast<const void*>(Kernel), shape, work, const_cast<void**>(pointers));
}

/// Runs `function` over a plan, on a stream of the current context.
template <class Out, class... In, class Function>
void run_on_device(const plan& layout, const queue& work, const Function& function) {
  schedule<sizeof(Function) + alignof(Function), Out, In...>(layout, [&](const auto& walker) {
    using walker_type = std::decay_t<decltype(walker)>;
    launch_kernel<&walk<walker_type, Function>>(
        {walker.blocks(), walker_type::threads, walker.shared_bytes()}, work, walker, function);
  });
}

#else

template <class Out, class... In, class Function>
void run_on_device(const plan& /*layout*/, const queue& /*work*/, const Function& /*function*/) {
  static_assert(always_false<Function>,
                "devspan: work on device views needs a kernel; compile this file with nvcc");
}

#endif

}  // namespace detail
DEVSPAN_DETAIL_END
