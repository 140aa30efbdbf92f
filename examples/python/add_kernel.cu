// A kernel of one's own, on CuPy, PyTorch or any other GPU arrays.
//
//   add_kernel.add(cupy.ones(100000), cupy.ones(100000))    # TypeError: ... got float64 ...
//   add_kernel.add(x.astype("float32"), y.astype("float32"))
#include <devspan/pybind11.hpp>

namespace {

__global__ void add_elements(devspan::device_span<const float> x, devspan::device_span<float> y) {
  const devspan::index_t i = devspan::index_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < y.size()) y[i] += x[i];
}

void add(devspan::device_span<const float> x, devspan::device_span<float> y) {
  x.require_shape(y.shape(), "x");
  devspan::launch(add_elements, {(y.size() + 255) / 256, 256}, x, y);
}

}  // namespace

PYBIND11_MODULE(add_kernel, m) { devspan::python::def(m, "add", add, "x", "y"); }
