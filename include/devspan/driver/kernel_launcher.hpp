// Launches one of the library's kernels, as cheaply as the device allows.
//
// From Hopper on, a kernel may start before its predecessor has ended ("programmatic dependent
// launch"), which makes a small call cheaper than a plain launch. That is safe only for a kernel
// that then waits by itself, and the instruction that waits exists only in code compiled for
// Hopper. The architecture that CUDA reports does not show this: link-time optimisation can give
// older code a newer label. So each kernel carries the proof in its launch bound.
#pragma once

#include <atomic>
#include <cstdint>

#include "devspan/driver/queue.hpp"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define DEVSPAN_DETAIL_WAITS_BY_ITSELF 1
#else
#define DEVSPAN_DETAIL_WAITS_BY_ITSELF 0
#endif

/// Declares a kernel for blocks of `threads`, which must start with `await_predecessor()`. Its
/// bound is exact if that call waits, and a warp too high if it does nothing.
#define DEVSPAN_DETAIL_KERNEL(threads) \
  __global__ void __launch_bounds__((threads) + (DEVSPAN_DETAIL_WAITS_BY_ITSELF ? 0 : 32))

DEVSPAN_DETAIL_BEGIN
namespace detail {

#ifdef __CUDACC__
__device__ __forceinline__ void await_predecessor() {
#if DEVSPAN_DETAIL_WAITS_BY_ITSELF
  asm volatile("griddepcontrol.wait;" : : : "memory");
#endif
}
#endif

/// Whether the code that CUDA loaded for a `DEVSPAN_DETAIL_KERNEL(threads)` waits by itself.
constexpr bool proves_waiting(const cudaFuncAttributes& loaded, int threads) noexcept {
  return loaded.ptxVersion >= 90 && loaded.maxThreadsPerBlock == threads;
}

/// Throws if a launch failed. The exception alone reports it: the runtime's error is cleared.
inline void check_launch(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  check(status, "launching a kernel");
}

struct launch_shape {
  unsigned blocks;
  int threads;
  int shared_bytes;
};

/// One for each kernel. It remembers on which devices that kernel may start early.
class kernel_launcher {
 public:
  /// The queue's context is current. Another caller's pending error is not taken for ours.
  DEVSPAN_DETAIL_OUTLINED void launch(const void* kernel, const launch_shape& shape,
                                      const queue& work, void** arguments) {
    cudaLaunchAttribute early{};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    // Graphs keep plain edges, which every driver and every consumer of a graph understands.
    const bool starts_early = waits_by_itself(kernel, shape.threads) && !capture_of(work).active;
    const cudaLaunchConfig_t config{{shape.blocks, 1, 1},
                                    {static_cast<unsigned>(shape.threads), 1, 1},
                                    static_cast<std::size_t>(shape.shared_bytes),
                                    work.stream,
                                    &early,
                                    starts_early ? 1U : 0U};
    check_launch(cudaLaunchKernelExC(&config, kernel, arguments));
  }

 private:
  bool waits_by_itself(const void* kernel, int threads) {
    const int device = device_of(nullptr);
    if (device >= 32) return false;
    const std::uint64_t asked = std::uint64_t{1} << 2 * device;
    const std::uint64_t waits = 2 * asked;
    if ((answers_.load(std::memory_order_relaxed) & asked) == 0) {
      cudaFuncAttributes loaded{};
      check_launch(cudaFuncGetAttributes(&loaded, kernel));
      answers_.fetch_or(asked | (proves_waiting(loaded, threads) ? waits : 0),
                        std::memory_order_relaxed);
    }
    return (answers_.load(std::memory_order_relaxed) & waits) != 0;
  }

  std::atomic<std::uint64_t> answers_{0};  // two bits for each device
};

}  // namespace detail
DEVSPAN_DETAIL_END
