// What the Python benchmarks call, under nanobind.
#include <nanobind/ndarray.h>

#include <cuda_fp16.h>

#include "devspan/algorithms.hpp"
#include "devspan/nanobind.hpp"
#include "devspan/reductions.hpp"

namespace {

using namespace devspan;
using their_array = nanobind::ndarray<float, nanobind::c_contig, nanobind::device::cuda>;
using matrix = strided_view<const float, 2>;
using scalar = strided_view<float, 0>;

template <class T>
strided_view<T, 6> typed(const any_view& view) {
  return view.fold<6>().as<strided_view<T, 6>>();
}

}  // namespace

NB_MODULE(bench_nanobind, m) {
  m.def("strided_axpy", [](int alpha, const any_view& x, const any_view& y) {
    visit<std::uint8_t, __half, float, double, float2, double2>(y, [&](auto tag) {
      using T = typename decltype(tag)::type;
      axpy(alpha, typed<const T>(x), typed<T>(y));
    });
  });
  m.def("convert", [](const any_view& x, const any_view& y) {
    convert(typed<const std::uint8_t>(x), typed<float>(y));
  });
  m.def("sum", [](matrix x, scalar result) { sum(x, result); });
  m.def("dot", [](matrix x, matrix y, scalar result) { dot(x, y, result); });
  m.def("nrm2", [](matrix x, scalar result) { nrm2(x, result); });

  m.def("axpy",
        [](float alpha, device_span<const float> x, device_span<float> y) { axpy(alpha, x, y); });
  m.def("take", [](device_span<const float> /*x*/, device_span<float> /*y*/) {});
  m.def("take_ndarray", [](const their_array& /*x*/, const their_array& /*y*/) {});
}
