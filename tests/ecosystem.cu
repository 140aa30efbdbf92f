// mdspan, Thrust and CUB.
#include <thrust/complex.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/sequence.h>

#include <cub/device/device_reduce.cuh>

#include "support/device_side.cuh"
#include "support/refusal.hpp"

using namespace devspan;

static_assert(dtype_of<thrust::complex<float>> == dtype_of<float2>);

TEST_CASE_METHOD(test::device_side,
                 "gpu: Thrust and CUB run on a span's iterators, on its stream") {
  thrust::device_vector<int> vector(100);
  check(cudaDeviceSynchronize());
  const device_span<int> span = make_span(vector, create_stream());
  STATIC_CHECK(std::is_same_v<decltype(make_span(std::as_const(vector))), device_span<const int>>);
  const auto total = view(std::vector<int>{0});

  launch_scope scope{span, total};
  thrust::sequence(thrust::cuda::par_nosync.on(scope.stream()), span.begin(), span.end());
  std::size_t bytes = 0;
  check(cub::DeviceReduce::Sum(nullptr, bytes, span.begin(), total.data(), span.size(),
                               scope.stream()));
  const auto workspace = device_array<std::byte>::allocate({bytes}, scope.stream());
  check(cub::DeviceReduce::Sum(workspace.data(), bytes, span.begin(), total.data(), span.size(),
                               scope.stream()));
  scope.finish();
  CHECK(read(total)[0] == 4950);
}
