// `copy`, the one algorithm that mixes the host and devices.
#pragma once

#include "devspan/algorithms/transfer.hpp"
#include "devspan/algorithms/transform.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

struct identity {
  template <class Bits>
  DEVSPAN_DETAIL_INLINE Bits operator()(const Bits& value) const noexcept {
    return value;
  }
};

template <class Bits>
void repack_on_host(const plan& layout) {
  identity function;
  run_on_host<Bits, Bits>(layout, function);
}

template <class Bits>
void repack_on_device(const plan& layout, const queue& work) {
  run_on_device<Bits, Bits>(layout, work, identity{});
}

template <class Operand>
inline constexpr bool may_need_kernel = !is_on_host<Operand> && !operand_traits<Operand>::is_dense;

}  // namespace detail

/// `y = x`, for one element type and any layouts, on or between the host and any devices.
///
/// With a `host_view` the copy has finished when the call returns, and is refused during a graph
/// capture; for an asynchronous transfer, make a device view of pinned memory. Dense and pitched
/// transfers are one driver copy, and others stage at most 16 MiB on each side. If each device view
/// is a `device_span` or a `contiguous_view`, any C++ compiler will do.
template <class X, class Y>
void copy(const X& x, const Y& y, detail::optional_stream stream = {}) {
  using namespace detail;
  require_writable<Y>();
  require_one_type<Y, X>();
  require_one_rank<Y, X>();
  using bits = bits_of<value_of<Y>>;
  const any_view source = view_of(x);
  const any_view target = view_of(y);
  if constexpr (is_on_host<X> && is_on_host<Y>) {
    elementwise<bits, bits>::template run<true>(identity{}, stream, no_scalars(), target, source);
  } else if constexpr (!may_need_kernel<X> && !may_need_kernel<Y>) {
    transfer(source, target, stream, {&repack_on_host<bits>, nullptr});
  } else if (is_on_host<X> || is_on_host<Y> || crosses_devices(source, target)) {
    transfer(source, target, stream, {&repack_on_host<bits>, &repack_on_device<bits>});
  } else {
    elementwise<bits, bits>::template run<false>(identity{}, stream, no_scalars(), target, source);
  }
}

DEVSPAN_DETAIL_END
