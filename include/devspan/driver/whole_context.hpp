// Waiting for all of a context's work, without ruining a graph capture.
//
// `cuCtxSynchronize` and `cuCtxRecordEvent` ruin every capture in the context, on any thread, and
// CUDA has no way to ask whether there is one.
#pragma once

#include <atomic>

#include "devspan/driver/queue.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Blocks until all of a context's work so far is done, and harms no capture: that is what freeing
/// plain memory does. Other threads' launches stall meanwhile.
DEVSPAN_DETAIL_COLD inline void wait_for_context(CUcontext context) {
  const context_guard guard(context);
  const relaxed_capture_mode relaxed;
  CUdeviceptr byte = 0;
  if (const CUresult status = driver().allocate(&byte, 1); status != CUDA_ERROR_OUT_OF_MEMORY) {
    check(status, "cuMemAlloc");
    return check(driver().free(byte), "cuMemFree");
  }
  void* pinned_byte = nullptr;
  check(driver().allocate_pinned(&pinned_byte, 1), "cuMemAllocHost");
  check(driver().free_pinned(pinned_byte), "cuMemFreeHost");
}

/// `wait_for_context`, for a call that its user does not expect to block. Python's layer puts one
/// here that releases the GIL, which a host callback in that work may need.
inline std::atomic<void (*)(CUcontext)> wait_unexpectedly{&wait_for_context};

/// Asks the frameworks whether this thread's current stream is captured. Python's layer sets it.
inline std::atomic<bool (*)()> ask_frameworks_about_capture{nullptr};

/// Whether a capture can be seen from `work`, in its context.
inline bool sees_capture(const queue& work) {
  if (capture_of(work).active || is_barred({stream_ref::legacy(), work.context})) return true;
  const auto ask = ask_frameworks_about_capture.load(std::memory_order_relaxed);
  return ask != nullptr && ask();
}

}  // namespace detail
DEVSPAN_DETAIL_END
