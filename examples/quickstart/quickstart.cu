// Three kinds of foreign pointer become checked views, and go through axpy and scale.
#include <cstdio>
#include <numeric>
#include <stdexcept>
#include <vector>

#include <devspan/algorithms.hpp>
#include <devspan/dlpack.hpp>

namespace {

void expect(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(claim);
  std::printf("ok: %s\n", claim);
}

template <class Call>
void show_refusal(const char* mistake, const Call& call) {
  try {
    (void)call();
  } catch (const devspan::error& refusal) {
    std::printf("error, as expected: %s\n    %s\n", mistake, refusal.what());
    return;
  }
  throw std::logic_error(mistake);
}

/// A float32 tensor, as a framework would hand it over.
DLManagedTensor tensor_of(void* data, DLDeviceType device, int rank, std::int64_t* shape) {
  return {{data, {device, 0}, rank, {kDLFloat, 32, 1}, shape, nullptr, 0}, nullptr, nullptr};
}

void on_the_host() {
  std::vector<float> values(6);
  std::iota(values.begin(), values.end(), 0.0F);
  std::int64_t shape[] = {2, 3};
  const DLManagedTensor tensor = tensor_of(values.data(), kDLCPU, 2, shape);

  const auto matrix = devspan::from_dlpack<devspan::host_view<float, 2>>(tensor);
  devspan::axpy(10.0F, matrix.slice(1, 0, 1), matrix.slice(1, 2, 3));
  expect(values == std::vector<float>{0, 1, 2, 3, 4, 35}, "axpy from one column to another");

  show_refusal("float32 data as double",
               [&] { return devspan::from_dlpack<devspan::host_view<double, 2>>(tensor); });
  show_refusal("an input that overlaps the output",
               [&] { devspan::axpy(1.0F, matrix.slice(1, 0, 2), matrix.slice(1, 1, 3)); });
}

double bandwidth_of_axpy(devspan::device_span<const float> x, devspan::device_span<float> y) {
  constexpr int repeats = 20;
  cudaEvent_t events[2];
  for (cudaEvent_t& event : events) devspan::check(cudaEventCreate(&event));
  devspan::check(cudaEventRecord(events[0], y.stream()));
  for (int i = 0; i < repeats; ++i) devspan::axpy(1.0F, x, y);
  devspan::check(cudaEventRecord(events[1], y.stream()));
  devspan::synchronize(y);
  float milliseconds = 0;
  devspan::check(cudaEventElapsedTime(&milliseconds, events[0], events[1]));
  for (cudaEvent_t event : events) devspan::check(cudaEventDestroy(event));
  return 3e-6 * repeats * static_cast<double>(y.size_bytes()) / double{milliseconds};
}

void on_the_gpu() {
  std::int64_t n = 1 << 26;
  void* memory[3];
  for (void*& block : memory) devspan::check(cudaMalloc(&block, sizeof(float) << 26));

  // What arrives from the driver API, from Python, and from a framework.
  const CUdeviceptr from_driver = devspan::to_driver_ptr(memory[0]);
  const auto from_python = reinterpret_cast<std::uintptr_t>(memory[1]);
  const DLManagedTensor tensor = tensor_of(memory[2], kDLCUDA, 1, &n);

  const auto x = devspan::make_span<float>(from_driver, n);
  const auto y = devspan::make_span<float>(from_python, n);
  const auto z = devspan::from_dlpack<devspan::device_span<float>>(tensor);
  devspan::fill(x, 1.0F);
  devspan::fill(y, 2.0F);
  devspan::fill(z, 3.0F);
  devspan::axpy(10.0F, x, y);
  devspan::axpy(1.0F, y, z);
  devspan::scale(2.0F, z);

  std::vector<float> result(static_cast<std::size_t>(n));
  devspan::copy(z, devspan::make_host_view<float, 1>(result.data(), {n}));
  expect(result == std::vector<float>(result.size(), 30),
         "2 * (3 + (2 + 10 * 1)) is 30 everywhere");

  show_refusal("a host pointer", [&] { return devspan::make_span<float>(result.data(), n); });
  show_refusal("a size in bytes", [&] { return devspan::make_span<float>(from_driver, 4 * n); });
  std::printf("axpy: %.0f GB/s\n", bandwidth_of_axpy(x, y));
  for (void* block : memory) devspan::check(cudaFree(block));
}

}  // namespace

int main() try {
  on_the_host();
  int gpus = 0;
  if (cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0) {
    on_the_gpu();
  } else {
    std::puts("No GPU was found, so only the part on host views ran.");
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "failed: %s\n", failure.what());
  return 1;
}
