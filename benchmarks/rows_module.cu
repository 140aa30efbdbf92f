// What the benchmarks of rows call: the examples' own functors.
#include "../examples/rows/layer_norm.cuh"
#include "../examples/rows/rms_norm.cuh"
#include "../examples/rows/softmax.cuh"
#include "typed.hpp"

namespace {

using bench::tensor;
using bfloat16 = __nv_bfloat16;
template <class T>
using matrix = devspan::strided_view<T, 2>;
template <class T>
using vector = devspan::strided_view<T, 1>;

template <class T>
void def_forward(nanobind::module_& m) {
  m.def("rms_norm",
        [](const tensor<const T>& x, vector<const T> w, const tensor<T>& y, double eps) {
          devspan::transform_rows(std::tuple{x, w.broadcast_to(x.shape())}, y,
                                  example::normalize{static_cast<float>(eps)});
        });
  m.def("softmax", [](const tensor<const T>& x, const tensor<T>& y) {
    devspan::transform_rows(x, y, example::softmax{});
  });
}

}  // namespace

NB_MODULE(bench_rows, m) {
  def_forward<bfloat16>(m);
  def_forward<float>(m);
  m.def("layer_norm", example::layer_norm<matrix<const __half>, vector<const __half>,
                                          matrix<__half>, vector<float>>);

  using input = matrix<const bfloat16>;
  using weight = vector<const bfloat16>;
  m.def("rms_norm_backward", example::rms_norm_backward<input, weight, vector<const float>,
                                                        matrix<bfloat16>, vector<bfloat16>>);
  m.def("layer_norm_backward", example::layer_norm_backward<input, weight, vector<const float>,
                                                            matrix<bfloat16>, vector<bfloat16>>);
}
