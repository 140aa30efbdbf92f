#include "algorithms/axes.hpp"
#include "support/device_side.cuh"

using namespace devspan;
using test::device_side;

TEST_CASE_METHOD(device_side, "gpu: reductions of random layouts") {
  test::check_random_reductions(*this, test::setting("DEVSPAN_TEST_CASES", 300), 400000);
}
TEST_CASE_METHOD(device_side, "gpu: reductions follow their rules") {
  test::check_reduction_rules(*this);
}
TEST_CASE_METHOD(device_side, "gpu: nrm2 neither overflows nor underflows") {
  test::check_extreme_norms(*this);
}
TEST_CASE_METHOD(device_side, "gpu: sums and argmins along random axes") {
  test::check_random_axes(*this, test::setting("DEVSPAN_TEST_CASES", 5500), 6000000);
}
TEST_CASE_METHOD(device_side, "gpu: the named reductions behave as NumPy's") {
  test::check_named_reductions(*this);
}
TEST_CASE_METHOD(device_side, "gpu: bad axes and results are refused, and nothing is written") {
  test::check_axis_refusals(*this);
}
TEST_CASE_METHOD(device_side, "gpu: transform_reduce takes masks and indices, and adds as a tree") {
  test::check_transform_reduce(*this);
}
TEST_CASE_METHOD(device_side, "gpu: columns of 20,000,000 ones sum exactly") {
  test::check_long_columns(*this);
}

TEST_CASE_METHOD(device_side, "gpu: axes of more than 2^32 elements, and as many results",
                 "[large]") {
  constexpr index_t n = (index_t{1} << 32) + 6;
  const auto x = make_span<std::int8_t>(device_memory(n), n);
  fill(x, 1);
  fill(x.subspan(n - 2, 1), 5);
  CHECK(argmax(x) == n - 2);
  const auto sums = view(std::vector<index_t>(2));
  sum(x.reshape<2>({n / 2, 2}), along{0}, sums);
  CHECK(read(sums) == std::vector<index_t>{n / 2 + 4, n / 2});
  sum(x.reshape<2>({2, n / 2}), along{1}, sums);
  CHECK(read(sums) == std::vector<index_t>{n / 2, n / 2 + 4});

  const auto doubled = make_span<index_t>(device_memory(8 * n), n);
  sum(x.broadcast_to<2>({2, n}), along{0}, doubled);
  CHECK(read(doubled.last(3)) == std::vector<index_t>{2, 10, 2});
}

TEST_CASE_METHOD(device_side, "gpu: reductions of more than 2^31 elements", "[large]") {
  constexpr index_t n = (index_t{1} << 31) + 5;
  void* memory = device_memory(4 * n);
  check(cudaMemset(memory, 1, 4 * n));
  const auto bytes = make_span<std::int8_t>(memory, n + 1);
  CHECK(sum(bytes.first(n)) == n);
  CHECK(sum(bytes.last(n)) == n);

  check(cudaMemset(memory, 0x3F, 4 * n));
  const auto x = make_span<float>(memory, n);
  const long double value = read(x.last(1))[0];
  CHECK(test::is_close(sum(x), value * n, 1e-5L));
  CHECK(test::is_close(dot(x, x.flip(0)), value * value * n, 1e-5L));
  CHECK(test::is_close(nrm2(x), value * std::sqrt(static_cast<long double>(n)), 2e-7L));
}

TEST_CASE_METHOD(device_side, "gpu: a captured reduction computes at each replay") {
  cudaStream_t stream = create_stream();
  const auto x = view(test::floats(1 << 20, 1), stream);
  const auto result = view(test::floats{-1}, stream);
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  sum(x, result.select(0, 0));
  CHECK_REFUSED(sum(x), unsupported, {"captured"});
  check(cudaStreamEndCapture(stream, &graph));

  cudaGraphExec_t replay = nullptr;
  check(cudaGraphInstantiate(&replay, graph));
  check(cudaGraphLaunch(replay, stream));
  CHECK(read(result)[0] == 1 << 20);
  check(cudaMemsetAsync(x.data(), 0, 4096, stream));
  check(cudaGraphLaunch(replay, stream));
  CHECK(read(result)[0] == (1 << 20) - 1024);
  check(cudaGraphExecDestroy(replay));
  check(cudaGraphDestroy(graph));
}

TEST_CASE_METHOD(device_side, "gpu: 2^32 tenths sum to within a millionth", "[large]") {
  constexpr index_t n = index_t{1} << 32;
  const auto x = make_span<float>(device_memory(4 * n), n);
  fill(x, 0.1F);
  constexpr long double tenth = 0.1F;
  CHECK(test::is_close(sum(x), tenth * n, 1e-6L));
  CHECK(test::is_close(dot(x, x), tenth * tenth * n, 1e-6L));
  CHECK(test::is_close(sum(x.slice(0, 0, n, 2)), tenth * n / 2, 1e-6L));
}
