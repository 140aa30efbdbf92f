// Conjugate gradients on borrowed memory. cuBLAS does the matrix product and devspan the rest. The
// scalars stay on the GPU, so the host never waits inside an iteration.
#include <cublas_v2.h>

#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <vector>

#include <devspan/algorithms.hpp>
#include <devspan/reductions.hpp>

namespace {

using devspan::narrow;
using matrix = devspan::strided_view<const double, 2>;
using vector = devspan::device_span<double>;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

/// y = a x. cuBLAS is column-major, so it sees dense rows as a transposed matrix.
void multiply(cublasHandle_t cublas, matrix a, vector x, vector y) {
  const bool has_dense_rows = a.stride(0) != 1;
  const matrix stored = has_dense_rows ? a.transpose() : a;
  if (stored.stride(0) != 1) throw std::invalid_argument("cuBLAS needs dense rows or columns");
  x.require_shape({a.extent(1)}, "x");
  y.require_shape({a.extent(0)}, "y");

  const double one = 1;
  const double zero = 0;
  devspan::launch_scope scope{y, a, x};
  check(cublasSetStream(cublas, scope.stream()));
  check(cublasDgemv(cublas, has_dense_rows ? CUBLAS_OP_T : CUBLAS_OP_N,
                    narrow<int>(stored.extent(0)), narrow<int>(stored.extent(1)), &one,
                    stored.data(), narrow<int>(stored.stride(1)), x.data(), 1, &zero, y.data(), 1));
  scope.finish();
}

struct ratio {
  double sign;
  __device__ double operator()(double a, double b) const { return b != 0 ? sign * a / b : 0; }
};

/// Solves a x = b, and returns the norm of the residual. `b` is overwritten by that residual.
double solve(cublasHandle_t cublas, matrix a, vector b, vector x, int iterations) {
  const auto vectors = devspan::device_array<double, 2>::allocate({2, b.size()}, x.stream());
  const auto scalars = devspan::device_array<double>::allocate({4}, x.stream());
  const vector direction = vectors.view().select(0, 0).span();
  const vector product = vectors.view().select(0, 1).span();
  const auto step = scalars.view().select(0, 0);
  const auto curvature = scalars.view().select(0, 3);
  auto error = scalars.view().select(0, 1);
  auto next_error = scalars.view().select(0, 2);

  devspan::fill(x, 0.0);
  devspan::copy(b, direction);
  devspan::dot(b, b, error);
  for (int i = 0; i < iterations; ++i) {
    multiply(cublas, a, direction, product);
    devspan::dot(direction, product, curvature);
    devspan::transform(std::tuple{error, curvature}, step, ratio{1});
    devspan::axpy(step, direction, x);
    devspan::transform(std::tuple{error, curvature}, step, ratio{-1});
    devspan::axpy(step, product, b);
    devspan::dot(b, b, next_error);
    devspan::transform(std::tuple{next_error, error}, step, ratio{1});
    devspan::axpby(1.0, b, step, direction);
    std::swap(error, next_error);
  }
  return devspan::nrm2(b);
}

}  // namespace

int main() {
  // A tridiagonal matrix in padded rows, and the right-hand side whose solution is all ones.
  constexpr std::size_t n = 500;
  constexpr std::size_t pitch = 512;
  std::vector<double> system((n + 2) * pitch);
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = i == 0 ? 0 : i - 1; j <= i + 1 && j < n; ++j) {
      system[n * pitch + i] += system[i * pitch + j] = i == j ? 4 : -1;
    }
  }
  void* memory = nullptr;
  devspan::check(cudaMalloc(&memory, system.size() * sizeof(double)));
  cublasHandle_t cublas = nullptr;
  check(cublasCreate(&cublas));

  const auto whole = devspan::make_span<double>(memory, system.size());
  const auto rows = whole.reshape<2>({n + 2, pitch}).slice(1, 0, n);
  const matrix a = rows.slice(0, 0, n);
  const vector x = rows.select(0, n + 1).span();
  bool is_right = true;
  for (const matrix layout : {a, a.transpose()}) {
    devspan::copy(devspan::make_host_view<double, 1>(system.data(), {system.size()}), whole);
    const double residual = solve(cublas, layout, rows.select(0, n).span(), x, 30);
    std::vector<double> solution(n);
    devspan::copy(x, devspan::make_host_view<double, 1>(solution.data(), {n}));
    for (const double value : solution) is_right = is_right && std::fabs(value - 1) < 1e-12;
    std::printf("residual %.1e\n", residual);
  }
  check(cublasDestroy(cublas));
  devspan::check(cudaFree(memory));
  std::puts(is_right ? "ok" : "wrong result");
  return is_right ? 0 : 1;
}
