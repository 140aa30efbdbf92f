// What a typed view demands of its source, as plain data.
#pragma once

#include <type_traits>

#include "devspan/core/vector_types.hpp"
#include "devspan/views/any_view_class.hpp"
#include "devspan/views/operand.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {

struct view_spec {
  flavor kind;
  dtype type;  ///< of no bits if any will do, as for a kernel's `void*`
  uintptr alignment;
  int rank;  ///< may be `any_rank`
  bool writes;
  bool is_array;  ///< a `device_array` asks, so a remedy should name one
  dtype vector;   ///< the element's lanes, which a source may hold as its last axis

  [[nodiscard]] constexpr bool takes_any_rank() const noexcept {
    return kind == flavor::span || rank == any_rank;
  }

  [[nodiscard]] constexpr bool has_lanes() const noexcept { return vector.lanes > 1; }
  [[nodiscard]] constexpr dtype lane() const noexcept { return {vector.kind, vector.bits, 1}; }

  /// `float32x3` for a `float3`, whose `dtype_of` is opaque.
  [[nodiscard]] constexpr dtype named_type() const noexcept {
    return has_lanes() && type.kind == dtype_kind::opaque ? vector : type;
  }

  /// Whether each element of that type is one of the view's.
  [[nodiscard]] constexpr bool takes_as_it_is(dtype given) const noexcept {
    return given == type || type.bits == 0 || (has_lanes() && given == vector);
  }
  [[nodiscard]] constexpr bool may_take(dtype given) const noexcept {
    return takes_as_it_is(given) || (has_lanes() && given == lane());
  }
};

/// `Wanted` is a typed view or a `device_array`.
template <class Wanted, class T = typename Wanted::element_type,
          class Traits = view_traits<view_type_of<Wanted>>>
DEVSPAN_DETAIL_LOCAL_VARIABLE constexpr view_spec view_spec_of{
    Traits::kind,        dtype_of<T>,      alignof(T),         Traits::rank,
    !std::is_const_v<T>, is_array<Wanted>, vector_type_of<T>()};

/// Whether the view's last axis has the length and the type of the wanted element's lanes.
inline bool has_lanes_as_axis(const any_view& view, const view_spec& wanted) noexcept {
  return wanted.has_lanes() && view.dtype() == wanted.lane() && view.rank() > 0 &&
         view.shape()[view.rank() - 1] == wanted.vector.lanes;
}

/// Whether such a view's last axis is dense, and its other strides are whole elements.
inline bool can_pack_lanes(const any_view& view) noexcept {
  const int last = view.rank() - 1;
  bool is_whole = view.strides()[last] == 1;
  for (int axis = 0; axis < last; ++axis) {
    const bool is_multiple = view.strides()[axis] % view.shape()[last] == 0;
    is_whole = is_whole && (is_multiple || view.shape()[axis] == 1);
  }
  return is_whole || view.empty();
}

/// Such a view, with its last axis as one element of the wanted type.
DEVSPAN_DETAIL_OUTLINED inline any_view packed(const any_view& view,
                                               const view_spec& wanted) noexcept {
  const int rank = view.rank() - 1;
  index_t strides[max_rank] = {};
  for (int axis = 0; axis < rank; ++axis) strides[axis] = view.strides()[axis] / view.shape()[rank];
  return {access{},        view.address(),   wanted.type,        {view.shape().data(), rank},
          {strides, rank}, view.read_only(), access::where(view)};
}

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
