// NVIDIA Warp.
#pragma once

#include "devspan/python/producer.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

class warp_producer final : public producer {
 public:
  [[nodiscard]] bool made(PyObject* array) const override {
    return is_instance(array, "warp", "array");
  }

  /// The view takes Warp's current stream. Were the legacy stream made to wait for that one, a
  /// capture on it would be ruined.
  [[nodiscard]] imported_array read(PyObject* array, const import_options& wanted) const override {
    if (!ask_placement(array, {}).for_device) return read_by_protocol(array, wanted);
    const object device = attribute(array, "device");
    object stream = optional_attribute(device.get(), "is_cpu").get() == Py_True
                        ? borrow(Py_None)  // pinned memory
                        : attribute(device.get(), "stream");
    imported_array found = read_dlpack(array, wanted.memory, to_stream(stream.get()));
    found.stream = std::move(stream);
    return found;
  }

  [[nodiscard]] remedies suggests() const noexcept override {
    return {nullptr, "@.contiguous()", "@.to('cuda')", "@.numpy()"};
  }
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
