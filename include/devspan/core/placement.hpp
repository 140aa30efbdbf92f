// Where a view's memory lives, and on which stream its owner works.
#pragma once

#include "devspan/core/stream_ref.hpp"

#ifndef __CUDACC_RTC__
#include <string>
#endif

struct CUctx_st;  // what CUcontext points to

DEVSPAN_DETAIL_BEGIN_SHARED

/// What sort of memory an address is in.
enum class memory_kind : unsigned char {
  device,    ///< GPU memory, which the host cannot read
  managed,   ///< unified memory
  pinned,    ///< page-locked host memory, which the GPU can reach
  pageable,  ///< anything CUDA does not know
};

namespace detail {

inline constexpr int unknown_device = -1;  ///< public signatures spell it out

struct placement {
  CUctx_st* context = nullptr;  ///< null until a launch if the driver was never asked
  stream_ref stream;
  int device = unknown_device;
  memory_kind kind = memory_kind::device;
  bool for_host = false;          ///< the host may dereference the view's pointer
  bool for_device = true;         ///< kernels may
  bool is_labelled_host = false;  ///< its producer calls it CPU memory, and so does an export
};

/// Memory that only the CPU is to touch.
DEVSPAN_HOST_DEVICE constexpr placement on_host(memory_kind kind = memory_kind::pageable) noexcept {
  return {nullptr, stream_ref::unordered(), unknown_device, kind, true, false};
}

/// Memory for kernels, as its owner labels it.
DEVSPAN_HOST_DEVICE constexpr placement on_device(memory_kind kind, int device,
                                                  stream_ref stream) noexcept {
  return {nullptr, stream, device, kind, kind != memory_kind::device, true};
}

struct access;

/// The bases of public types. Argument-dependent lookup searches the namespace of every base, so
/// this one holds no function, and its classes befriend none.
namespace bases {

/// The base of every view: its placement, and the accessors for it.
class placed {
 public:
  /// The device's ordinal, or -1 for host views and where the driver was not asked.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr int device() const noexcept { return where_.device; }
  /// The `CUcontext` that a default stream refers to; null where the driver was not asked.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr CUctx_st* context() const noexcept {
    return where_.context;
  }
  /// The stream on which the memory's owner works.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr stream_ref stream() const noexcept {
    return where_.stream;
  }
  /// What sort of memory it is.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr memory_kind kind() const noexcept {
    return where_.kind;
  }

 protected:
  DEVSPAN_HOST_DEVICE constexpr explicit placed(const placement& where) noexcept : where_(where) {}

  placement where_;

  friend struct detail::access;
};

}  // namespace bases

using bases::placed;

/// The library's way past the views' private parts.
struct access {
  DEVSPAN_HOST_DEVICE static constexpr const placement& where(const placed& view) noexcept {
    return view.where_;
  }
  DEVSPAN_HOST_DEVICE static constexpr placement& where(placed& view) noexcept {
    return view.where_;
  }

  template <class Array>
  DEVSPAN_HOST_DEVICE static constexpr const auto& owner(const Array& array) noexcept {
    return array.owner_;
  }

  /// Calls a constructor that checks nothing.
  template <class View, class... Arguments>
  DEVSPAN_HOST_DEVICE static constexpr View make(const Arguments&... arguments) noexcept {
    return View(access{}, arguments...);
  }
};

#ifndef __CUDACC_RTC__
DEVSPAN_DETAIL_COLD inline void append(std::string& text, const placement& where) {
  if (!where.for_device) {
    text += "host";
    return;
  }
  text += "cuda";
  if (where.device != unknown_device) text += ':' + std::to_string(where.device);
  if (where.kind == memory_kind::managed) text += ", managed";
  if (where.kind == memory_kind::pinned) text += ", pinned";
}
#endif

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
