// What the host pays: transfers, checks and small calls, each beside the plain CUDA call.
#include "measure.cuh"

namespace bench {

extern thread_local long heap_allocations;

namespace {

__global__ void bare_axpy(float alpha, const float* x, float* y, int size) {
  const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < size) y[i] += alpha * x[i];
}

__global__ void span_axpy(float alpha, devspan::device_span<const float> x,
                          devspan::device_span<float> y) {
  const index_t i = index_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < y.size()) y[i] += alpha * x[i];
}

}  // namespace

void transfers() {
  constexpr std::size_t rows = 8192;
  constexpr std::size_t pitch = 8192 * sizeof(float);
  const auto memory = random_floats(index_t{rows} * 8192);
  void* pinned = nullptr;
  check(cudaMallocHost(&pinned, rows * pitch));
  std::vector<float> pageable(rows * 8192);

  std::puts("\n| Transfer, GB/s | devspan | plain CUDA | ratio |\n|---|--:|--:|--:|");
  for (void* data : {pinned, static_cast<void*>(pageable.data())}) {
    for (const index_t width : {8192, 8000}) {
      const auto device = memory.view().reshape<2>({rows, 8192}).slice(1, 0, width);
      const auto host = devspan::make_host_view<float, 2>(data, {rows, width});
      const std::size_t bytes = static_cast<std::size_t>(width) * sizeof(float);
      const auto plain = [&](void* to, std::size_t to_pitch, void* from, std::size_t from_pitch) {
        check(bytes == pitch
                  ? cudaMemcpy(to, from, rows * bytes, cudaMemcpyDefault)
                  : cudaMemcpy2D(to, to_pitch, from, from_pitch, bytes, rows, cudaMemcpyDefault));
      };
      const auto row = [&](const char* direction, const calls& rivals) {
        // One call's rate to pageable memory varies by half, so a steady median takes many rounds.
        const auto t = host_seconds(rivals, 1, data == pinned ? 9 : 81);
        const double gigabytes = 1e-9 * static_cast<double>(rows * bytes);
        std::printf("| %s, %s %s memory | %.1f | %.1f | %.2f |\n",
                    bytes == pitch ? "dense" : "pitched", direction,
                    data == pinned ? "pinned" : "pageable", gigabytes / t[0], gigabytes / t[1],
                    t[1] / t[0]);
      };
      row("to", {[&] { devspan::copy(device, host); },
                 [&] { plain(data, bytes, device.data(), pitch); }});
      row("from", {[&] { devspan::copy(host, device); },
                   [&] { plain(device.data(), pitch, data, bytes); }});
    }
  }
  check(cudaFreeHost(pinned));
}

void small_calls() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  const auto xs = random_floats(2048);
  const auto ys = random_floats(1024);
  const auto x = xs.span().first(1024).on(stream);
  const auto y = ys.span().on(stream);
  const auto square = y.reshape<2>({32, 32});
  const auto transposed = x.reshape<2>({32, 32}).transpose();
  const auto pitched = xs.span().on(stream).reshape<2>({32, 64}).slice(1, 0, 32);

  std::puts("\n| Call | microseconds | peer | ratio |\n|---|--:|--:|--:|");
  const auto row = [&](const char* label, const calls& rivals) {
    const auto t = host_seconds(rivals, 500, 201);
    const long before = heap_allocations;
    rivals[0]();
    expect(heap_allocations == before, "the call makes no heap allocation");
    std::printf("| %s | %.3f | %.3f | %.2f |\n", label, 1e6 * t[0], 1e6 * t[1], t[0] / t[1]);
  };
  cudaPointerAttributes attributes{};
  row("`make_span`, compared with `cudaPointerGetAttributes`",
      {[&] { expect(devspan::make_span<float>(y.address(), 1024).device() == 0, "it is found"); },
       [&] { check(cudaPointerGetAttributes(&attributes, y.data())); }});
  const auto bare = [&] { bare_axpy<<<4, 256, 0, stream>>>(1, x.data(), y.data(), 1024); };
  row("dense `axpy`, compared with a bare launch", {[&] { devspan::axpy(1.0F, x, y); }, bare});
  row("pitched `axpy`", {[&] { devspan::axpy(1.0F, pitched, square); }, bare});
  row("transposed `axpy`", {[&] { devspan::axpy(1.0F, transposed, square); }, bare});
  row("`launch` of one's own kernel",
      {[&] { devspan::launch(span_axpy, {4, 256}, 1.0F, x, y); }, bare});

  const devspan::strided_view<float, devspan::any_rank> any_pitched = pitched;
  const devspan::strided_view<float, devspan::any_rank> any_square = square;
  row("pitched `axpy` at `any_rank`, compared with rank 2",
      {[&] { devspan::axpy(1.0F, any_pitched, any_square); },
       [&] { devspan::axpy(1.0F, pitched, square); }});
  const auto with_scratch = [&] {
    devspan::launch_scope scope{y, x};
    expect(!scope.scratch<char>(256 << 20).empty(), "there is scratch");
    bare();
    scope.finish();
  };
  row("a scope with 256 MiB of scratch, compared with a bare launch", {with_scratch, bare});
  check(cudaStreamDestroy(stream));
}

}  // namespace bench
