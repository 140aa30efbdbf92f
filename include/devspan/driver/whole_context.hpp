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
DEVSPAN_DETAIL_COMPACT inline void wait_for_context(CUcontext context) {
  const context_guard guard(context);
  const relaxed_capture_mode relaxed;
  const driver_table& table = driver();
  CUdeviceptr byte = 0;
  void* pinned_byte = nullptr;  // for a GPU that is full
  const bool has_waited = table.allocate(&byte, 1) == CUDA_SUCCESS
                              ? table.free(byte) == CUDA_SUCCESS
                              : table.allocate_pinned(&pinned_byte, 1) == CUDA_SUCCESS &&
                                    table.free_pinned(pinned_byte) == CUDA_SUCCESS;
  if (has_waited) return;
  wait_on_host(context);  // the caller is about to free memory, so this matters more than a capture
  if (byte != 0) table.free(byte);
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
