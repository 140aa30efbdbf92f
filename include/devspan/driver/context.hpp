// Finding contexts, and making one current for a while.
#pragma once

#include "devspan/core/placement.hpp"
#include "devspan/driver/cuda_error.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

inline CUcontext current_context() {
  CUcontext context = nullptr;
  check(driver().context_current(&context), "cuCtxGetCurrent");
  return context;
}

}  // namespace detail
DEVSPAN_DETAIL_END

DEVSPAN_DETAIL_BEGIN_SHARED

/// Makes a context current until the guard ends, by push and pop, so that the thread's stack ends
/// as it began. `cudaSetDevice` would instead evict a context such as PyCUDA's.
class context_guard {
 public:
  /// A null context changes nothing.
  DEVSPAN_DETAIL_LOCAL DEVSPAN_DETAIL_OUTLINED explicit context_guard(CUcontext context) {
    if (context == nullptr || context == detail::current_context()) return;
    const detail::driver_table& driver = detail::driver();
    check(driver.context_push(context), "cuCtxPushCurrent");
    pop_ = driver.context_pop;
  }

  DEVSPAN_DETAIL_LOCAL ~context_guard() {
    CUcontext popped = nullptr;
    if (pop_ != nullptr) pop_(&popped);
  }

  context_guard(const context_guard&) = delete;
  context_guard& operator=(const context_guard&) = delete;

 private:
  CUresult(CUDAAPI* pop_)(CUcontext*) = nullptr;  ///< null if nothing was pushed
};

DEVSPAN_DETAIL_END_SHARED

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// A null context stands for the current one.
DEVSPAN_DETAIL_OUTLINED inline int device_of(CUcontext context) {
  const context_guard guard(context);
  CUdevice device = 0;
  check(driver().context_device(&device), "cuCtxGetDevice");
  return device;
}

/// The context of a stream that is not a default one. Safe during a capture.
inline CUcontext context_of(stream_ref stream) {
  CUcontext context = nullptr;
  check(driver().stream_context(stream, &context), "cuStreamGetCtx");
  return context;
}

/// If nobody has started the device's primary context, this does, and keeps it for the life of the
/// process as the runtime would.
inline CUcontext primary_context(int device) {
  unsigned flags = 0;
  int was_active = 0;
  check(driver().primary_state(device, &flags, &was_active), "cuDevicePrimaryCtxGetState");
  CUcontext context = nullptr;
  check(driver().primary_retain(&context, device), "cuDevicePrimaryCtxRetain");
  if (was_active != 0) driver().primary_release(device);
  return context;
}

/// The current context if it is on `device`, else that device's primary one. With an unknown
/// device, any current context will do, and failing that device 0's.
DEVSPAN_DETAIL_COLD inline CUcontext default_context(int device) {
  CUcontext current = current_context();
  if (current != nullptr && (device == unknown_device || device_of(current) == device)) {
    return current;
  }
  return primary_context(device == unknown_device ? 0 : device);
}

}  // namespace detail
DEVSPAN_DETAIL_END
