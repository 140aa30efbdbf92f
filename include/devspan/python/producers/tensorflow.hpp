// TensorFlow, whose tensors share their buffers freely because none is ever written.
#pragma once

#include "devspan/python/producer.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

class tensorflow_producer final : public immutable_producer {
 public:
  [[nodiscard]] bool made(PyObject* array) const override {
    return is_instance(array, "tensorflow", "Tensor");
  }
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
