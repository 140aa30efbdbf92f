// Instantiates each of the library's kernels, and a user's own. It is only compiled: by nvcc for
// every generation of GPU, and by clang.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <devspan/algorithms.hpp>
#include <devspan/reductions.hpp>
#include <devspan/rows.hpp>

#include "rows/softmax.cuh"

namespace {

template <class T>
using matrix = devspan::strided_view<T, 2>;

__global__ void negate_column(matrix<float> y) { y.select(1, 0)[threadIdx.x] *= -1; }

template <class T>
__global__ void gather_extremes(matrix<T> y) {
  for (auto [i, j] : devspan::indices(y)) {
    devspan::atomic_max(y(0, 0), devspan::atomic_add(y(i, j), 1));
  }
}

struct mean_of_three {
  __device__ float operator()(__half a, __half b, __half c) const {
    return (devspan::widen(a) + devspan::widen(b) + devspan::widen(c)) / 3;
  }
};

/// With the most operands, it nearly fills the 4 KiB of parameters that CUDA 12 allows.
struct large_functor {
  float table[190];

  template <class Row>
  __device__ void operator()(Row& row) const {
    row.write([&](auto... x) { return (table[0] + ... + x); });
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): the kernels must not be dropped as unused
void use_every_kernel(matrix<const __half> x, matrix<__nv_bfloat16> y, matrix<float> z) {
  devspan::convert(x, y);
  devspan::transform(std::tie(x, x, x), z, mean_of_three{});
  devspan::sum(x, devspan::along{0}, z.select(0, 0));
  devspan::transform_rows(x, z, example::softmax{});
  devspan::transform_rows(x, devspan::sum_over_rows(y.select(0, 0)), example::softmax{});
#if CUDART_VERSION < 13000
  devspan::transform_rows(std::tuple{z, z, z, z, z, z, z, z, z, z, z, z, z, z, z}, z,
                          large_functor{});
#endif
  devspan::launch(negate_column, {1, z.extent(0)}, z);
  devspan::launch(gather_extremes<__nv_bfloat16>, devspan::over(y), y);
  devspan::launch(gather_extremes<double>, devspan::over(z), z.reinterpret<double>());
}
