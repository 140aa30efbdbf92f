// Launches one of the library's kernels, as cheaply as the device allows.
#pragma once

#include <atomic>
#include <cstdint>

#include "devspan/driver/queue.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

struct launch_shape {
  unsigned blocks;
  int threads;
  int shared_bytes;
};

/// One for each kernel. From Hopper on it uses programmatic dependent launch, which makes a small
/// call cheaper than a plain launch. The kernel must then wait for its predecessor itself, which it
/// does only if it was compiled for such a device.
class kernel_launcher {
 public:
  /// The queue's context is current. A failure is reported by the exception alone, and another
  /// caller's pending error is not taken for ours.
  DEVSPAN_DETAIL_OUTLINED void launch(const void* kernel, const launch_shape& shape,
                                      const queue& work, void** arguments) {
    cudaLaunchAttribute early{};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    // Graphs keep plain edges, which every driver and every consumer of a graph understands.
    const bool starts_early = waits_by_itself(kernel) && !capture_of(work).active;
    const cudaLaunchConfig_t config{{shape.blocks, 1, 1},
                                    {static_cast<unsigned>(shape.threads), 1, 1},
                                    static_cast<std::size_t>(shape.shared_bytes),
                                    work.stream,
                                    &early,
                                    starts_early ? 1U : 0U};
    report(cudaLaunchKernelExC(&config, kernel, arguments));
  }

 private:
  static void report(cudaError_t status) {
    if (status == cudaSuccess) return;
    cudaGetLastError();
    check(status, "launching a kernel");
  }

  bool waits_by_itself(const void* kernel) {
    const int device = device_of(nullptr);
    if (device >= 32) return false;
    const std::uint64_t asked = std::uint64_t{1} << 2 * device;
    const std::uint64_t waits = 2 * asked;
    if ((answers_.load(std::memory_order_relaxed) & asked) == 0) {
      cudaFuncAttributes attributes{};
      report(cudaFuncGetAttributes(&attributes, kernel));
      answers_.fetch_or(asked | (attributes.ptxVersion >= 90 ? waits : 0),
                        std::memory_order_relaxed);
    }
    return (answers_.load(std::memory_order_relaxed) & waits) != 0;
  }

  std::atomic<std::uint64_t> answers_{0};  // two bits for each device
};

}  // namespace detail
DEVSPAN_DETAIL_END
