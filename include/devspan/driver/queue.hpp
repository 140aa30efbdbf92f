// A stream together with its context, and what may be done to one during a graph capture.
#pragma once

#include "devspan/driver/context.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// A stream's full identity: the default handles name a different stream in every context.
struct queue {
  stream_ref stream;
  CUcontext context = nullptr;

  friend bool operator==(const queue& a, const queue& b) noexcept {
    return a.stream == b.stream && a.context == b.context;
  }
};

inline bool is_real(stream_ref stream) noexcept {
  return !stream.is_default() && !stream.is_unordered();
}

/// The queue that `stream` names for memory placed at `where`.
DEVSPAN_DETAIL_OUTLINED inline queue resolve(stream_ref stream, const placement& where) {
  if (is_real(stream)) return {stream, context_of(stream)};
  return {stream.get(), where.context != nullptr ? where.context : default_context(where.device)};
}

/// Where device memory is that was allocated on a queue.
inline placement place_on(const queue& work) {
  placement where = on_device(memory_kind::device, device_of(work.context), work.stream);
  where.context = work.context;
  return where;
}

/// Refuses a stream on another device than the memory that it is to work on.
inline void require_on_device(const queue& work, int device) {
  if (const int found = device_of(work.context); found != device) {
    fail(errc::device_mismatch, "expected a stream of cuda:", device,
         ", where the memory is, got one of cuda:", found, "; pass a stream of that device");
  }
}

struct capture {
  bool active = false;
  cuuint64_t id = 0;
  CUgraph graph = nullptr;
};

/// The graph capture that a queue is part of.
DEVSPAN_DETAIL_OUTLINED inline capture capture_of(const queue& work) {
  if (work.stream == stream_ref::legacy()) return {};  // it cannot be captured
  const context_guard guard(work.stream.is_default() ? work.context : nullptr);
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  capture result;
  check(driver().stream_capture(work.stream, &status, &result.id, &result.graph, nullptr, nullptr),
        "cuStreamGetCaptureInfo");
  result.active = status != CU_STREAM_CAPTURE_STATUS_NONE;
  return result.active ? result : capture{};
}

/// Whether any use of a queue would ruin a capture on another. That is so for the legacy stream
/// while a stream that synchronises with it is captured. Asking does no harm.
inline bool is_barred(const queue& work) {
  if (work.stream != stream_ref::legacy()) return false;
  const context_guard guard(work.context);
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver().stream_capture(work.stream, &status, nullptr, nullptr, nullptr, nullptr) ==
         CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

/// Calls `done(data)` once the graph being captured, and every instance of it, is gone, or soon if
/// this throws. It runs on the driver's thread, where CUDA must not be called.
DEVSPAN_DETAIL_COMPACT inline void call_when_graph_goes(const capture& joined, CUhostFn done,
                                                        void* data) {
  stay_loaded();
  CUuserObject object = nullptr;
  CUresult status =
      driver().user_object_create(&object, data, done, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  if (status != CUDA_SUCCESS) done(data);
  check(status, "cuUserObjectCreate");
  status = driver().graph_retain(joined.graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
  if (status != CUDA_SUCCESS) driver().user_object_release(object, 1);
  check(status, "cuGraphRetainUserObject");
}

/// Refuses to block the host on a captured stream, which would ruin the capture.
inline void require_not_captured(const queue& work, const char* action) {
  if (!capture_of(work).active) return;
  fail(errc::unsupported, action, " waits for stream ", hex{work.stream.handle()},
       ", which is being captured into a graph; do it outside the capture");
}

/// While it lives, this thread may wait for or free things outside a capture without ruining it.
class relaxed_capture_mode {
 public:
  relaxed_capture_mode() : driver_(driver()) {
    check(driver_.exchange_capture_mode(&mode_), "cuThreadExchangeStreamCaptureMode");
  }
  ~relaxed_capture_mode() { driver_.exchange_capture_mode(&mode_); }
  relaxed_capture_mode(const relaxed_capture_mode&) = delete;
  relaxed_capture_mode& operator=(const relaxed_capture_mode&) = delete;

 private:
  const driver_table& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

inline void wait_on_host(const queue& work) {
  const relaxed_capture_mode relaxed;
  const context_guard guard(work.context);
  check(driver().stream_synchronize(work.stream), "cuStreamSynchronize");
}

inline void wait_on_host(CUcontext context) {
  const context_guard guard(context);
  check(driver().context_synchronize(), "cuCtxSynchronize");
}

}  // namespace detail
DEVSPAN_DETAIL_END
