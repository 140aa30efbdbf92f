// Launches one of the library's kernels, as cheaply as the device allows.
//
// From Hopper on, a kernel may start before its predecessor has ended ("programmatic dependent
// launch"), which makes a small call cheaper than a plain launch. That is safe only for a kernel
// that then waits by itself, and the instruction that waits exists only in code compiled for
// Hopper. The architecture that CUDA reports does not show this: link-time optimisation can give
// older code a newer label. So each kernel carries the proof in its launch bound.
#pragma once

#include <atomic>

#include "devspan/core/layout.hpp"
#include "devspan/driver/queue.hpp"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define DEVSPAN_DETAIL_WAITS_BY_ITSELF 1
#else
#define DEVSPAN_DETAIL_WAITS_BY_ITSELF 0
#endif

/// Declares a kernel for blocks of `threads`, which must start with `await_predecessor()`. Its
/// bound is exact if that call waits, and a warp too high if it does nothing.
#define DEVSPAN_DETAIL_KERNEL(threads) \
  __global__ void __launch_bounds__(DEVSPAN_DETAIL_BOUND(threads))
#define DEVSPAN_DETAIL_BOUND(threads) ((threads) + (DEVSPAN_DETAIL_WAITS_BY_ITSELF ? 0 : 32))

/// The same, but content with one block to a multiprocessor. Otherwise ptxas saves registers by
/// using each load before it starts the next, which costs a sum of doubles a fifth of its speed.
#define DEVSPAN_DETAIL_ROOMY_KERNEL(threads) \
  __global__ void __launch_bounds__(DEVSPAN_DETAIL_BOUND(threads), 1)

DEVSPAN_DETAIL_BEGIN
namespace detail {

#ifdef __CUDACC__
__device__ __forceinline__ void await_predecessor() {
#if DEVSPAN_DETAIL_WAITS_BY_ITSELF
  asm volatile("griddepcontrol.wait;" : : : "memory");
#endif
}

/// Lets the next kernel be launched already, if it is one that waits by itself.
__device__ __forceinline__ void admit_successor() {
#if DEVSPAN_DETAIL_WAITS_BY_ITSELF
  asm volatile("griddepcontrol.launch_dependents;");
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

/// The dynamic shared memory that the current GPU has beside a kernel's static bytes. Throws if
/// that is less than is wanted.
inline int room_in_shared_memory(std::size_t static_bytes, std::size_t wanted) {
  int total = 0;
  check(driver().device_attribute(&total, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                                  device_of(nullptr)),
        "cuDeviceGetAttribute");
  const int most = total - static_cast<int>(static_bytes);
  if (wanted > magnitude(most)) {
    fail(errc::invalid_argument, "expected at most ", most, " bytes of dynamic shared memory for ",
         "this kernel on this GPU, got ", wanted, "; use smaller tiles");
  }
  return most;
}

/// Lets a kernel use all of the device's shared memory. Always asking for the same amount keeps
/// threads that want different ones from undoing each other. Returns what is now allowed.
DEVSPAN_DETAIL_COMPACT inline int allow_shared_memory(const void* kernel, std::size_t wanted) {
  cudaFuncAttributes loaded{};
  check_launch(cudaFuncGetAttributes(&loaded, kernel));
  if (wanted <= magnitude(loaded.maxDynamicSharedSizeBytes))
    return loaded.maxDynamicSharedSizeBytes;
  const int most = room_in_shared_memory(loaded.sharedSizeBytes, wanted);
  check_launch(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
  return most;
}

struct launch_shape {
  unsigned blocks;
  int threads;
  int shared_bytes;
  int declared_threads = threads;  ///< in `DEVSPAN_DETAIL_KERNEL`
  bool is_cooperative = false;     ///< all the blocks must run at once
};

/// Whether the process has begun to exit, since this was first asked. The runtime, which was there
/// earlier, unloads its kernels only after that.
inline bool is_exiting() noexcept {
  static std::atomic<bool> has_begun{false};
  static const struct watch {
    ~watch() { has_begun = true; }
  } until_exit;
  return has_begun.load(std::memory_order_relaxed);
}

/// One for each kernel. It remembers how that kernel was loaded into each context, and launches it
/// through the driver, which spares the runtime's look-up.
class kernel_launcher {
 public:
  /// The queue's context is current. Another caller's pending error is not taken for ours.
  DEVSPAN_DETAIL_OUTLINED void launch(const void* kernel, const launch_shape& shape,
                                      const queue& work, void** arguments) {
    const loaded_kernel& loaded = find(kernel, shape.declared_threads, context_life(work.context));
    if (shape.shared_bytes > loaded.shared_allowed.load()) {
      loaded.shared_allowed = allow_shared_memory(kernel, magnitude(shape.shared_bytes));
    }
    CUlaunchAttribute manner{};
    if (shape.is_cooperative) {
      manner.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
      manner.value.cooperative = 1;
    } else if (loaded.waits_by_itself && !capture_of(work).active) {
      // Graphs keep plain edges, which every driver and every consumer of a graph understands.
      manner.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
      manner.value.programmaticStreamSerializationAllowed = 1;
    }

    CUlaunchConfig config{};
    config.gridDimX = shape.blocks;
    config.blockDimX = static_cast<unsigned>(shape.threads);
    config.gridDimY = config.gridDimZ = config.blockDimY = config.blockDimZ = 1;
    config.sharedMemBytes = static_cast<unsigned>(shape.shared_bytes);
    config.hStream = work.stream;
    config.attrs = &manner;
    config.numAttrs = manner.id == CU_LAUNCH_ATTRIBUTE_IGNORE ? 0 : 1;
    check(driver().launch(&config, loaded.function, arguments, nullptr), "launching a kernel");
  }

 private:
  /// Never freed, since other threads may be reading it.
  struct loaded_kernel {
    context_life context;
    CUfunction function;
    bool waits_by_itself;
    mutable std::atomic<int> shared_allowed;  ///< dynamic bytes
    const loaded_kernel* older;
  };

  const loaded_kernel& find(const void* kernel, int threads, const context_life& context) {
    const loaded_kernel* found = newest_.load(std::memory_order_acquire);
    while (found != nullptr && !(found->context == context)) found = found->older;
    return found != nullptr && !is_exiting() ? *found : load(kernel, threads, context);
  }

  DEVSPAN_DETAIL_COMPACT const loaded_kernel& load(const void* kernel, int threads,
                                                   const context_life& context) {
    cudaFuncAttributes attributes{};
    cudaFunction_t function = nullptr;
    check_launch(cudaFuncGetAttributes(&attributes, kernel));
    check_launch(cudaGetFuncBySymbol(&function, kernel));
    static_cast<void>(is_exiting());
    auto* const fresh = new loaded_kernel{context,
                                          function,
                                          proves_waiting(attributes, threads),
                                          {attributes.maxDynamicSharedSizeBytes},
                                          newest_.load()};
    while (!newest_.compare_exchange_weak(fresh->older, fresh)) {
    }
    return *fresh;
  }

  std::atomic<const loaded_kernel*> newest_{nullptr};
};

}  // namespace detail
DEVSPAN_DETAIL_END
