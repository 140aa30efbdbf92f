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

  /// Makes the earlier context current again.
  DEVSPAN_DETAIL_LOCAL ~context_guard() {
    CUcontext popped = nullptr;
    if (pop_ != nullptr) pop_(&popped);
  }

  /// A guard cannot be copied or moved.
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
  const driver_table& table = driver();
  CUresult status = table.stream_context(stream, &context);
  if (status == CUDA_ERROR_NOT_SUPPORTED && table.stream_green_context != nullptr) {
    void* green = nullptr;  // before CUDA 13, the driver answers for these only in two steps
    check(table.stream_green_context(stream, &green), "cuStreamGetGreenCtx");
    if (green != nullptr) status = table.context_from_green(&context, green);
  }
  check(status, "cuStreamGetCtx");
  return context;
}

/// How many of its device's multiprocessors the current context has. A green context has only some.
inline index_t usable_multiprocessors(index_t on_device) {
  if (driver().context_resource == nullptr) return on_device;  // it has no green contexts either
  constexpr int multiprocessor_resource = 1;                   // CU_DEV_RESOURCE_TYPE_SM
  struct alignas(8) {                                          // CUdevResource, with room to grow
    unsigned char header[96];
    unsigned count;
    unsigned char rest[156];
  } answer{};
  check(driver().context_resource(current_context(), &answer, multiprocessor_resource),
        "cuCtxGetDevResource");
  return answer.count;
}

/// One life of a context. `cudaDeviceReset` ends it, with all of its streams and events, and the
/// next life has the same handle. So whatever outlasts a call checks this before it uses them.
class context_life {
 public:
  /// The present life. A null context has none.
  explicit context_life(CUcontext context) noexcept : handle_(context) { ask(handle_, id_); }

  /// Whether a context is between lives, or past its last.
  [[nodiscard]] static bool is_stopped(CUcontext context) noexcept {
    unsigned long long id = unknown;
    return !ask(context, id);
  }

  [[nodiscard]] CUcontext handle() const noexcept { return handle_; }

  /// If the driver will not say, the answer is no: memory is then kept rather than freed early.
  [[nodiscard]] bool has_ended() const noexcept {
    unsigned long long now = unknown;
    return !ask(handle_, now) || (id_ != unknown && now != unknown && now != id_);
  }

  friend bool operator==(const context_life& a, const context_life& b) noexcept {
    return a.handle_ == b.handle_ && a.id_ == b.id_;
  }

 private:
  static constexpr unsigned long long unknown = ~0ULL;

  /// False if the context, or CUDA itself, is gone.
  DEVSPAN_DETAIL_OUTLINED static bool ask(CUcontext context, unsigned long long& id) noexcept {
    if (context == nullptr) return true;
    const driver_table* table = find_driver();
    if (table == nullptr) return false;
    const CUresult status = table->context_id(context, &id);
    return status != CUDA_ERROR_CONTEXT_IS_DESTROYED && status != CUDA_ERROR_INVALID_CONTEXT &&
           status != CUDA_ERROR_DEINITIALIZED;
  }

  CUcontext handle_;
  unsigned long long id_ = unknown;
};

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
DEVSPAN_DETAIL_COMPACT inline CUcontext default_context(int device) {
  CUcontext current = current_context();
  if (current == nullptr) return primary_context(device == unknown_device ? 0 : device);
  const int current_device = device_of(nullptr);
  if (device != unknown_device && device != current_device) return primary_context(device);
  // cudaDeviceReset leaves the primary context current but stopped.
  return context_life::is_stopped(current) ? primary_context(current_device) : current;
}

}  // namespace detail
DEVSPAN_DETAIL_END
