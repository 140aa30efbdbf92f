// NumPy.
#pragma once

#include "devspan/python/producer.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

class numpy_producer final : public producer {
 public:
  [[nodiscard]] bool made(PyObject* array) const override {
    return is_instance(array, "numpy", "ndarray");
  }

  /// A masked array exports its data without the mask.
  [[nodiscard]] imported_array read(PyObject* array, const import_options& wanted) const override {
    if (is_instance(array, "numpy.ma", "MaskedArray") &&
        is_true(call_method(module_named("numpy.ma").get(), "is_masked", array))) {
      fail(errc::unsupported, "expected an array with no mask, got one with masked elements; ",
           "call filled(), or pass the data and the mask apart");
    }
    return read_by_protocol(array, wanted);
  }

  [[nodiscard]] remedies suggests() const noexcept override {
    return {"@.astype('#')", "numpy.ascontiguousarray(@)", "cupy.asarray(@)", nullptr};
  }
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
