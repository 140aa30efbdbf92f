// Numba's device arrays.
#pragma once

#include "devspan/python/producer.hpp"
#include "devspan/python/stream_loan.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

class numba_producer final : public producer {
 public:
  [[nodiscard]] bool made(PyObject* array) const override {
    return optional_attribute(type_of(array), "__cuda_ndarray__") != nullptr;
  }

  /// Its interface calls a broadcast array dense, so the strides come from the array.
  [[nodiscard]] imported_array read(PyObject* array,
                                    const import_options& /*wanted*/) const override {
    const any_view view = read_interface(attribute(array, "__cuda_array_interface__").get(),
                                         attribute(array, "strides"));
    return {view, nullptr, is_real(view.stream()) ? stream_owner(array) : nullptr};
  }

  [[nodiscard]] reuse reuses() const noexcept override { return reuse::after_waiting; }

  [[nodiscard]] object adopt(object ours, const any_array& array) const override {
    object adopted = call_method(module_named("numba.cuda").get(), "as_cuda_array", ours.get());
    // Numba's own wrapper of the handle would not keep the stream alive for the next result.
    if (PyObject* stream = stream_loan::find(array.stream());
        stream != nullptr && is_instance(stream, "numba.cuda.cudadrv.driver", "Stream")) {
      is_yes(PyObject_SetAttrString(adopted.get(), "stream", stream));
    }
    return adopted;
  }

  [[nodiscard]] remedies suggests() const noexcept override {
    return {nullptr, nullptr, nullptr, "@.copy_to_host()"};
  }

 private:
  /// Holding the array would do too, but then each result would hold all of its ancestors.
  static object stream_owner(PyObject* array) {
    object stream = optional_attribute(array, "stream");
    return stream ? std::move(stream) : borrow(array);
  }
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
