// The small calls again, under pybind11.
#include "devspan/algorithms.hpp"
#include "devspan/pybind11.hpp"

using devspan::device_span;

PYBIND11_MODULE(bench_pybind11, m) {
  m.def("axpy", [](float alpha, device_span<const float> x, device_span<float> y) {
    devspan::axpy(alpha, x, y);
  });
  m.def("take", [](device_span<const float> /*x*/, device_span<float> /*y*/) {});
}
