// Kernels that index views, compared with their twins on raw pointers and strides.
#include <cuda_fp16.h>

#include "measure.cuh"

namespace bench {
namespace {

using devspan::device_span;
using devspan::strided_view;

__device__ index_t column() { return index_t{blockIdx.x} * blockDim.x + threadIdx.x; }

__global__ void on_spans(device_span<const float> x, device_span<float> y) {
  if (const index_t i = column(); i < y.size()) y[i] = 2 * x[i];
}

__global__ void on_pointers(const float* x, float* y, index_t size) {
  if (const index_t i = column(); i < size) y[i] = 2 * x[i];
}

__global__ void on_views(strided_view<const float, 2> x, strided_view<float, 2> y) {
  if (const index_t j = column(); j < y.extent(1)) y(blockIdx.y, j) = 2 * x(blockIdx.y, j);
}

__global__ void on_strides(const float* x, index_t x0, index_t x1, float* y, index_t y0, index_t y1,
                           index_t width) {
  const index_t i = blockIdx.y;
  if (const index_t j = column(); j < width) y[i * y0 + j * y1] = 2 * x[i * x0 + j * x1];
}

__global__ void with_indices(strided_view<const float, 3> x, strided_view<float, 3> y) {
  for (auto [i, j, k] : devspan::indices(y)) y(i, j, k) = 2 * x(i, j, k);
}

__global__ void with_32_bits(const float* x, int3 xs, float* y, int3 ys, uint3 shape) {
  const unsigned count = shape.x * shape.y * shape.z;
  for (unsigned at = blockIdx.x * blockDim.x + threadIdx.x; at < count;
       at += gridDim.x * blockDim.x) {
    const auto k = static_cast<int>(at % shape.z);
    const auto j = static_cast<int>(at / shape.z % shape.y);
    const auto i = static_cast<int>(at / shape.z / shape.y);
    y[i * ys.x + j * ys.y + k * ys.z] = 2 * x[i * xs.x + j * xs.y + k * xs.z];
  }
}

template <bool IsCudas, class T>
__global__ void add_up(device_span<T> bins, T one) {
  T& bin = bins[column() * 7 % 65536];
  IsCudas ? atomicAdd(&bin, one) : devspan::atomic_add(bin, one);
}

template <class T>
void compare_atomics(const char* name) {
  const auto bins = devspan::device_array<T>::allocate({65536}, devspan::stream_ref::legacy());
  devspan::fill(bins, 0);
  const T one = devspan::round_to<T>(1);
  const auto t = gpu_seconds({[&] { add_up<false><<<65536, 256>>>(bins.span(), one); },
                              [&] { add_up<true><<<65536, 256>>>(bins.span(), one); }});
  std::printf("| `atomic_add` of %s, compared with `atomicAdd` | %.0f | %.0f | %.3f |\n", name,
              1e6 * t[0], 1e6 * t[1], t[0] / t[1]);
}

}  // namespace

void indexing() {
  constexpr index_t side = 16384;
  const auto x = random_floats(side * side);
  const auto ours = random_floats(side * side);
  const auto theirs = random_floats(side * side);
  std::puts("\n| Kernel, microseconds | on views | on raw pointers | ratio |\n|---|--:|--:|--:|");
  const auto row = [&](const char* label, const calls& rivals) {
    const auto t = gpu_seconds(rivals);
    expect(agree(ours.span(), theirs.span()), "the twins agree");
    std::printf("| %s | %.0f | %.0f | %.3f |\n", label, 1e6 * t[0], 1e6 * t[1], t[0] / t[1]);
  };
  constexpr unsigned blocks = side * side / 256;
  row("`device_span`", {[&] { on_spans<<<blocks, 256>>>(x.span(), ours.span()); },
                        [&] { on_pointers<<<blocks, 256>>>(x.data(), theirs.data(), x.size()); }});

  const auto from = x.view().reshape<2>({side, side}).flip(0);
  const auto to = ours.view().reshape<2>({side, side});
  const dim3 grid(side / 256, side);
  row("`strided_view`, rank 2",
      {[&] { on_views<<<grid, 256>>>(from, to); },
       [&] { on_strides<<<grid, 256>>>(from.data(), -side, 1, theirs.data(), side, 1, side); }});

  const auto cube = x.view().reshape<3>({256, 1024, 1024}).flip(1);
  const auto result = ours.view().reshape<3>(cube.shape());
  for (const unsigned count : {blocks, blocks / 16}) {
    row(count == blocks ? "`indices`, rank 3, compared with 32-bit indices"
                        : "the same, 16 to a thread",
        {[&] { with_indices<<<count, 256>>>(cube, result); },
         [&] {
           with_32_bits<<<count, 256>>>(cube.data(), {1 << 20, -1024, 1}, theirs.data(),
                                        {1 << 20, 1024, 1}, {256, 1024, 1024});
         }});
  }
  compare_atomics<int>("int32");
  compare_atomics<float>("float32");
  compare_atomics<double>("float64");
  compare_atomics<__half>("float16");
}

}  // namespace bench
