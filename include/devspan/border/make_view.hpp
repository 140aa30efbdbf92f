// Views from addresses.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "devspan/border/locate.hpp"
#include "devspan/core/strides.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// As in DLPack, null strides are those of row-major data.
using row_major = std::nullptr_t;

/// Strides for a shape whose rows are `bytes` apart.
struct pitch {
  index_t bytes;
};

template <class Strides>
inline constexpr bool is_stride_list = false;
template <int N>
inline constexpr bool is_stride_list<element_strides<N>> = true;
template <int N>
inline constexpr bool is_stride_list<byte_strides<N>> = true;

template <class Strides>
inline constexpr bool are_optional_strides = is_stride_list<Strides> || is_same<Strides, row_major>;

inline any_view describe_with(const raw_view& source, row_major /*strides*/) {
  return describe(source);
}

inline any_view describe_strided(raw_view source, dims_ref strides, bool in_bytes) {
  if (strides.size() != source.rank) {
    fail(errc::rank_mismatch, "expected one stride for each axis of shape ",
         tuple_of{{source.shape, source.rank}}, ", got strides ", tuple_of{strides},
         "; leave them out for row-major data");
  }
  source.strides = strides.data();
  source.strides_in_bytes = in_bytes;
  return describe(source);
}

template <int N>
any_view describe_with(const raw_view& source, const element_strides<N>& strides) {
  return describe_strided(source, strides.values, false);
}

template <int N>
any_view describe_with(const raw_view& source, const byte_strides<N>& strides) {
  return describe_strided(source, strides.values, true);
}

inline any_view describe_with(raw_view source, pitch rows) {
  const index_t pitch_bytes = rows.bytes;
  const dims_ref shape{source.shape, source.rank};
  if (shape.size() < 2) {
    fail(errc::rank_mismatch, "expected a rank of at least 2 for a pitched view, got shape ",
         tuple_of{shape}, "; use make_view");
  }
  const index_t element_size = source.type.size_bytes();
  const bool has_rows = require_count(shape, element_size) > 0 && shape[0] > 1;
  index_t strides[max_rank] = {};
  row_major_strides(shape, strides);
  for (index_t& stride : strides) stride = wrapping_product(stride, element_size);
  if (has_rows && pitch_bytes < strides[0]) {
    fail(errc::invalid_argument, "expected a pitch of at least one row, ", strides[0],
         " bytes, got ", pitch_bytes, "; the pitch counts bytes");
  }
  strides[0] = pitch_bytes;
  return describe_strided(source, {strides, source.rank}, true);
}

/// Whether the types leave room for one stride on each axis.
template <int N, class Strides>
inline constexpr bool may_fit_rank = true;
template <int N, template <int> class Strides, int M>
inline constexpr bool may_fit_rank<N, Strides<M>> = M == N || M == any_rank || N == any_rank;

template <class T, int N, class Address, class Strides>
any_view describe_address(Address address, const dims<N>& shape, const Strides& strides,
                          const placement& where) {
  static_assert(dtype_of<T>.size_bytes() == sizeof(T),
                "devspan: dtype_traits<T>::value must have the size of T");
  static_assert(!std::is_same_v<Strides, pitch> || N >= 2 || N == any_rank,
                "devspan: a pitched view has rows, so its rank is at least 2");
  static_assert(may_fit_rank<N, Strides>, "devspan: give one stride for each axis");
  const raw_view source{address_for<T>(address),
                        dtype_of<T>,
                        shape.size(),
                        shape.data(),
                        nullptr,
                        false,
                        is_const<T>,
                        where};
  return describe_with(source, strides);
}

template <class View, int N, class Address, class Strides>
View view_at(Address address, const dims<N>& shape, const Strides& strides, stream_ref stream,
             trust source = trust::driver, int device = unknown_device) {
  const placement where = on_device(memory_kind::device, device, stream);
  any_view view = describe_address<typename View::element_type>(address, shape, strides, where);
  return admit<View>(view, source);
}

template <class T, int N, class Address, class Strides>
host_view<T, N> host_view_at(Address pointer, const dims<N>& shape, const Strides& strides,
                             trust source) {
  any_view view = describe_address<T>(pointer, shape, strides, on_host());
  return admit<host_view<T, N>>(view, source);
}

/// A container's `data()`, which may be a fancy pointer such as `thrust::device_ptr`.
template <class Container, class Pointer = decltype(std::declval<Container&>().data())>
auto* dense_data(Container& container) {
  static_assert(
      !std::is_convertible_v<Container&, any_view>,
      "devspan: this is already a view or an array, perhaps with strides; call its span()");
  if constexpr (std::is_pointer_v<Pointer>) {
    return container.data();
  } else {
    return container.data().get();
  }
}

template <class Container>
using element_in = std::remove_pointer_t<decltype(dense_data(std::declval<Container&>()))>;

template <class T, class = void>
inline constexpr bool is_container = false;
template <class T>
inline constexpr bool is_container<T, std::void_t<element_in<T>>> = true;

/// `T`, or for `void` the container's own element type.
template <class T, class Container>
using element_for = conditional<std::is_void_v<T>, element_in<Container>, T>;

}  // namespace detail

/// A span of `count` dense elements of GPU memory, whose owner works on `stream`.
///
/// `address` is a `T*`, a `void*`, a 64-bit integer such as a `CUdeviceptr`, or a `device_address`.
/// Nothing is copied or kept alive. Throws
///
/// - `wrong_memory` if the GPU cannot reach the address;
/// - `out_of_bounds` if the elements leave its allocation;
/// - `misaligned` unless it suits `T`;
/// - `device_mismatch` if the stream is on another GPU;
/// - `invalid_argument` or `overflow` for a null address or an impossible count.
template <class T, class Address>
[[nodiscard]] device_span<T> make_span(Address address, const dims<1>& count,
                                       stream_ref stream = {}) {
  return detail::view_at<device_span<T>>(address, count, detail::row_major{}, stream);
}

/// The same without the checks that ask the driver, and so without needing one.
template <class T, class Address>
[[nodiscard]] device_span<T> make_span(unchecked_t tag, Address address, const dims<1>& count,
                                       stream_ref stream = {}) {
  return detail::view_at<device_span<T>>(address, count, detail::row_major{}, stream,
                                         detail::trust::caller, tag.device);
}

/// The elements of a `thrust::device_vector`, or of any container of dense GPU memory with `data()`
/// and `size()`. `T` defaults to the container's element type.
template <class T = void, class Container, DEVSPAN_DETAIL_IF(is_container<Container>)>
[[nodiscard]] auto make_span(Container& container, stream_ref stream = {}) {
  return make_span<detail::element_for<T, Container>>(detail::dense_data(container),
                                                      container.size(), stream);
}

/// The same without the checks that ask the driver, and so without needing one.
template <class T = void, class Container, DEVSPAN_DETAIL_IF(is_container<Container>)>
[[nodiscard]] auto make_span(unchecked_t tag, Container& container, stream_ref stream = {}) {
  return make_span<detail::element_for<T, Container>>(tag, detail::dense_data(container),
                                                      container.size(), stream);
}

/// A view of row-major GPU memory, whose owner works on `stream`. The address is taken and checked
/// as by `make_span`. `N` may be `any_rank`, and `shape` is then any list of integers.
template <class T, int N, class Address>
[[nodiscard]] strided_view<T, N> make_view(Address address, const dims<N>& shape,
                                           stream_ref stream = {}) {
  return detail::view_at<strided_view<T, N>>(address, shape, detail::row_major{}, stream);
}

/// The same without the checks that ask the driver, and so without needing one.
template <class T, int N, class Address>
[[nodiscard]] strided_view<T, N> make_view(unchecked_t tag, Address address, const dims<N>& shape,
                                           stream_ref stream = {}) {
  return detail::view_at<strided_view<T, N>>(address, shape, detail::row_major{}, stream,
                                             detail::trust::caller, tag.device);
}

/// The same for any layout. `strides` is `element_strides{...}` or `byte_strides{...}`, and
/// `address` is that of element (0, 0, ...). Also throws `misaligned` for a byte stride that is not
/// whole elements, and `overlap` if `T` is not const and two indices name one element.
template <class T, int N, class Address, class Strides, DEVSPAN_DETAIL_IF(is_stride_list<Strides>)>
[[nodiscard]] strided_view<T, N> make_view(Address address, const dims<N>& shape,
                                           const Strides& strides, stream_ref stream = {}) {
  return detail::view_at<strided_view<T, N>>(address, shape, strides, stream);
}

/// The same without the checks that ask the driver, and so without needing one.
template <class T, int N, class Address, class Strides, DEVSPAN_DETAIL_IF(is_stride_list<Strides>)>
[[nodiscard]] strided_view<T, N> make_view(unchecked_t tag, Address address, const dims<N>& shape,
                                           const Strides& strides, stream_ref stream = {}) {
  return detail::view_at<strided_view<T, N>>(address, shape, strides, stream, detail::trust::caller,
                                             tag.device);
}

/// A view of dense rows that start `pitch_bytes` apart, as from `cudaMallocPitch`. Axis 0 is the
/// rows. Throws as `make_view` does, and `invalid_argument` for a pitch shorter than a row.
template <class T, int N, class Address>
[[nodiscard]] strided_view<T, N> make_pitched_view(Address address, const dims<N>& shape,
                                                   const dims<1>& pitch_bytes,
                                                   stream_ref stream = {}) {
  return detail::view_at<strided_view<T, N>>(address, shape, detail::pitch{pitch_bytes[0]}, stream);
}

/// The same without the checks that ask the driver, and so without needing one.
template <class T, int N, class Address>
[[nodiscard]] strided_view<T, N> make_pitched_view(unchecked_t tag, Address address,
                                                   const dims<N>& shape, const dims<1>& pitch_bytes,
                                                   stream_ref stream = {}) {
  return detail::view_at<strided_view<T, N>>(address, shape, detail::pitch{pitch_bytes[0]}, stream,
                                             detail::trust::caller, tag.device);
}

/// A view of host memory: row-major, or with `element_strides{...}` or `byte_strides{...}`. The
/// layout is checked as by `make_view`. It needs no driver, but where CUDA is in use, it throws
/// `wrong_memory` for GPU memory.
template <class T, int N, class Address, class Strides = std::nullptr_t,
          DEVSPAN_DETAIL_IF(are_optional_strides<Strides>)>
[[nodiscard]] host_view<T, N> make_host_view(Address pointer, const dims<N>& shape,
                                             const Strides& strides = {}) {
  return detail::host_view_at<T>(pointer, shape, strides, detail::trust::driver);
}

/// The same without asking whether it is GPU memory.
template <class T, int N, class Address, class Strides = std::nullptr_t,
          DEVSPAN_DETAIL_IF(are_optional_strides<Strides>)>
[[nodiscard]] host_view<T, N> make_host_view(unchecked_t /*tag*/, Address pointer,
                                             const dims<N>& shape, const Strides& strides = {}) {
  return detail::host_view_at<T>(pointer, shape, strides, detail::trust::caller);
}

/// The same with a bare list of strides, which count elements.
template <class T, int N, class Address, std::enable_if_t<N != 0, int> = 0>
[[nodiscard]] host_view<T, N> make_host_view(Address pointer, const dims<N>& shape,
                                             const dims<N>& strides) {
  return make_host_view<T, N>(pointer, shape, element_strides<N>{strides});
}

/// The same without asking whether it is GPU memory.
template <class T, int N, class Address, std::enable_if_t<N != 0, int> = 0>
[[nodiscard]] host_view<T, N> make_host_view(unchecked_t tag, Address pointer, const dims<N>& shape,
                                             const dims<N>& strides) {
  return make_host_view<T, N>(tag, pointer, shape, element_strides<N>{strides});
}

DEVSPAN_DETAIL_END
