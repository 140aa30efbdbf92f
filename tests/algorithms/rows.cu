// transform_rows on the GPU.
#include <algorithm>
#include <numeric>

#include <catch2/generators/catch_generators.hpp>

#include "algorithms/row_sums.hpp"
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

struct subtract_sum {
  template <class Row>
  __device__ void operator()(Row& row) const {
    const index_t total = row.sum([](int x) { return x; });
    row.write([=](int x) { return x - total; });
  }
};

/// Captures `work`, and launches the graph twice.
template <class Work>
void replay_twice(cudaStream_t stream, const Work& work) {
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work();
  check(cudaStreamEndCapture(stream, &graph));

  cudaGraphExec_t replay = nullptr;
  check(cudaGraphInstantiate(&replay, graph));
  check(cudaGraphLaunch(replay, stream));
  check(cudaGraphLaunch(replay, stream));
  check(cudaStreamSynchronize(stream));
  check(cudaGraphExecDestroy(replay));
  check(cudaGraphDestroy(graph));
}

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
TEST_CASE_METHOD(device_side, "gpu: sums over rows match a float64 reference", "[rows]") {
  test::check_column_sums(*this, index_t{2000} * test::setting("DEVSPAN_TEST_CASES", 1500));
  test::check_complex_column_sums(*this);
}
TEST_CASE_METHOD(device_side, "gpu: a sum over no rows is zero, and a bad one is refused",
                 "[rows]") {
  test::check_column_sum_rules(*this);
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
  replay_twice(stream, [&] { transform_rows(x, x, total.select(0, 0), count_ones{}); });
  CHECK(read(total)[0] == 2 * n);
  CHECK(read(x.last(1))[0] == 4);
}

TEST_CASE_METHOD(device_side, "gpu: rows in a green context, run directly and from a graph",
                 "[green]") {
  const unsigned multiprocessors = GENERATE(8U, 16U, 40U);
  cudaStream_t stream = create_green_stream(multiprocessors);
  // One block, several, as many as have room for the row, and more than have.
  for (const dims<2> shape :
       {dims<2>{50, 4099}, {3, 300000}, {40, 70001}, {2, 850000}, {2, 4000001}}) {
    std::vector<int> values(static_cast<std::size_t>(shape[0] * shape[1]));
    for (std::size_t at = 0; at < values.size(); ++at) values[at] = static_cast<int>(at % 101);
    std::vector<int> expected = values;
    for (auto row = expected.begin(); row != expected.end(); row += shape[1]) {
      const int total = std::accumulate(row, row + shape[1], 0);
      std::for_each(row, row + shape[1], [=](int& each) { each -= total; });
    }

    const auto x = view(values, stream).reshape(shape);
    for (const bool is_captured : {true, false}) {
      CAPTURE(multiprocessors, shape[0], shape[1], is_captured);
      const auto y = view(values, stream);
      const auto run = [&] { transform_rows(x, y.reshape(shape), subtract_sum{}); };
      is_captured ? replay_twice(stream, run) : run();
      CHECK((read(y) == expected));
    }
    forget();
  }
}
