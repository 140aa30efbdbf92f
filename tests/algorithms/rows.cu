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

/// Small states take turns in the room that a large one fills.
struct small_and_large_states {
  struct totals {
    int of[16];
  };

  template <class Row>
  __device__ void operator()(Row& row) const {
    const auto add = [](totals a, const totals& b) {
      for (int i = 0; i < 16; ++i) a.of[i] += b.of[i];
      return a;
    };
    const int top = row.max([](int x) { return x; });
    const totals large = row.reduce(totals{}, add, [=](int x) {
      totals each{};
      for (int i = 0; i < 16; ++i) each.of[i] = x + i * top;
      return each;
    });
    const int least = row.min([](int x) { return x; });
    const index_t sum = row.sum([=](int x) { return x - least; });
    row.write([=](int /*x*/) { return large.of[15] - sum; });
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
TEST_CASE_METHOD(device_side, "gpu: small and large states follow each other in one functor",
                 "[rows]") {
  const index_t length = GENERATE(8, 2048, 5001, 100000);
  const index_t rows = 300000 / length;
  std::vector<int> values(static_cast<std::size_t>(rows * length));
  for (std::size_t at = 0; at < values.size(); ++at)
    values[at] = static_cast<int>(at % 97 + at / 9000);
  std::vector<int> expected = values;
  for (auto row = expected.begin(); row != expected.end(); row += length) {
    const auto [least, top] = std::minmax_element(row, row + length);
    const int each = static_cast<int>(length) * (15 * *top + *least);
    std::fill_n(row, length, each);
  }

  const auto x = view(values);
  const auto matrix = x.reshape<2>({rows, length});
  transform_rows(matrix, matrix, small_and_large_states{});
  CHECK((read(x) == expected));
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

TEST_CASE_METHOD(device_side, "gpu: sums over rows in a green context, directly and from a graph",
                 "[green]") {
  cudaStream_t stream = create_green_stream(GENERATE(8U, 40U));
  // Aligned rows, very short ones, odd ones, and rows in parts.
  for (const dims<2> shape : {dims<2>{3000, 1024}, {70000, 3}, {900, 4099}, {9, 300001}}) {
    const auto length = static_cast<std::size_t>(shape[1]);
    std::vector<int> values(static_cast<std::size_t>(shape[0]) * length);
    std::vector<int> expected(length);
    for (std::size_t at = 0; at < values.size(); ++at) {
      values[at] = static_cast<int>(at % 101);
      expected[at % length] += values[at];
    }

    const auto x = view(values, stream).reshape(shape);
    for (const bool is_captured : {true, false}) {
      CAPTURE(shape[0], shape[1], is_captured);
      const auto sums = view(std::vector<int>(length, -1), stream);
      const auto run = [&] { transform_rows(x, sum_over_rows(sums), test::pass_on{}); };
      is_captured ? replay_twice(stream, run) : run();
      CHECK((read(sums) == expected));
    }
    forget();
  }
}
