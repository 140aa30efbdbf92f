// What `__dlpack__` does for a returned array.
#pragma once

#include "devspan/engine/duplicate.hpp"
#include "devspan/python/owners.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// The arguments of `__dlpack__`, each of which may be `None`.
struct export_request {
  PyObject* stream;
  PyObject* max_version;
  PyObject* device;
  PyObject* copy;
};

[[noreturn]] inline void refuse_export(const char* reason) {
  PyErr_Format(PyExc_BufferError, "devspan: cannot export through DLPack: %s", reason);
  throw raised();
}

inline object dlpack_device_pair(const any_view& view) {
  const DLDevice device = dlpack_device_of(view);
  return build("(ii)", static_cast<int>(device.device_type), device.device_id);
}

/// Gives up a reference for Python or one of its libraries, on any thread.
inline void drop_as_consumer(shared_resource& owner) noexcept {
  const auto drop = [&] { owner.drop(dropped_by::consumer); };
  owner && owner->may_block() ? without_gil(drop) : drop();
}

template <class Managed>
object capsule_for_consumer(dlpack_ptr<Managed> tensor) {
  tensor->deleter = [](Managed* self) {
    if (is_shutting_down()) return;
    drop_as_consumer(exported<Managed>::of(self).owner);
    exported<Managed>::destroy(self);
  };
  return make_capsule(std::move(tensor));
}

/// The array, or the copy of it that the request calls for.
inline any_array array_to_export(const any_array& array, const export_request& request) {
  const any_view& view = array.view();
  const auto is_wanted = [&](const object& device) {
    return is_true(own(PyObject_RichCompare(request.device, device.get(), Py_EQ)));
  };
  const bool moves = request.device != Py_None && !is_wanted(dlpack_device_pair(view));
  const bool must_copy = is_true(borrow(request.copy));
  if (!moves && !must_copy) return array;
  if (moves && !is_wanted(build("(ii)", static_cast<int>(kDLCPU), 0))) {
    refuse_export("the array is on another device; move it after importing");
  }
  if (!must_copy && request.copy != Py_None) {
    refuse_export("the array is on another device, and copy=False forbids moving it");
  }
  const bool to_host = moves || dlpack_device_of(view).device_type == kDLCPU;
  any_array copy;
  without_gil([&] { copy = to_host ? duplicate_on_host(view) : duplicate_on_device(view); });
  return copy;
}

inline void require_forward_strides(const any_view& view) {
  for (int axis = 0; !view.empty() && axis < view.rank(); ++axis) {
    if (view.stride(axis) >= 0 || view.extent(axis) == 1) continue;
    refuse_export(
        "negative strides abort PyTorch; pass copy=True, or use __cuda_array_interface__");
  }
}

/// Legacy DLPack has no read-only flag. An immutable producer hands out such tensors itself.
inline void require_no_flag_needed(const any_array& array) {
  const python_resource* owner = python_owner_of(array);
  if (!array.read_only() || (owner != nullptr && owner->origin.is_immutable())) return;
  refuse_export("the array is read-only, which a consumer of legacy DLPack cannot be told");
}

inline object export_capsule(const any_array& original, const export_request& request) {
  const bool is_versioned =
      request.max_version != Py_None &&
      to_integer(item(to_pair(request.max_version, "max_version"), 0), "a version") > 0;
  const stream_ref consumer = stream_from_handle(request.stream);
  const any_array array = array_to_export(original, request);
  require_forward_strides(array.view());
  if (!is_versioned) require_no_flag_needed(array);

  const participant source(array.view());
  if (source.has_memory && !source.where.is_labelled_host && !consumer.is_unordered()) {
    work_scope({source}, consumer, devices::any).finish();
  }
  if (!is_versioned) return capsule_for_consumer(export_tensor<DLManagedTensor>(array));
  auto tensor = to_dlpack(array);
  if (array.address() != original.address()) tensor->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
  return capsule_for_consumer(std::move(tensor));
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
