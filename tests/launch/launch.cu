// `launch` and `scope.scratch` on a GPU.
#include <optional>
#include <vector>

#include "support/device_side.cuh"
#include "support/refusal.hpp"
#include "support/stall.cuh"

namespace {

using namespace devspan;
using floats = std::vector<float>;
using test::device_side;

__global__ void affine(device_span<const float> x, device_span<const float> bias, float factor,
                       device_span<float> y) {
  const index_t i = threadIdx.x;
  y[i] = factor * x[i] + (bias.empty() ? 0 : bias[i]);
}

/// Reverses through dynamic shared memory, whose far end it uses, beside some static memory.
__global__ void reverse(device_span<float> y, int shared_floats) {
  extern __shared__ float dynamic[];
  __shared__ volatile float fixed[1024];
  const auto rows = make_local_view<float, 2>(dynamic, {shared_floats / 4, 4});
  fixed[threadIdx.x] = y[threadIdx.x];
  rows.select(0, rows.extent(0) - 1)[threadIdx.x] = fixed[threadIdx.x];
  __syncthreads();
  y[threadIdx.x] = rows.select(0, rows.extent(0) - 1).flip(-1)[threadIdx.x];
}

}  // namespace

TEST_CASE_METHOD(device_side, "gpu: launch converts arrays, optionals and scalars") {
  const auto x = view(floats{1, 2, 3, 4}, create_stream());
  const auto y = device_array<float, any_rank>::allocate({2, 2}, create_stream());
  std::optional<device_span<float>> bias;
  launch(affine, {1, x.size()}, x, bias, 2, y);
  CHECK(read(y.span()) == floats{2, 4, 6, 8});
  bias = x;
  launch(affine, {1, x.size()}, x, bias, 0.5, y);
  CHECK(read(y.span()) == floats{1.5, 3, 4.5, 6});
}

TEST_CASE_METHOD(device_side, "gpu: launch runs on the stream of what the kernel writes",
                 "[race]") {
  const auto x = view(floats{1, 2, 3, 4}, create_stream());
  const auto y = view(floats(4), create_stream());
  launch(affine, {1, 4}, x, x, 0, y);
  check(cudaDeviceSynchronize());
  const test::stall busy(y.stream());
  launch(affine, {1, 4}, x, x, 1, y);
  CHECK(cudaStreamQuery(x.stream()) == cudaErrorNotReady);  // it waits for the work
  CHECK(busy.is_running());
  busy.end();
  CHECK(read(y) == floats{2, 4, 6, 8});
}

TEST_CASE_METHOD(device_side, "gpu: launch grants shared memory beyond 48 KiB", "[fails]") {
  const auto y = view(floats{1, 2, 3, 4});
  launch(reverse, {1, 4, 47 << 10}, y, 47 << 8);  // only with the static part is it beyond
  CHECK(read(y) == floats{4, 3, 2, 1});
  launch(reverse, {1, 4, 56 << 10}, y, 56 << 8);
  CHECK(read(y) == floats{1, 2, 3, 4});
  CHECK_REFUSED((launch(reverse, {1, 4, 1 << 20}, y, 4)), invalid_argument, {"shared memory"});
  CHECK_REFUSED((launch(reverse, {1, 5000, 16}, y, 4)), cuda, {"launching"});
  CHECK(cudaGetLastError() == cudaSuccess);
  CHECK(read(y) == floats{1, 2, 3, 4});
}

TEST_CASE_METHOD(device_side, "gpu: scratch neither blocks nor is shared too soon", "[race]") {
  const auto through_scratch = [](device_span<float> y, float factor, auto between) {
    launch_scope scope{y};
    const auto middle = scope.scratch<float>(1 << 20).first(4);
    launch(affine, {1, 4}, y, device_span<float>(), factor, middle);
    between();
    launch(affine, {1, 4}, middle, device_span<float>(), 1, y);
    scope.finish();
  };
  const auto slow = view(floats(4, 1), create_stream());
  const auto quick = view(floats(4, 1), create_stream());
  through_scratch(slow, 1, [] {});
  check(cudaDeviceSynchronize());
  std::optional<test::stall> busy;
  through_scratch(slow, 2, [&] { busy.emplace(slow.stream()); });
  through_scratch(quick, 3, [] {});
  check(cudaStreamSynchronize(quick.stream()));
  CHECK((busy && busy->is_running()));
  busy.reset();
  CHECK((read(slow) == floats(4, 2) && read(quick) == floats(4, 3)));
}
