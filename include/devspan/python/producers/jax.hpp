// JAX, which has no current stream and no allocator that others may call.
#pragma once

#include "devspan/python/producer.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

class jax_producer final : public immutable_producer {
 public:
  [[nodiscard]] bool made(PyObject* array) const override {
    return is_instance(array, "jax", "Array");
  }

  [[nodiscard]] imported_array read(PyObject* array, const import_options& wanted) const override {
    if (is_instance(array, "jax.core", "Tracer")) {
      fail(errc::wrong_memory, "expected an array with memory, got a JAX tracer; inside jit, ",
           "vmap or grad, call the function through devspan.jax.op");
    }
    return immutable_producer::read(array, wanted);
  }

  /// Refuses before any work is launched what `adopt` would refuse after it.
  [[nodiscard]] object allocate(const example_array& /*like*/, dtype type,
                                dims_ref /*shape*/) const override {
    require_kept_whole(type);
    return nullptr;
  }

  [[nodiscard]] object adopt(object ours, const any_array& array) const override {
    require_kept_whole(array.dtype());
    return call_method(module_named("jax.dlpack").get(), "from_dlpack", ours.get());
  }

  [[nodiscard]] remedies suggests() const noexcept override {
    return {"@.astype('#')", nullptr, "jax.device_put(@, jax.devices('gpu')[0])",
            "numpy.asarray(@)"};
  }

 private:
  /// By default JAX cuts 64-bit numbers to 32 bits, without a word.
  static void require_kept_whole(dtype type) {
    const int number_bits = type.kind == dtype_kind::complex ? type.bits / 2 : type.bits;
    if (number_bits < 64) return;
    const object config = attribute(module_named("jax").get(), "config");
    if (is_true(attribute(config.get(), "jax_enable_x64"))) return;
    fail(errc::dtype_mismatch, "expected a result that JAX can hold, got ", type_name{type},
         " elements, which it would cut to 32 bits; call jax.config.update('jax_enable_x64', ",
         "True), or return a narrower type");
  }
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
