// Dense float32 work on 2^28 elements, compared with cuBLAS, CUB and the copy rate.
#include <cublas_v2.h>

#include <cmath>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_transform.cuh>

#include "devspan/reductions.hpp"
#include "measure.cuh"

namespace bench {
namespace {

constexpr int n = 1 << 28;
constexpr float alpha = -1;  // keeps the data's size however often it is applied

struct cublas {
  cublas() { expect(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS, "cuBLAS starts"); }
  ~cublas() { cublasDestroy(handle); }
  cublas(const cublas&) = delete;
  cublas& operator=(const cublas&) = delete;

  cublasHandle_t handle = nullptr;
};

struct multiply_add {
  __device__ float operator()(float y) const { return alpha * y; }
  __device__ float operator()(float x, float y) const { return alpha * x + y; }
};

double rate(int passes, double seconds) { return passes * 4e-9 * n / seconds; }

std::size_t free_bytes() {
  std::size_t available = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&available, &total));
  return available;
}

}  // namespace

void dense() {
  const cublas blas;
  const auto xs = random_floats(n + 4);
  const auto ys = random_floats(n + 4);
  const auto saved = random_floats(n + 4);
  std::printf("\nCopy rate: %.0f GB/s\n",
              rate(2, gpu_seconds({[&] {
                     check(cudaMemcpyAsync(saved.data(), ys.data(), sizeof(float) * n,
                                           cudaMemcpyDeviceToDevice));
                   }})[0]));
  std::puts("\n| GB/s | devspan | cuBLAS | CUB | to cuBLAS | to CUB |\n|---|--:|--:|--:|--:|--:|");

  // The rivals work on `target`, so that their results can be compared.
  float* target = nullptr;
  const auto row = [&](const char* label, int passes, index_t offset, const calls& rivals) {
    devspan::copy(ys.span(), saved.span());
    target = saved.data() + offset;
    rivals[0]();
    rivals[1]();
    expect(agree(ys.span(), saved.span()), "devspan agrees with cuBLAS");
    rivals[2]();
    const auto t = gpu_seconds(rivals);
    const std::size_t before = free_bytes();
    rivals[0]();
    expect(free_bytes() == before, "nothing is allocated");
    std::printf("| %s | %.0f | %.0f | %.0f | %.2f | %.3f |\n", label, rate(passes, t[0]),
                rate(passes, t[1]), rate(passes, t[2]), t[1] / t[0], t[2] / t[0]);
  };
  for (const index_t shift : {0, 1}) {
    const auto x = xs.span().subspan(shift, n);
    const auto y = ys.span().subspan(3 * shift, n);
    row(shift == 0 ? "axpy" : "axpy, `x+1`, `y+3`", 3, 3 * shift,
        {[&] { devspan::axpy(alpha, x, y); },
         [&] { cublasSaxpy(blas.handle, n, &alpha, x.data(), 1, target, 1); },
         [&] {
           check(cub::DeviceTransform::Transform(cuda::std::make_tuple(x.data(), target), target, n,
                                                 multiply_add{}));
         }});
  }
  row("scale", 2, 0,
      {[&] { devspan::scale(alpha, ys.span().first(n)); },
       [&] { cublasSscal(blas.handle, n, &alpha, target, 1); },
       [&] { check(cub::DeviceTransform::Transform(target, target, n, multiply_add{})); }});
}

void reductions() {
  const cublas blas;
  cublasSetPointerMode(blas.handle, CUBLAS_POINTER_MODE_DEVICE);
  const auto x = random_floats(n);
  const auto y = random_floats(n);
  const auto results = random_floats(2);
  const auto ours = results.view().select(0, 0);
  float* theirs = results.data() + 1;
  std::size_t bytes = 0;
  check(cub::DeviceReduce::Sum(nullptr, bytes, x.data(), theirs, n));
  const auto workspace = devspan::device_array<std::byte>::allocate({bytes});

  std::puts("\n| GB/s | devspan | peer | ratio |\n|---|--:|--:|--:|");
  const auto row = [&](const char* label, int passes, const calls& rivals) {
    const auto t = gpu_seconds(rivals);
    float values[2];
    devspan::copy(results.span(), devspan::make_host_view<float, 1>(values, {2}));
    expect(std::fabs(values[0] - values[1]) < 1, "the reductions agree");  // they are about 10^4
    std::printf("| %s | %.0f | %.0f | %.3f |\n", label, rate(passes, t[0]), rate(passes, t[1]),
                t[1] / t[0]);
  };
  row("sum, compared with `cub::DeviceReduce`", 1,
      {[&] { devspan::sum(x, ours); },
       [&] { check(cub::DeviceReduce::Sum(workspace.data(), bytes, x.data(), theirs, n)); }});
  row("dot, compared with cuBLAS", 2,
      {[&] { devspan::dot(x, y, ours); },
       [&] { cublasSdot(blas.handle, n, x.data(), 1, y.data(), 1, theirs); }});
  row("nrm2, compared with cuBLAS", 1,
      {[&] { devspan::nrm2(x, ours); }, [&] { cublasSnrm2(blas.handle, n, x.data(), 1, theirs); }});
}

}  // namespace bench
