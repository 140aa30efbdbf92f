// Waiting for a whole context, which any graph capture in it does not survive.
#pragma once

#include <atomic>

#include "devspan/driver/queue.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Asks the frameworks whether this thread's current stream is captured. Python's layer sets it.
inline std::atomic<bool (*)()> ask_frameworks_about_capture{nullptr};

/// Whether a capture can be seen from `work`, in its context. CUDA has no way to ask about all of
/// a context's streams.
inline bool sees_capture(const queue& work) {
  if (capture_of(work).active || is_barred({stream_ref::legacy(), work.context})) return true;
  const auto ask = ask_frameworks_about_capture.load(std::memory_order_relaxed);
  return ask != nullptr && ask();
}

enum class capturing : bool { no, yes };

/// Blocks until all of a context's work so far is done.
DEVSPAN_DETAIL_COLD inline void wait_for_context(CUcontext context, capturing caller) {
  if (caller == capturing::no) return wait_on_host(context);
  // cuCtxSynchronize would ruin the capture. Freeing plain memory waits just as long, and does not.
  const context_guard guard(context);
  const relaxed_capture_mode relaxed;
  CUdeviceptr byte = 0;
  check(driver().allocate(&byte, 1), "cuMemAlloc");
  check(driver().free(byte), "cuMemFree");
}

}  // namespace detail
DEVSPAN_DETAIL_END
