// Which way a copy goes: by the CPU, by the driver or by a kernel.
//
// `HasKernels` says whether the caller's file is compiled by nvcc.
#pragma once

#include <type_traits>

#include "devspan/engine/elementwise.hpp"
#include "devspan/engine/transfer.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// A copy's output and its input.
template <class Bits>
using copy_target = numbered_from<0, Bits>;
template <class Bits>
using copy_source = numbered_from<1, Bits>;
template <class Bits>
using copier = elementwise<copy_target<Bits>, copy_source<Bits>>;

template <class Bits>
void repack_on_host(const plan& layout) {
  identity function;
  host_loop<copy_target<Bits>, copy_source<Bits>>::run(layout, function);
}

template <class Bits>
void repack_on_device(const plan& layout, const queue& work) {
  run_on_device<copy_target<Bits>, copy_source<Bits>>(layout, work, identity{});
}

/// A copy with a device at one end at least.
template <class Bits, bool MayUseKernel>
void copy_with_device(const any_view& source, const any_view& target, optional_stream stream) {
  const bool has_host_end = !access::where(source).for_device || !access::where(target).for_device;
  if constexpr (!MayUseKernel) {
    transfer(source, target, stream, {&repack_on_host<Bits>, nullptr});
  } else if (has_host_end || crosses_devices(source, target)) {
    transfer(source, target, stream, {&repack_on_host<Bits>, &repack_on_device<Bits>});
  } else {
    copier<Bits>::template run<false>(identity{}, stream, &target, &source);
  }
}

template <class Bits>
void copy_on_host(const any_view& source, const any_view& target) {
  copier<Bits>::template run<true>(identity{}, {}, &target, &source);
}

/// Without nvcc an array is taken to be dense, as those from `allocate` are, and `transfer` checks.
template <bool HasKernels, class Operand>
inline constexpr bool may_need_kernel =
    !is_on_host<Operand> && !operand_traits<Operand>::is_dense &&
    (HasKernels || !is_array<Operand>);

template <bool HasKernels, class X, class Y>
void copy_typed(const X& x, const Y& y, optional_stream stream) {
  require_writable<Y>();
  require_one_type<Y, X>();
  require_one_rank<Y, X>();
  using bits = bits_of<value_of<Y>>;
  if constexpr (is_on_host<X> && is_on_host<Y>) {
    copy_on_host<bits>(view_of(x), view_of(y));
  } else {
    copy_with_device<bits, may_need_kernel<HasKernels, X> || may_need_kernel<HasKernels, Y>>(
        view_of(x), view_of(y), stream);
  }
}

/// The checks that types make for a typed copy. Returns whether there is anything to copy.
inline bool check_untyped_copy(const any_view& source, const any_view& target) {
  if (source.dtype() != target.dtype()) {
    fail(errc::dtype_mismatch, "expected operands of one element type, got ",
         type_name{source.dtype()}, " and ", type_name{target.dtype()},
         "; use convert on typed views");
  }
  require_not_read_only(target, "the output");
  const auto operands = {call_operand{&target, role::written}, call_operand{&source, role::read}};
  require_one_shape(operands);
  if (target.empty()) return false;
  require_distinct_elements(target, "the output");
  return !plan_call(operands).coincide(0, 1);
}

/// Elements as a new last axis of `unit`-byte pieces, unless each is one piece. A view with no
/// room for an axis gives only piece number `only` of each.
inline any_view in_units(const any_view& view, index_t unit, index_t only) {
  const index_t pieces = view.dtype().size_bytes() / unit;
  any_dims shape = view.shape();
  any_dims strides = view.strides();
  for (index_t& stride : strides) stride = wrapping_product(stride, pieces);
  if (pieces > 1 && view.rank() < max_rank) {
    shape.push_back(pieces);
    strides.push_back(1);
  }
  const dtype type{dtype_kind::opaque, 8, static_cast<std::uint32_t>(unit)};
  return {access{},           view.address() + magnitude(only * unit), type, shape, strides, false,
          access::where(view)};
}

template <bool HasKernels, std::size_t Unit>
void copy_units(const any_view& source, const any_view& target, optional_stream stream) {
  const auto unit = static_cast<index_t>(Unit);
  const index_t passes = source.rank() < max_rank ? 1 : source.dtype().size_bytes() / unit;
  for (index_t pass = 0; pass < passes; ++pass) {
    const any_view from = in_units(source, unit, pass);
    const any_view to = in_units(target, unit, pass);
    if (access::where(from).for_device || access::where(to).for_device) {
      copy_with_device<blob<Unit>, HasKernels>(from, to, stream);
    } else {
      copy_on_host<blob<Unit>>(from, to);
    }
  }
}

/// Five kernels' worth of element sizes serve every type: each element moves in the widest pieces
/// that its size and both addresses allow.
template <bool HasKernels, class X, class Y>
void copy_untyped(const X& x, const Y& y, optional_stream stream) {
  require_operand<X>();
  require_operand<Y>();
  if constexpr (!is_untyped<Y>) require_writable<Y>();
  const any_view& source = view_of(x);
  const any_view& target = view_of(y);
  if (!check_untyped_copy(source, target)) return;
  const uintptr common =
      magnitude(source.dtype().size_bytes()) | source.address() | target.address();
  if (common % 16 == 0) return copy_units<HasKernels, 16>(source, target, stream);
  if (common % 8 == 0) return copy_units<HasKernels, 8>(source, target, stream);
  if (common % 4 == 0) return copy_units<HasKernels, 4>(source, target, stream);
  if (common % 2 == 0) return copy_units<HasKernels, 2>(source, target, stream);
  copy_units<HasKernels, 1>(source, target, stream);
}

/// Where `contiguous_copy` puts its result.
inline placement placement_of_copy(const any_view& source, optional_stream stream) {
  const placement& where = access::where(source);
  if (!where.for_device) return placement_for(stream.value_or(stream_ref()), unknown_device);
  return place_on(resolve(stream.value_or(where.stream), where));
}

/// New row-major memory, as the output of a copy from an `X`.
template <class X>
auto dense_like(const any_view& memory) noexcept {
  if constexpr (is_untyped<X>) {
    return memory;
  } else {
    return assume<contiguous_view<value_of<X>, any_rank>>(memory);
  }
}

}  // namespace detail
DEVSPAN_DETAIL_END
