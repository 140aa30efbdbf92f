// Random layouts through the kernel of transform_rows, against exact results, with guard bytes.
#include "support/device_side.cuh"
#include "support/row_mixing.hpp"

namespace {

using namespace devspan;
using namespace devspan::detail;

template <class Mixing>
void check_rows(int seed) {
  using call = test::row_case<Mixing>;
  test::device_side gpu;
  test::dice random(seed);
  for (int trial = 0; trial < test::setting("DEVSPAN_TEST_CASES", 1500); ++trial) {
    const call each(random, test::random_rows(random, 5000));
    INFO(each.operands.text());
    const test::uploaded memory(gpu, each.operands);
    const test::uploaded digests(gpu, each.digests);
    const work_scope scope({participant(memory.buffers[0])}, {});
    rows_on_device<typename call::outputs, typename call::inputs, typename call::per_row>(
        call::plan_for(memory.views, digests.views), scope.work(), typename call::functor{},
        test::random_rows_policy(random, current_policy()));
    const auto [operands, per_row] = each.expected();
    for (std::size_t k = 0; k < Mixing::types::output_count; ++k) {
      REQUIRE((gpu.read(memory.buffers[k]) == operands[k]));
    }
    for (std::size_t k = 0; k < 2; ++k) REQUIRE((gpu.read(digests.buffers[k]) == per_row[k]));
    gpu.forget();
  }
}

}  // namespace

TEST_CASE("gpu: random layouts of rows: two outputs, an index") {
  check_rows<test::calls::halves>(12);
}
TEST_CASE("gpu: random layouts of rows: mixed sizes") { check_rows<test::calls::mixed>(13); }
TEST_CASE("gpu: random layouts of rows: odd sizes") { check_rows<test::calls::odd>(14); }
