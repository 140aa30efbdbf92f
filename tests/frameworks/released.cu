// A module that is built with the headers of release 0.2, to be loaded beside today's.
#include <nanobind/nanobind.h>

#include "devspan/algorithms.hpp"
#include "devspan/nanobind.hpp"

NB_MODULE(released, m) {
  using devspan::device_span;
  devspan::python::def(
      m, "saxpy",
      [](float a, device_span<const float> x, device_span<float> y) { devspan::axpy(a, x, y); },
      "a", "x", "y");
  devspan::python::def(
      m, "copy_of", [](device_span<const float> x) { return devspan::contiguous_copy(x); }, "x");
}
