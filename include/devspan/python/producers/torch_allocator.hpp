// New tensors from the function that Inductor's code allocates with. It skips PyTorch's dispatcher,
// and so takes half the time of `torch.empty_like`.
#pragma once

#include "devspan/python/scalars.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

class torch_allocator {
 public:
  /// Whether `tensor` is no subclass and is on the current device, and PyTorch has the function.
  [[nodiscard]] bool serves(PyObject* tensor, const any_view& view) {
    if (tensor_type_ == nullptr) find_functions();
    if (empty_ == nullptr || current_device_ == nullptr) return false;
    return type_of(tensor) == tensor_type_ && view.kind() == memory_kind::device &&
           to_integer(own(try_call(current_device_)).get(), "a device") == view.device();
  }

  /// An uninitialised row-major tensor on the current device.
  [[nodiscard]] object allocate(PyObject* type, dims_ref shape) const {
    index_t strides[max_rank];
    row_major_strides(shape, strides);
    return own(
        try_call(empty_, from_dims(shape).get(), from_dims({strides, shape.size()}).get(), type));
  }

 private:
  DEVSPAN_DETAIL_COMPACT void find_functions() {
    const auto find = [](const char* module, const char* function) {
      const object home = loaded_module(module);
      return home ? optional_attribute(home.get(), function).release() : nullptr;
    };
    empty_ = find("torch._C._dynamo.guards", "_empty_strided_cuda");
    current_device_ = find("torch._C", "_cuda_getDevice");
    tensor_type_ = find("torch", "Tensor");
  }

  PyObject* tensor_type_ = nullptr;
  PyObject* empty_ = nullptr;
  PyObject* current_device_ = nullptr;
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
