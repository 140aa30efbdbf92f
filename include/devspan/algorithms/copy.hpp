// `copy`, the one algorithm that mixes the host and devices, and `contiguous_copy`.
#pragma once

#include <optional>
#include <type_traits>

#include "devspan/core/yielding.hpp"
#include "devspan/engine/copy_routes.hpp"
#include "devspan/memory/array.hpp"
#include "devspan/memory/bound_call.hpp"

DEVSPAN_DETAIL_BEGIN

// These can do more where they can launch a kernel. The namespace gives each meaning a symbol of
// its own, so that the linker never hands a file compiled by nvcc the other one.
#ifdef __CUDACC__
#define DEVSPAN_DETAIL_HAS_KERNELS true
inline namespace with_kernels {
#else
#define DEVSPAN_DETAIL_HAS_KERNELS false
inline namespace without_kernels {
#endif

/// `y = x`, for one element type and any layouts, on or between the host and any devices. Either
/// may be an `any_view` or an `any_array`; the types are then compared at run time.
///
/// With host memory the copy has finished when the call returns, and is refused during a graph
/// capture; for an asynchronous transfer, make a device view of pinned memory. Dense and pitched
/// transfers are one driver copy, and others stage at most 16 MiB on each side.
///
/// Without nvcc, a `strided_view` does not compile, and an array or an `any_view` whose layout
/// would take a kernel throws `not_contiguous`. An array from `allocate` never takes one.
template <class X, class Y>
void copy(const X& x, const Y& y, std::optional<stream_ref> stream = {}) {
  if constexpr (detail::is_untyped<X> || detail::is_untyped<Y>) {
    detail::copy_untyped<DEVSPAN_DETAIL_HAS_KERNELS>(x, y, stream);
  } else {
    detail::copy_typed<DEVSPAN_DETAIL_HAS_KERNELS>(x, y, stream);
  }
}

/// A new row-major array with the elements of `x`, even if `x` is row-major itself: a
/// `device_array` of its rank and mutable elements, or an `any_array` for an untyped `x`.
///
/// The array is on `x`'s device and on `stream`, which defaults to `x`'s. Host memory goes to the
/// stream's device, and by default to the legacy stream. The rules are otherwise those of `copy`.
/// In a bound function that PyTorch or CuPy called, memory on the call's stream comes from their
/// pool.
template <class X, DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] auto contiguous_copy(const X& x,
                                   DEVSPAN_DETAIL_OPTIONAL(std::optional<stream_ref> stream = {})) {
  detail::require_operand<X>();
  const any_view& source = detail::view_of(x);
  auto made = detail::allocate_temporary(source.dtype(), source.shape(),
                                         detail::placement_of_copy(source, stream));
  devspan::copy(x, detail::dense_like<X>(made.view), stream);
  if constexpr (detail::is_untyped<X>) {
    return any_array(detail::access{}, made.view, std::move(made.owner));
  } else {
    using array = device_array<detail::value_of<X>, detail::operand_traits<X>::rank>;
    return array(detail::access{}, detail::assume<typename array::view_type>(made.view),
                 std::move(made.owner));
  }
}
DEVSPAN_DETAIL_KEEP_ADDRESSABLE(contiguous_copy)

}  // namespace with_kernels or without_kernels
#undef DEVSPAN_DETAIL_HAS_KERNELS

DEVSPAN_DETAIL_END
