// CUDA's failures as exceptions, and access to a driver that works.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "devspan/core/error.hpp"
#include "devspan/driver/table.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED

/// A failure of CUDA itself. Its `code()` is `errc::cuda`.
class cuda_error : public error {
 public:
  /// From a `CUresult` or `cudaError_t`. `check` is the usual way to make one.
  cuda_error(int status, const std::string& message)
      : error(errc::cuda, message), status_(status) {}

  /// The `CUresult` or `cudaError_t`. The two agree on the numbers that they share.
  [[nodiscard]] int status() const noexcept { return status_; }

 private:
  int status_;
};

DEVSPAN_DETAIL_END_SHARED

DEVSPAN_DETAIL_BEGIN
namespace detail {

[[noreturn]] DEVSPAN_DETAIL_COLD inline void fail_cuda(int status, const char* action,
                                                       const char* name, const char* meaning) {
  throw cuda_error(
      status, concat(action, " failed with ", name != nullptr ? name : "an error", " (", status,
                     ")", meaning != nullptr ? ": " : "", meaning != nullptr ? meaning : ""));
}

[[noreturn]] DEVSPAN_DETAIL_COLD inline void fail_driver(CUresult status, const char* action) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (const driver_table* table = find_driver()) {
    table->error_name(status, &name);
    table->error_string(status, &meaning);
  }
  fail_cuda(static_cast<int>(status), action, name, meaning);
}

[[noreturn]] DEVSPAN_DETAIL_COLD inline void fail_no_driver() {
  throw cuda_error(static_cast<int>(cudaErrorInsufficientDriver),
                   "no CUDA driver is installed (one for CUDA 12.0 or later is needed)");
}

}  // namespace detail

/// Throws `cuda_error` unless a driver call succeeded. `action` opens the message.
inline void check(CUresult status, const char* action = "a CUDA driver call") {
  if (status != CUDA_SUCCESS) detail::fail_driver(status, action);
}

/// Throws `cuda_error` unless a runtime call succeeded. `action` opens the message.
inline void check(cudaError_t status, const char* action = "a CUDA runtime call") {
  if (status == cudaSuccess) return;
  detail::fail_cuda(static_cast<int>(status), action, cudaGetErrorName(status),
                    cudaGetErrorString(status));
}

namespace detail {

/// The initialised driver. Throws `cuda_error` if there is none. Creates no context.
DEVSPAN_DETAIL_OUTLINED inline const driver_table& driver() {
  static std::atomic<const driver_table*> initialised{nullptr};
  const driver_table* table = find_driver();
  if (table == nullptr) fail_no_driver();
  if (initialised.load(std::memory_order_acquire) != table) {
    check(table->init(0), "initialising the CUDA driver");
    initialised.store(table, std::memory_order_release);
  }
  return *table;
}

}  // namespace detail
DEVSPAN_DETAIL_END
