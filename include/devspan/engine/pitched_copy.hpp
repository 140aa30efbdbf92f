// The copies that the driver can make as evenly spaced rows.
#pragma once

#include <cuda.h>

#include <optional>

#include "devspan/engine/plan.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The request that copies a plan's operand 1 to its operand 0, if they are several such rows.
inline std::optional<CUDA_MEMCPY2D> as_pitched_copy(const plan& layout) noexcept {
  const plan::operand& to = layout.operands[0];
  const plan::operand& from = layout.operands[1];
  const bool has_dense_rows =
      to.strides[0] == to.element_size && from.strides[0] == to.element_size;
  if (layout.rank != (has_dense_rows ? 2 : 1)) return {};
  const int outer = layout.rank - 1;
  const index_t width = to.element_size * (has_dense_rows ? layout.extents[0] : 1);
  for (const index_t pitch : {to.strides[outer], from.strides[outer]}) {
    if (pitch < width || pitch > INT32_MAX) return {};
  }
  CUDA_MEMCPY2D request{};
  request.srcMemoryType = request.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  request.srcDevice = from.address;
  request.srcPitch = magnitude(from.strides[outer]);
  request.dstDevice = to.address;
  request.dstPitch = magnitude(to.strides[outer]);
  request.WidthInBytes = magnitude(width);
  request.Height = magnitude(layout.extents[outer]);
  return request;
}

}  // namespace detail
DEVSPAN_DETAIL_END
