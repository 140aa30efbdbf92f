// Random layouts and axes through every reduction kernel, against exact results, with guard bytes.
#include "support/device_side.cuh"
#include "support/reducing.hpp"

namespace {

using namespace devspan;
using namespace devspan::detail;

template <class Kind>
void check_kernels(int seed) {
  using reducing = test::reducing_case<Kind>;
  test::device_side gpu;
  test::dice random(seed);
  for (int trial = 0; trial < test::setting("DEVSPAN_TEST_CASES", 2500); ++trial) {
    const reducing each(
        random, test::reduction_shape(random, random.between(1, random.one_in(4) ? 900 : 60000)));
    INFO(each.text());
    const test::uploaded sources(gpu, each.sources);
    const test::uploaded target(gpu, each.target);
    const work_scope scope({participant(target.buffers[0])}, {});
    reduce_on_device<typename reducing::inputs, typename reducing::result>(
        each.plan_for(sources.views, target.views[0]), scope.work(),
        Kind::template reducer<false>(), test::random_policy(random, current_policy()));
    REQUIRE((gpu.read(target.buffers[0]) == each.expected()));
    gpu.forget();
  }
}

}  // namespace

TEST_CASE("gpu: random layouts reduced: one input") { check_kernels<test::reductions::halves>(11); }
TEST_CASE("gpu: random layouts reduced: a state of 64 bytes") {
  check_kernels<test::reductions::masked>(12);
}
TEST_CASE("gpu: random layouts reduced: two sizes and an index") {
  check_kernels<test::reductions::pairs>(15);
}
TEST_CASE("gpu: random layouts reduced: odd sizes") { check_kernels<test::reductions::odd>(13); }
TEST_CASE("gpu: random layouts reduced: the first of equals") {
  check_kernels<test::first_greatest_byte>(14);
}
