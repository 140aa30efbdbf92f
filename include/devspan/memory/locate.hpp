// The second step at the border: the driver confirms a described view, and its context is settled.
#pragma once

#include "devspan/driver/pointer.hpp"
#include "devspan/driver/queue.hpp"
#include "devspan/views/describe.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED

/// The type of `unchecked`.
struct unchecked_t {
  constexpr explicit unchecked_t(int on_device = detail::unknown_device) noexcept
      : device(on_device) {}

  /// `unchecked(1)` also says that the memory is on device 1.
  [[nodiscard]] constexpr unchecked_t operator()(int on_device) const noexcept {
    return unchecked_t(on_device);
  }

  int device;
};

DEVSPAN_DETAIL_END_SHARED

DEVSPAN_DETAIL_BEGIN
/// As the first argument of `make_*`, `from_dlpack` or `adopt_dlpack`: skips the checks that ask
/// the driver, and so needs none. Every other check is still made.
inline constexpr unchecked_t unchecked{};

namespace detail {

inline void require_inside(const any_view& view, const pointer_info& info) {
  const footprint bytes = footprint_of(view);
  const uintptr first = bytes.first_byte();
  const uintptr last = bytes.last_byte();
  if (first < info.base || last - info.base >= info.size_bytes) {
    fail(errc::out_of_bounds, "expected a view inside its allocation of ", info.size_bytes,
         " bytes, got one that covers ", last - first + 1, " bytes from offset ",
         static_cast<index_t>(first - info.base), " (", type_name{view.dtype()}, ", shape ",
         tuple_of{view.shape()}, ", strides ", tuple_of{view.strides()},
         "); check the element type, and that sizes count elements");
  }
  // For virtual memory the range is the whole reservation, of which only parts may be mapped.
  if (info.context != nullptr) return;
  for (const uintptr end : {first, last}) {
    if (end == view.address() || query_pointer(end).known()) continue;
    fail(errc::out_of_bounds, "expected a view of mapped memory, got ", last - first + 1,
         " bytes from ", hex{first}, " with nothing mapped at ", hex{end}, "; check the shape");
  }
}

/// Graph memory is unknown to the driver until its graph runs.
inline bool could_be_graph_memory(stream_ref stream) {
  if (stream.is_unordered() || stream == stream_ref::legacy()) return false;
  if (stream.is_default() && current_context() == nullptr) return false;
  return capture_of(resolve(stream, {})).active;
}

/// Checks a view labelled as GPU memory against the driver, and completes its placement.
inline void locate(any_view& view) {
  placement& where = access::where(view);
  if (view.empty() || !where.for_device) return;

  const pointer_info info = query_pointer(view.address());
  if (!info.known()) {
    if (!could_be_graph_memory(where.stream)) fail_unknown(view.address());
    where.context = resolve(where.stream, {}).context;
    where.device = device_of(where.context);
    return;
  }
  require_inside(view, info);

  where = on_device(info.kind, info.device, where.stream);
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
/// completed.
template <class View>
View admit(any_view& view, trust source) {
  if constexpr (std::is_same_v<View, any_view>) {
    if (source == trust::driver) locate(view);
    return view;
  } else {
    static_assert(view_traits<View>::is_view,
                  "devspan: expected a device_span, strided_view, contiguous_view, host_view or "
                  "any_view");
    require_viewable(view, demands_of<View>);
    if (source == trust::driver) view_traits<View>::is_host ? locate_on_host(view) : locate(view);
    return assume<View>(view);
  }
}

}  // namespace detail
DEVSPAN_DETAIL_END
