// DLPack tensors that share an array's memory.
#pragma once

#include <cstdint>
#include <memory>

#include "devspan/dlpack/tensor.hpp"
#include "devspan/memory/array.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

inline DLDevice dlpack_device_of(const any_view& view) {
  const placement& where = access::where(view);
  if (!where.for_device || where.is_labelled_host) return {kDLCPU, 0};
  if (where.kind == memory_kind::pinned) return {kDLCUDAHost, 0};
  const bool needs_asking = where.device == unknown_device && !view.empty();
  const int device = needs_asking ? device_of(resolve(where.stream, where).context) : where.device;
  return {where.kind == memory_kind::managed ? kDLCUDAManaged : kDLCUDA, larger(device, 0)};
}

/// The view's strides, with the meaningless ones replaced by those that consumers expect.
inline void tidy_strides(const any_view& view, index_t* strides) noexcept {
  row_major_strides(view.shape(), strides);
  for (int axis = 0; !view.empty() && axis < view.rank(); ++axis) {
    if (view.shape()[axis] > 1) strides[axis] = view.strides()[axis];
  }
}

/// One allocation for the tensor and all that it points to.
template <class Managed>
struct exported {
  static exported& of(Managed* tensor) noexcept {
    return *static_cast<exported*>(tensor->manager_ctx);
  }

  static void destroy(Managed* tensor) noexcept {
    of(tensor).owner.drop(dropped_by::consumer);
    delete &of(tensor);
  }

  Managed managed{};
  shared_resource owner;
  index_t shape[max_rank] = {};
  index_t strides[max_rank] = {};
};

template <class Managed>
dlpack_ptr<Managed> export_tensor(const any_array& array) {
  const any_view& view = array.view();
  const dtype type = view.dtype();
  if (type.kind == dtype_kind::opaque) {
    fail(errc::unsupported, "expected an element type that DLPack can name, got ", type_name{type},
         " elements; specialise dtype_traits for your type");
  }
  auto block = std::make_unique<exported<Managed>>();
  for (int axis = 0; axis < view.rank(); ++axis) block->shape[axis] = view.shape()[axis];
  tidy_strides(view, block->strides);
  block->managed.dl_tensor = {
      view.empty() ? nullptr : reinterpret_cast<void*>(view.address()),
      dlpack_device_of(view),
      view.rank(),
      {static_cast<std::uint8_t>(type.kind), type.bits, narrow<std::uint16_t>(type.lanes)},
      block->shape,
      block->strides,
      0};
  block->owner = owner_of(array);
  if (block->owner) block->owner->mark_exported();
  block->managed.manager_ctx = block.get();
  block->managed.deleter = &exported<Managed>::destroy;
  return dlpack_ptr<Managed>(&block.release()->managed);
}

}  // namespace detail

#ifdef DLPACK_MAJOR_VERSION
/// A tensor that shares the array's owner. Const data is flagged read-only. Nothing is ordered: the
/// consumer must work on `array.stream()`, or wait for it.
[[nodiscard]] inline dlpack_ptr<DLManagedTensorVersioned> to_dlpack(const any_array& array) {
  auto tensor = detail::export_tensor<DLManagedTensorVersioned>(array);
  tensor->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  tensor->flags = array.read_only() ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  return tensor;
}
#endif

/// The same in the form before DLPack 1.0. That has no read-only flag, so const data is refused.
[[nodiscard]] inline dlpack_ptr<DLManagedTensor> to_dlpack_legacy(const any_array& array) {
  if (array.read_only()) {
    detail::fail(errc::read_only, "expected writable data, since legacy DLPack has no read-only ",
                 "flag, got a read-only array ", detail::summary{array.view()},
                 "; use the versioned form, or export a copy");
  }
  return detail::export_tensor<DLManagedTensor>(array);
}

DEVSPAN_DETAIL_END
