// What elementwise.py calls: `transform` with many operands, and the plain kernels beside it.
#include "../examples/nv12.cuh"
#include "typed.hpp"

namespace {

using namespace devspan;
using bench::tensor;
using u8 = std::uint8_t;
using cube = strided_view<float, 3>;

/// `a + b * c + d * e + f`, as far as the inputs go, which takes PyTorch the fewest kernels.
template <class Out>
struct blend {
  using wide = std::conditional_t<std::is_same_v<Out, double>, double, float>;

  __device__ static wide total(wide a) { return a; }
  __device__ static wide total(wide a, wide b) { return a + b; }
  template <class... Rest>
  __device__ static wide total(wide a, wide b, wide c, Rest... rest) {
    return total(a + b * c, rest...);
  }

  template <class... In>
  __device__ Out operator()(In... inputs) const {
    if constexpr (std::is_integral_v<Out>) {
      return static_cast<Out>((inputs + ...));
    } else {
      return round_to<Out>(total(static_cast<wide>(widen(inputs))...));
    }
  }
};

template <class Out, class... In>
void def_blend(nanobind::module_& m) {
  m.def("blend", [](const tensor<Out>& y, const tensor<const In>&... inputs) {
    transform(std::tie(inputs...), y, blend<Out>{});
  });
}

struct laplacian {
  __device__ float operator()(float centre, float a, float b, float c, float d, float e,
                              float f) const {
    return a + b + c + d + e + f - 6 * centre;
  }
};

void stencil(cube x, cube y) {
  const auto moved = [&](int i, int j, int k) {
    const auto [depth, height, width] = y.shape();
    return x.slice(0, i, i + depth).slice(1, j, j + height).slice(2, k, k + width);
  };
  transform(std::tuple{moved(1, 1, 1), moved(0, 1, 1), moved(2, 1, 1), moved(1, 0, 1),
                       moved(1, 2, 1), moved(1, 1, 0), moved(1, 1, 2)},
            y, laplacian{});
}

/// `y` is the interior of an array like `x`, which has `n` elements each way.
__global__ void plain_stencil(const float* __restrict__ x, float* __restrict__ y, int n) {
  const auto k = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const auto row = static_cast<int>(blockIdx.z) * n + static_cast<int>(blockIdx.y);
  if (k >= n - 2) return;
  const int plane = n * n;
  const float* const c = x + (row * n + k + plane + n + 1);
  y[row * n + k] =
      laplacian{}(*c, *(c - plane), *(c + plane), *(c - n), *(c + n), *(c - 1), *(c + 1));
}

struct average {
  template <class... Floats>
  __device__ float operator()(Floats... values) const {
    return (values + ...) * (1.0F / sizeof...(values));
  }
};

void box_filter(strided_view<const float, 2> x, strided_view<float, 2> y) {
  const auto moved = [&](int i, int j) {
    return x.slice(0, i, i + y.extent(0)).slice(1, j, j + y.extent(1));
  };
  transform(std::tuple{moved(0, 0), moved(0, 1), moved(0, 2), moved(1, 0), moved(1, 1), moved(1, 2),
                       moved(2, 0), moved(2, 1), moved(2, 2)},
            y, average{});
}

struct adam {
  __device__ float3 operator()(float weight, float gradient, float mean, float square) const {
    const float m = 0.9F * mean + 0.1F * gradient;
    const float v = 0.999F * square + 0.001F * gradient * gradient;
    return {weight - 1e-3F * m / (sqrtf(v) + 1e-8F), m, v};
  }
};

__global__ void plain_nv12(const u8* __restrict__ frame, __half* __restrict__ planes, int height,
                           int width) {
  const auto column = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const auto row = static_cast<int>(blockIdx.y);
  if (column >= width) return;
  const u8* const chroma = frame + ((height + row / 2) * width + (column & ~1));
  const int pixel = row * width + column;
  const auto [red, green, blue] = example::to_normalised_rgb{}(frame[pixel], chroma[0], chroma[1]);
  planes[pixel] = red;
  planes[pixel + height * width] = green;
  planes[pixel + 2 * height * width] = blue;
}

}  // namespace

NB_MODULE(bench_elementwise, m) {
  def_blend<u8, u8>(m);
  def_blend<float, __half>(m);
  def_blend<float, float>(m);
  def_blend<double, double>(m);
  def_blend<u8, u8, u8>(m);
  def_blend<__half, __half, __half>(m);
  def_blend<float, float, __half>(m);
  def_blend<float, float, float, float>(m);
  def_blend<__half, float, __half, u8, __half>(m);
  def_blend<float, float, float, float, float>(m);
  def_blend<float, float, float, float, float, float>(m);
  def_blend<float, float, float, float, float, float, float, float, float, float>(m);
  def_blend<float, __half, float, u8, double, __half, float>(m);

  m.def("fill", [](const tensor<float>& y, float value) { fill(y, value); });
  m.def("box_filter", box_filter);
  m.def("stencil", stencil);
  m.def("plain_stencil", [](cube x, cube y) {
    const int n = narrow<int>(x.extent(0));
    plain_stencil<<<dim3(narrow<unsigned>((n + 127) / 128), narrow<unsigned>(n - 2),
                         narrow<unsigned>(n - 2)),
                    128, 0, y.stream()>>>(x.data(), y.data(), n);
  });
  m.def("adam", [](const tensor<float>& weight, const tensor<const float>& gradient,
                   const tensor<float>& mean, const tensor<float>& square) {
    transform(std::tie(weight, gradient, mean, square), std::tie(weight, mean, square), adam{});
  });
  m.def("nv12", example::nv12_to_planes);
  m.def("plain_nv12", [](strided_view<const u8, 2> frame, strided_view<__half, 3> planes) {
    const int height = narrow<int>(planes.extent(1));
    const int width = narrow<int>(planes.extent(2));
    plain_nv12<<<dim3(narrow<unsigned>((width + 255) / 256), narrow<unsigned>(height)), 256, 0,
                 planes.stream()>>>(frame.data(), planes.data(), height, width);
  });
}
