// PyCUDA's GPUArray.
#pragma once

#include "devspan/python/array_object.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

class pycuda_producer final : public producer {
 public:
  [[nodiscard]] bool made(PyObject* array) const override {
    return is_instance(array, "pycuda.gpuarray", "GPUArray");
  }

  [[nodiscard]] reuse reuses() const noexcept override { return reuse::after_waiting; }

  /// It consumes no protocol, so the array is built around the address.
  [[nodiscard]] object adopt(object ours, const any_array& array) const override {
    if (const shared_resource& owner = owner_of(*array_object::find(ours.get()))) {
      owner->mark_exported();
    }
    return call(attribute(module_named("pycuda.gpuarray").get(), "GPUArray"),
                build("(Os)", from_dims(array.shape()).get(), array.dtype().name().c_str()),
                build("{s:K,s:O,s:O}", "gpudata", array.device_ptr(), "base", ours.get(), "strides",
                      from_dims(array.strides(), array.dtype().size_bytes()).get()));
  }

  [[nodiscard]] remedies suggests() const noexcept override {
    return {"@.astype('#')", "@.copy()", nullptr, "@.get()"};
  }
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
