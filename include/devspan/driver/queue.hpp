// A stream together with its context, and the events that order one after another.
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
  // The legacy stream cannot be captured, and asking about it is an error during some captures.
  if (work.stream == stream_ref::legacy()) return {};
  const context_guard guard(work.stream.is_default() ? work.context : nullptr);
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  capture result;
  check(driver().stream_capture(work.stream, &status, &result.id, &result.graph, nullptr, nullptr),
        "cuStreamGetCaptureInfo");
  result.active = status != CU_STREAM_CAPTURE_STATUS_NONE;
  return result.active ? result : capture{};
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

/// The point that a queue's work has reached when the event is made.
class event {
 public:
  DEVSPAN_DETAIL_OUTLINED explicit event(const queue& work) : event(driver()) {
    const context_guard guard(work.context);  // an event is recorded only in its own context
    check(driver_.event_create(&handle_, CU_EVENT_DISABLE_TIMING), "cuEventCreate");
    check(driver_.event_record(handle_, work.stream), "cuEventRecord");
  }
  ~event() {
    if (handle_ != nullptr) driver_.event_destroy(handle_);
  }
  event(const event&) = delete;
  event& operator=(const event&) = delete;

  /// Makes later work on `other`, in any context, wait for this point.
  DEVSPAN_DETAIL_OUTLINED void precede(const queue& other) const {
    const context_guard guard(other.context);
    check(driver_.stream_wait(other.stream, handle_, 0), "cuStreamWaitEvent");
  }

  /// False once the work is done, or has failed and never will be.
  [[nodiscard]] bool is_pending() const {
    return driver_.event_query(handle_) == CUDA_ERROR_NOT_READY;
  }

 private:
  /// Delegating to this makes the destructor run if the rest of the construction throws.
  explicit event(const driver_table& table) noexcept : driver_(table) {}

  const driver_table& driver_;
  CUevent handle_ = nullptr;
};

}  // namespace detail
DEVSPAN_DETAIL_END
