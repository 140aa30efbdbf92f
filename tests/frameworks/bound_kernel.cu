// A kernel that is bound by mistake, beside the function that should have been.
#include "devspan/nanobind.hpp"

namespace {

__global__ void kernel(devspan::device_span<float> y) { y[threadIdx.x] += 1; }

void launcher(devspan::device_span<float> y) { devspan::launch(kernel, {1, y.size()}, y); }

}  // namespace

NB_MODULE(bound_kernel, m) {
  devspan::python::def(m, "kernel", kernel, "y");
  devspan::python::def(m, "launcher", launcher, "y");
}
