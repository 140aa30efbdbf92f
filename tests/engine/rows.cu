// Random layouts through the kernels of transform_rows, against exact results, with guard bytes.
#include "support/device_side.cuh"
#include "support/row_summing.hpp"

namespace {

using namespace devspan;
using namespace devspan::detail;

template <class Call>
void check_rows(int seed) {
  test::device_side gpu;
  test::dice random(seed);
  const auto require_contents = [&](const test::uploaded& memory, const auto& expected) {
    for (std::size_t k = 0; k < expected.size(); ++k) {
      if (!expected[k].empty()) REQUIRE((gpu.read(memory.buffers[k]) == expected[k]));
    }
  };
  for (int trial = 0; trial < test::setting("DEVSPAN_TEST_CASES", 1500); ++trial) {
    const Call each(random, test::random_rows(random, 5000));
    INFO(each.operands.text());
    const test::uploaded memory(gpu, each.operands);
    const test::uploaded smaller(gpu, each.smaller);
    const work_scope scope({participant(memory.buffers[0])}, {});
    const rows_plan whole = Call::plan_for(memory.views, smaller.views);
    rows_on_device<typename Call::outputs, typename Call::inputs, typename Call::per_row>(
        &whole, Call::outputs_among(memory.views, smaller.views).data(), scope.work(),
        typename Call::functor{}, test::random_rows_policy(random, current_policy()));
    const auto expected = each.expected();
    require_contents(memory, expected.first);
    require_contents(smaller, expected.second);
    gpu.forget();
  }
}

}  // namespace

TEST_CASE("gpu: random layouts of rows: two outputs, an index") {
  check_rows<test::row_case<test::calls::halves>>(12);
}
TEST_CASE("gpu: random layouts of rows: mixed sizes") {
  check_rows<test::row_case<test::calls::mixed>>(13);
}
TEST_CASE("gpu: random layouts of rows: odd sizes") {
  check_rows<test::row_case<test::calls::odd>>(14);
}
TEST_CASE("gpu: random layouts of rows: an output and a sum over rows") {
  check_rows<test::calls::one_sum>(15);
}
TEST_CASE("gpu: random layouts of rows: two sums over rows") {
  check_rows<test::calls::only_sums>(16);
}
