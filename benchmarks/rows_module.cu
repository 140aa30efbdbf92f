// What rows.py calls: the examples' own functors, on bfloat16.
#include "../examples/rows/rms_norm.cuh"
#include "../examples/rows/softmax.cuh"
#include "typed.hpp"

NB_MODULE(bench_rows, m) {
  using input = devspan::strided_view<const __nv_bfloat16, 2>;
  using output = devspan::strided_view<__nv_bfloat16, 2>;
  m.def("rms_norm", [](input x, devspan::strided_view<const __nv_bfloat16, 1> w, output y,
                       float eps) {
    devspan::transform_rows(std::tuple{x, w.broadcast_to(x.shape())}, y, example::normalize{eps});
  });
  m.def("softmax", [](input x, output y) { devspan::transform_rows(x, y, example::softmax{}); });
}
