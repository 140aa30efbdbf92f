// Random layouts through every kernel, against a plain reference, with guard bytes.
#include <algorithm>

#include "support/device_side.cuh"
#include "support/mixing.hpp"

namespace {

using namespace devspan;
using namespace devspan::detail;

/// Hopper's thresholds would keep arrays that are small enough to test from some of the kernels.
const policy& eager_policy() {
  static const policy rules = [] {
    policy lowered = current_policy();
    lowered.general_max_elements = 2000;
    lowered.general_min_threads = 1000;
    lowered.tile_min_elements = 20000;
    lowered.tile_min_count = 2;
    return lowered;
  }();
  return rules;
}

template <class Case>
void check_engine(int seed) {
  using outputs = typename Case::outputs;
  using inputs = typename Case::inputs;
  test::device_side gpu;
  test::dice random(seed);
  test::method_counts counts;
  for (int trial = 0; trial < test::setting("DEVSPAN_TEST_CASES", 1500); ++trial) {
    const Case mixing(
        random, test::random_shape(random, random.between(1, random.one_in(5) ? 5000 : 60000)));
    INFO(mixing.text());
    const test::uploaded memory(gpu, mixing);
    const plan layout = Case::plan_for(memory.views);
    schedule<outputs, inputs>(layout, &eager_policy,
                              [&](const auto& walker) { counts.note(walker); });
    const work_scope scope({participant(memory.buffers[0])}, {});
    run_on_device<outputs, inputs>(layout, scope.work(), typename Case::function{}, &eager_policy);
    const auto expected = mixing.expected();
    for (std::size_t k = 0; k < Case::types::output_count; ++k) {
      REQUIRE((gpu.read(memory.buffers[k]) == expected[k]));
    }
    gpu.forget();
  }
  CHECK(counts.of[static_cast<int>(method::tile)] > 0);
  CHECK(counts.of[static_cast<int>(method::general)] > 0);
  CHECK((counts.of[static_cast<int>(method::rows)] > 0) == Case::types::is_packable);
}

}  // namespace

TEST_CASE("gpu: random layouts of 1-byte elements") { check_engine<test::calls::bytes>(11); }
TEST_CASE("gpu: random layouts of two outputs and an index") {
  check_engine<test::calls::halves>(12);
}
TEST_CASE("gpu: random layouts of three outputs") { check_engine<test::calls::mixed>(13); }
TEST_CASE("gpu: random layouts of 16-byte elements") { check_engine<test::calls::wide>(14); }
TEST_CASE("gpu: random layouts of odd sizes") { check_engine<test::calls::odd>(15); }
TEST_CASE("gpu: random layouts with no input") { check_engine<test::calls::no_input>(16); }
TEST_CASE("gpu: random layouts of sixteen operands") { check_engine<test::calls::sixteen>(17); }
