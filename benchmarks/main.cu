// The benchmarks that need no Python. Each prints a Markdown table.
#include "measure.cuh"

namespace bench {
namespace {

__global__ void randomize(devspan::device_span<float> values, std::uint64_t seed) {
  const index_t i = index_t{blockIdx.x} * blockDim.x + threadIdx.x;
  std::uint64_t bits = (static_cast<std::uint64_t>(i) + seed) * 0x9E3779B97F4A7C15U;
  bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93U;
  if (i < values.size()) values[i] = static_cast<float>(bits >> 40) * 0x1p-23F - 1;
}

__global__ void compare(devspan::device_span<const float> a, const float* b, int* differs) {
  const index_t i = index_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < a.size() && !(fabsf(a[i] - b[i]) <= 1e-5F)) *differs = 1;
}

unsigned blocks_for(index_t count) { return static_cast<unsigned>((count + 255) / 256); }

void name_the_gpu() {
  cudaDeviceProp gpu{};
  check(cudaGetDeviceProperties(&gpu, 0));
  std::printf("%s, CUDA %d.%d\n", gpu.name, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
}

}  // namespace

devspan::device_array<float> random_floats(index_t count) {
  static std::uint64_t seed = 0;
  float* memory = nullptr;
  check(cudaMalloc(&memory, static_cast<std::size_t>(count) * sizeof(float)));
  const auto values = devspan::make_span<float>(memory, count);
  randomize<<<blocks_for(count), 256>>>(values, ++seed << 40);
  return {values, [](float* data) { cudaFree(data); }};
}

bool agree(devspan::device_span<const float> a, devspan::device_span<const float> b) {
  int differs = 0;
  const auto on_host = devspan::make_host_view<int, 1>(&differs, {1});
  const auto flag = devspan::device_array<int>::allocate({1});
  devspan::copy(on_host, flag.span());
  compare<<<blocks_for(a.size()), 256>>>(a, b.data(), flag.data());
  devspan::copy(flag.span(), on_host);
  return differs == 0;
}

}  // namespace bench

int main() {
  int failures = 0;
  for (const auto part : {bench::name_the_gpu, bench::dense, bench::reductions, bench::indexing,
                          bench::transfers, bench::small_calls}) {
    try {
      part();
    } catch (const std::exception& failure) {
      std::printf("FAILED: %s\n", failure.what());
      ++failures;
    }
  }
  return failures;
}
