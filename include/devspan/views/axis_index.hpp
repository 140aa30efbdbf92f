// An input that is the index along an axis.
#pragma once

#include "devspan/core/yielding.hpp"
#include "devspan/views/any_view.hpp"
#include "devspan/views/operand.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {

/// An operand with no memory: bytes at address 0, so that each element's address is its value.
inline any_view index_operand(dims_ref shape, dims_ref strides) noexcept {
  return {access{}, 0, dtype_of<char>, shape, strides, true, on_host()};
}

}  // namespace detail

/// What `index_along` returns: an input with a shape and no memory.
class axis_index {
 public:
  axis_index(detail::access /*private*/, dims_ref shape, int axis)
      : shape_(shape), axis_(detail::require_axis(axis, shape.size())) {}

  [[nodiscard]] any_view as_view(detail::access /*private*/) const noexcept {
    any_dims strides = shape_;
    for (int axis = 0; axis < strides.size(); ++axis) strides[axis] = axis == axis_ ? 1 : 0;
    return detail::index_operand(shape_, strides);
  }

 private:
  any_dims shape_;
  int axis_;
};

DEVSPAN_DETAIL_END_SHARED

DEVSPAN_DETAIL_BEGIN

/// An input of `like`'s shape, each of whose elements is its own index along `axis`, as an
/// `index_t`. No memory is read for it, and it goes with host views and device views alike. A
/// negative axis counts from the end, and one that `like` lacks throws `invalid_argument`.
template <class View, DEVSPAN_DETAIL_IF(is_operand<View>), DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] axis_index index_along(const View& like, DEVSPAN_DETAIL_LAST(int axis)) {
  return {detail::access{}, detail::view_of(like).shape(), axis};
}

DEVSPAN_DETAIL_END
