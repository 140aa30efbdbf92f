// To and from `cuda::std::mdspan`.
#pragma once

#if !__has_include(<cuda/std/mdspan>)
#error "devspan: this CUDA Toolkit has no <cuda/std/mdspan>. Use a later one, or a later CCCL."
#endif

#include <cstddef>
#include <type_traits>

#include <cuda/std/array>
#include <cuda/std/mdspan>

#include "devspan/devspan.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Writes strides that `layout_stride` allows: positive, and each at least as long as the next
/// faster axis. Where a stride means nothing, it is replaced by one that does no harm.
inline void mdspan_strides(dims_ref shape, dims_ref strides, index_t* result) {
  row_major_strides(shape, result);
  if (is_row_major(shape, strides)) return;
  for (int axis = 0; axis < shape.size(); ++axis) {
    result[axis] = shape[axis] == 1 ? 1 : strides[axis];
    bool is_allowed = result[axis] > 0;
    for (int other = 0; shape[axis] > 1 && other < shape.size(); ++other) {
      if (other == axis || shape[other] == 1 || strides[other] > strides[axis]) continue;
      is_allowed = is_allowed && strides[other] <= strides[axis] / shape[other];
    }
    if (is_allowed) continue;
    fail(errc::unsupported, "expected strides that mdspan allows, which are positive and do not ",
         "interleave, got shape ", tuple_of{shape}, " with strides ", tuple_of{strides},
         "; pass the view itself, or make a contiguous copy");
  }
}

template <class Mdspan>
auto view_of_mdspan(const Mdspan& source, stream_ref stream, trust by, int device) {
  using element = typename Mdspan::element_type;
  static_assert(
      Mdspan::is_always_strided() && std::is_same_v<typename Mdspan::data_handle_type, element*>,
      "devspan: from_mdspan needs a strided layout and a plain pointer");
  constexpr int rank = static_cast<int>(Mdspan::rank());
  auto shape = dims<rank>::filled(0);
  auto strides = dims<rank>::filled(0);
  if constexpr (rank > 0) {
    for (int axis = 0; axis < rank; ++axis) {
      shape[axis] = narrow<index_t>(source.extent(static_cast<std::size_t>(axis)));
      strides[axis] = narrow<index_t>(source.stride(static_cast<std::size_t>(axis)));
    }
  }
  using view = conditional<std::is_same_v<typename Mdspan::layout_type, cuda::std::layout_right>,
                           contiguous_view<element, rank>, strided_view<element, rank>>;
  return view_at<view>(source.data_handle(), shape, element_strides<rank>{strides}, stream, by,
                       device);
}

template <flavor F, class T, int N>
auto mdspan_of(const view_base<F, T, N>& view) {
  static_assert(N != any_rank, "devspan: an mdspan needs a fixed rank; call fold<N>() first");
  constexpr auto rank = static_cast<std::size_t>(N == any_rank ? 0 : N);
  using extents = cuda::std::dextents<index_t, rank>;
  cuda::std::array<index_t, rank> shape{};
  for (int axis = 0; axis < N; ++axis) shape[static_cast<std::size_t>(axis)] = view.extent(axis);
  if constexpr (typed_view_traits<F, N>::is_dense) {
    return cuda::std::mdspan<T, extents>(view.data(), extents(shape));
  } else {
    cuda::std::array<index_t, rank> strides{};
    mdspan_strides(view.shape(), view.strides(), strides.data());
    return cuda::std::mdspan<T, extents, cuda::std::layout_stride>(
        view.data(), cuda::std::layout_stride::mapping<extents>(extents(shape), strides));
  }
}

}  // namespace detail

/// A typed view of a fixed rank as a `cuda::std::mdspan`: `layout_right` for a span or contiguous
/// view, else `layout_stride`. Throws `unsupported` for the negative, zero and interleaving strides
/// that mdspan forbids. The stream and context stay behind, so use the result inside a
/// `launch_scope`.
template <class T>
[[nodiscard]] auto to_mdspan(const device_span<T>& view) {
  return detail::mdspan_of(view);
}
template <class T, int N>
[[nodiscard]] auto to_mdspan(const contiguous_view<T, N>& view) {
  return detail::mdspan_of(view);
}
template <class T, int N>
[[nodiscard]] auto to_mdspan(const strided_view<T, N>& view) {
  return detail::mdspan_of(view);
}
template <class T, int N>
[[nodiscard]] auto to_mdspan(const host_view<T, N>& view) {
  return detail::mdspan_of(view);
}

/// The same for an array, which must have a name: the mdspan does not keep the memory alive.
template <class T, int N>
[[nodiscard]] auto to_mdspan(const device_array<T, N>& array) {
  return to_mdspan(array.view());
}
template <class T, int N>
void to_mdspan(const device_array<T, N>&&) = delete;  // it would outlive the temporary array

/// A view of an mdspan of GPU memory, checked as by `make_view`: a `contiguous_view` for
/// `layout_right`, else a `strided_view`.
template <class Mdspan>
[[nodiscard]] auto from_mdspan(const Mdspan& source, stream_ref stream = {}) {
  return detail::view_of_mdspan(source, stream, detail::trust::driver, detail::unknown_device);
}

/// The same without the checks that ask the driver, and so without needing one.
template <class Mdspan>
[[nodiscard]] auto from_mdspan(unchecked_t tag, const Mdspan& source, stream_ref stream = {}) {
  return detail::view_of_mdspan(source, stream, detail::trust::caller, tag.device);
}

DEVSPAN_DETAIL_END
