// Views from addresses, where the element type and the rank are known only at run time.
#pragma once

#include <type_traits>

#include "devspan/border/make_view.hpp"
#include "devspan/core/yielding.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Address, class Strides>
any_view any_view_at(Address address, dtype type, const any_dims& shape, const Strides& strides,
                     stream_ref stream, trust source = trust::driver, int device = unknown_device) {
  require_whole_bytes(type);
  raw_view described;
  described.address = address_for<const void>(address);
  described.type = type;
  described.rank = shape.size();
  described.shape = shape.data();
  described.read_only = std::is_pointer_v<Address> && is_const<std::remove_pointer_t<Address>>;
  described.where = on_device(memory_kind::device, device, stream);
  any_view view = describe_with(described, strides);
  return admit<any_view>(view, source);
}

}  // namespace detail

/// Row-major elements of `type` in GPU memory, whose owner works on `stream`.
///
/// `address` is a pointer, a 64-bit integer or a `device_address`; a pointer to const gives a
/// read-only view. Checks the type and the shape, that the driver knows the address, and that the
/// view lies inside its allocation. `as<View>()` makes the checks that need a C++ type.
template <class Address, DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] any_view make_any_view(Address address, dtype type, const any_dims& shape,
                                     DEVSPAN_DETAIL_OPTIONAL(stream_ref stream = {})) {
  return detail::any_view_at(address, type, shape, detail::row_major{}, stream);
}

/// The same without the checks that ask the driver.
template <class Address, DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] any_view make_any_view(unchecked_t tag, Address address, dtype type,
                                     const any_dims& shape,
                                     DEVSPAN_DETAIL_OPTIONAL(stream_ref stream = {})) {
  return detail::any_view_at(address, type, shape, detail::row_major{}, stream,
                             detail::trust::caller, tag.device);
}

/// Any layout. `strides` is `element_strides{...}` or `byte_strides{...}`, of integers or of one
/// list, and `address` is that of element (0, 0, ...). Throws `rank_mismatch` unless each axis has
/// a stride.
template <class Address, class Strides, DEVSPAN_DETAIL_IF(is_stride_list<Strides>),
          DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] any_view make_any_view(Address address, dtype type, const any_dims& shape,
                                     const Strides& strides,
                                     DEVSPAN_DETAIL_OPTIONAL(stream_ref stream = {})) {
  return detail::any_view_at(address, type, shape, strides, stream);
}

/// The same without the checks that ask the driver.
template <class Address, class Strides, DEVSPAN_DETAIL_IF(is_stride_list<Strides>),
          DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] any_view make_any_view(unchecked_t tag, Address address, dtype type,
                                     const any_dims& shape, const Strides& strides,
                                     DEVSPAN_DETAIL_OPTIONAL(stream_ref stream = {})) {
  return detail::any_view_at(address, type, shape, strides, stream, detail::trust::caller,
                             tag.device);
}
DEVSPAN_DETAIL_KEEP_ADDRESSABLE(make_any_view)

DEVSPAN_DETAIL_END
