// transform_rows on the GPU.
#include "algorithms/rows.hpp"
#include "support/device_side.cuh"

using namespace devspan;
using test::device_side;

namespace {

struct count_ones {
  template <class Row>
  __device__ index_t operator()(Row& row) const {
    const index_t total = row.sum([](std::int8_t x) { return x; });
    row.write([=](std::int8_t x) { return x + total % 10; });
    return total;
  }
};

}  // namespace

TEST_CASE_METHOD(device_side, "gpu: rows around every threshold match a float64 reference",
                 "[rows]") {
  const detail::work_scope scope({detail::participant(view(test::floats(1)))}, {});
  const index_t cases = test::setting("DEVSPAN_TEST_CASES", 1500);
  test::check_row_lengths(*this, 400 * cases, 400 * cases,
                          detail::current_policy().rows_whole_bytes / 4);
}
TEST_CASE_METHOD(device_side, "gpu: empty rows run, and bad operands are refused", "[rows]") {
  test::check_row_rules(*this);
}
TEST_CASE_METHOD(device_side, "gpu: more long rows than run at once, and rows beyond the chip",
                 "[large]") {
  test::check_centred(*this, 300, 70001, 1);
  test::check_centred(*this, 2, 5000003, 1);
  test::check_centred(*this, 2, 12000003, 1);
}

TEST_CASE_METHOD(device_side, "gpu: a row of more than 2^32 elements, replayed in a graph",
                 "[large]") {
  constexpr index_t n = (index_t{1} << 32) + 5;
  cudaStream_t stream = create_stream();
  const auto x = make_span<std::int8_t>(device_memory(n), n, stream);
  const auto total = view(std::vector<index_t>{0}, stream);
  check(cudaMemsetAsync(x.data(), 1, n, stream));
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  transform_rows(x, x, total.select(0, 0), count_ones{});
  check(cudaStreamEndCapture(stream, &graph));

  cudaGraphExec_t replay = nullptr;
  check(cudaGraphInstantiate(&replay, graph));
  check(cudaGraphLaunch(replay, stream));
  check(cudaGraphLaunch(replay, stream));
  CHECK(read(total)[0] == 2 * n);
  CHECK(read(x.last(1))[0] == 4);
  check(cudaGraphExecDestroy(replay));
  check(cudaGraphDestroy(graph));
}
