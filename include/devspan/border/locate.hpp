// The second step at the border: the driver confirms a described view, and its context is settled.
#pragma once

#include "devspan/driver/pointer.hpp"
#include "devspan/driver/queue.hpp"
#include "devspan/views/describe.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED

/// The type of `unchecked`.
struct unchecked_t {
  /// Use `unchecked` or `unchecked(device)` instead.
  constexpr explicit unchecked_t(int on_device = -1) noexcept : device(on_device) {}

  /// `unchecked(1)` also says that the memory is on device 1.
  [[nodiscard]] constexpr unchecked_t operator()(int on_device) const noexcept {
    return unchecked_t(on_device);
  }

  int device;  ///< the ordinal, or -1 if it is not given
};

DEVSPAN_DETAIL_END_SHARED

DEVSPAN_DETAIL_BEGIN
/// As the first argument of `make_*`, `from_dlpack` or `adopt_dlpack`: skips the checks that ask
/// the driver, and so needs none. Every other check is still made.
inline constexpr unchecked_t unchecked{};

namespace detail {

[[noreturn]] DEVSPAN_DETAIL_COLD inline void fail_unmapped(const footprint& bytes, uintptr hole) {
  fail(errc::out_of_bounds, "expected a view of mapped memory, got ",
       bytes.last_byte() - bytes.first_byte() + 1, " bytes from ", hex{bytes.first_byte()},
       " with nothing mapped at ", hex{hole}, "; check the shape");
}

/// Whether the bytes from `first` to `last` run through adjacent virtual reservations of one
/// device, as those of a buffer do that was grown in place.
DEVSPAN_DETAIL_COMPACT inline bool spans_reservations(uintptr first, uintptr last, int device) {
  for (uintptr at = first;;) {
    const pointer_info part = query_pointer(at);
    if (!part.known() || part.device != device || !is_virtual(at, part)) return false;
    at = part.base + part.size_bytes;
    if (at > last) return true;
    if (!query_pointer(at - 1).known()) return false;
  }
}

inline void require_inside(const any_view& view, const pointer_info& info) {
  const footprint bytes = footprint_of(view);
  const uintptr first = bytes.first_byte();
  const uintptr last = bytes.last_byte();
  const bool overruns = first < info.base || last - info.base >= info.size_bytes;
  if (overruns && !spans_reservations(first, last, info.device)) {
    fail(errc::out_of_bounds, "expected a view inside its allocation of ", info.size_bytes,
         " bytes, got one that covers ", last - first + 1, " bytes from offset ",
         static_cast<index_t>(first - info.base), " (", type_name{view.dtype()}, ", shape ",
         tuple_of{view.shape()}, ", strides ", tuple_of{view.strides()},
         "); check the element type, and that sizes count elements");
  }
  // For virtual memory the range is the whole reservation, of which only parts may be mapped.
  if (info.context != nullptr) return;
  for (const uintptr end : {first, last}) {
    if (end != view.address() && !query_pointer(end).known()) fail_unmapped(bytes, end);
  }
}

/// Graph memory is unknown to the driver until its graph runs.
inline bool could_be_graph_memory(stream_ref stream) {
  if (stream.is_unordered() || stream == stream_ref::legacy()) return false;
  if (stream.is_default() && current_context() == nullptr) return false;
  return capture_of(resolve(stream, {})).active;
}

/// Completes the placement of a view whose address the driver does not know, or refuses it.
DEVSPAN_DETAIL_COMPACT inline void locate_unknown(any_view& view) {
  placement& where = access::where(view);
  const int device = is_real(where.stream) ? device_of(context_of(where.stream)) : where.device;
  if (reaches_pageable(view.address(), device)) {
    const footprint bytes = footprint_of(view);
    for (const uintptr end : {bytes.first_byte(), bytes.last_byte()}) {
      if (!is_readable(end)) fail_unmapped(bytes, end);
    }
    where = on_device(memory_kind::pageable, device, where.stream);
  } else if (!could_be_graph_memory(where.stream)) {
    fail_unknown(view.address());
  }
  where.context = resolve(where.stream, where).context;
  where.device = device_of(where.context);
}

/// Whether the driver's answer about one address also holds for another: both are in one plain
/// allocation on the device, as small arrays from a framework's pool usually are.
inline bool also_describes(const pointer_info& info, uintptr address) noexcept {
  const bool is_plain = info.kind == memory_kind::device && info.context != nullptr;
  return is_plain && address - info.base < info.size_bytes;
}

/// Checks a view labelled as GPU memory against the driver, and completes its placement. `info` is
/// the answer about the array before it in the same call, and is left with this one's.
inline void locate(any_view& view, pointer_info& info) {
  placement& where = access::where(view);
  if (view.empty() || !where.for_device) return;

  if (also_describes(info, view.address())) {
    info.kernel_address = view.address();
  } else {
    info = query_pointer(view.address());
  }
  if (!info.known()) return locate_unknown(view);
  require_inside(view, info);

  where.kind = info.kind;
  where.device = info.device;
  where.for_host = info.kind != memory_kind::device;
  where.context = info.context;
  where.context = resolve(where.stream, where).context;
  if (is_real(where.stream) && where.context != info.context && info.kind == memory_kind::device) {
    require_on_device({where.stream, where.context}, info.device);
  }
  if (info.kernel_address != view.address()) {
    where.for_host = false;
    view = any_view(access{}, info.kernel_address, view.dtype(), view.shape(), view.strides(),
                    view.read_only(), where);
  }
}

inline void locate(any_view& view) {
  pointer_info none;
  locate(view, none);
}

/// Checks that a view labelled as host memory is not GPU memory. Never initialises CUDA: before
/// that, no GPU memory exists.
inline void locate_on_host(any_view& view) {
  const driver_table* table = view.empty() ? nullptr : find_driver();
  pointer_info info;
  if (table == nullptr || ask_about(*table, view.address(), info) != CUDA_SUCCESS) return;
  if (info.kind == memory_kind::device) {
    fail(errc::wrong_memory, "expected host memory, got ", hex{view.address()},
         " on cuda:", info.device, "; use make_span or make_view");
  }
  access::where(view).kind = info.kind;
}

/// Who vouches for a source's pointer.
enum class trust : bool { driver, caller };

/// The border. Whatever needs no driver is checked first. `view` is left with its placement
/// completed. `Wanted` is a view, or the array that will hold the view.
template <class Wanted>
view_type_of<Wanted> admit(any_view& view, trust source) {
  using View = view_type_of<Wanted>;
  if constexpr (std::is_same_v<View, any_view>) {
    if (source == trust::driver) locate(view);
    return view;
  } else {
    static_assert(view_traits<View>::is_view,
                  "devspan: expected a device_span, strided_view, contiguous_view, host_view or "
                  "any_view");
    require_viewable(view, view_spec_of<Wanted>);
    if (source == trust::driver) view_traits<View>::is_host ? locate_on_host(view) : locate(view);
    return assume<View>(view);
  }
}

}  // namespace detail
DEVSPAN_DETAIL_END
