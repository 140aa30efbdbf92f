// When all that Python has is an integer or a capsule.
//
//   addresses.scale(2.0, array.data.ptr, array.size)              # CuPy
//   addresses.scale(2.0, tensor.data_ptr(), tensor.numel(), torch.cuda.current_stream())
//   addresses.scale(2.0, pycuda.driver.mem_alloc(4 * n), n)       # in PyCUDA's own context
//   addresses.axpy(2.0, x.__dlpack__(stream=1), y.__dlpack__(stream=1))
//
// An address has no element type, so that much is taken on trust. The rest is checked, and the work
// runs in the context that the memory belongs to.
#include <devspan/algorithms.hpp>
#include <devspan/pybind11.hpp>

namespace py = pybind11;

PYBIND11_MODULE(addresses, m) {
  m.def(
      "scale",
      [](float alpha, devspan::device_address address, devspan::index_t count,
         devspan::stream_ref stream) {
        devspan::scale(alpha, devspan::make_span<float>(address, count, stream));
      },
      py::arg("alpha"), py::arg("address"), py::arg("count"), py::arg("stream") = py::none());

  // A capsule does have a type and a shape. This takes the arrays themselves just as well.
  m.def("axpy", [](float alpha, devspan::device_span<const float> x,
                   devspan::device_span<float> y) { devspan::axpy(alpha, x, y); });
}
