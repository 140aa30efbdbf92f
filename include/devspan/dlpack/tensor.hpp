// DLPack's structs, and the handle that owns one.
#pragma once

#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#elif __has_include("devspan/bundled/dlpack.h")
#include "devspan/bundled/dlpack.h"  // put there by CMake
#else
#error "devspan: dlpack/dlpack.h was not found. Install DLPack, or set DEVSPAN_DLPACK_INCLUDE_DIR."
#endif

#include <memory>

#include "devspan/core/config.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED

/// Calls a managed tensor's deleter, if it has one.
struct dlpack_deleter {
  /// `tensor` is not null.
  template <class Managed>
  void operator()(Managed* tensor) const noexcept {
    if (tensor->deleter != nullptr) tensor->deleter(tensor);
  }
};

/// Owns a `DLManagedTensor` or `DLManagedTensorVersioned`. `release()` hands it to a consumer.
template <class Managed>
using dlpack_ptr = std::unique_ptr<Managed, dlpack_deleter>;

DEVSPAN_DETAIL_END_SHARED
