// The events that order one queue after another, and that tell when work is done.
#pragma once

#include "devspan/driver/queue.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// A point that queued work will reach.
class event {
 public:
  /// The end of a queue's work so far.
  DEVSPAN_DETAIL_OUTLINED explicit event(const queue& work) : event(driver(), work.context) {
    move_to(work);
  }

  /// The end of all of a context's work so far. It needs `driver().context_record`, and ruins any
  /// graph capture in that context.
  explicit event(CUcontext context) : event(driver(), context) {
    check(driver_.context_record(context, handle_), "cuCtxRecordEvent");
  }

  ~event() {
    if (handle_ != nullptr) driver_.event_destroy(handle_);
  }
  event(const event&) = delete;
  event& operator=(const event&) = delete;

  /// Makes this the end of a queue's work so far. The queue is in the event's own context.
  void move_to(const queue& work) {
    const context_guard guard(work.context);
    check(driver_.event_record(handle_, work.stream), "cuEventRecord");
  }

  /// Makes later work on `other`, in any context, wait for this point.
  DEVSPAN_DETAIL_OUTLINED void precede(const queue& other) const {
    const context_guard guard(other.context);
    check(driver_.stream_wait(other.stream, handle_, 0), "cuStreamWaitEvent");
  }

  /// Whether the work is known to be done. Safe during any capture.
  [[nodiscard]] bool is_reached() const {
    const relaxed_capture_mode relaxed;
    return driver_.event_query(handle_) == CUDA_SUCCESS;
  }

  /// Blocks until the work is done. Safe during any capture.
  void wait_on_host() const {
    const relaxed_capture_mode relaxed;
    check(driver_.event_synchronize(handle_), "cuEventSynchronize");
  }

  /// For an event whose context has ended, where even destroying it would crash.
  void abandon() noexcept { handle_ = nullptr; }

 private:
  /// Delegating to this makes the destructor run if the rest of the construction throws.
  DEVSPAN_DETAIL_OUTLINED event(const driver_table& table, CUcontext context) : driver_(table) {
    const context_guard guard(context);
    check(driver_.event_create(&handle_, CU_EVENT_DISABLE_TIMING), "cuEventCreate");
  }

  const driver_table& driver_;
  CUevent handle_ = nullptr;
};

}  // namespace detail
DEVSPAN_DETAIL_END
