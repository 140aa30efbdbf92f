// Random layouts through every kernel, against a plain reference, with guard bytes.
#include <algorithm>

#include "support/device_side.cuh"
#include "support/mixing.hpp"

namespace {

using namespace devspan;
using namespace devspan::detail;

/// Every walker that can take a layout must get it right, not only the one that would be chosen.
template <class Case>
struct each_walker_in_turn {
  using outputs = typename Case::outputs;
  using inputs = typename Case::inputs;
  using types = typename Case::types;

  template <class Launch>
  static void run(test::dice& random, const plan& layout, const Launch& launch) {
    if constexpr (types::is_packable) {
      if (suits_dense(layout, types::pack_length))
        return launch(dense_walker<outputs, inputs>(layout));
      if (suits_rows(layout, types::pack_length) && !random.one_in(3)) {
        return launch(row_walker<outputs, inputs>(layout));
      }
    }
    policy rules = current_policy();
    if (random.one_in(3)) {
      using walker = general_walker<outputs, inputs>;
      rules.general_min_threads = random.between(1, 9000);
      if (random.one_in(2)) rules.general_sparse_bytes = 0;
      return launch(walker(layout, choose_stepping(layout, walker::most_steps, rules)));
    }
    const index_t budget = random.between(rules.tile_min_bytes, rules.tile_max_bytes);
    launch(tile_walker<outputs, inputs>(tile_plan(shared_sources(layout), budget)));
  }
};

template <class Case, std::size_t Room = max_parameter_bytes>
void check_engine(int seed) {
  test::device_side gpu;
  test::dice random(seed);
  test::method_counts counts;
  for (int trial = 0; trial < test::setting("DEVSPAN_TEST_CASES", 1500); ++trial) {
    const Case mixing(
        random, test::random_shape(random, random.between(1, random.one_in(5) ? 5000 : 60000)));
    INFO(mixing.text());
    const test::uploaded memory(gpu, mixing);
    const plan layout = Case::plan_for(memory.views);
    const work_scope scope({participant(memory.buffers[0])}, {});
    each_walker_in_turn<Case>::run(random, layout, [&](const auto& walker) {
      counts.note(walker);
      launch_walker<typename Case::outputs, Room>(walker, scope.work(), typename Case::function{});
    });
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
TEST_CASE("gpu: random layouts of three outputs, with the tile walker left in memory") {
  check_engine<test::calls::mixed, 1500>(13);
}
TEST_CASE("gpu: random layouts of 16-byte elements") { check_engine<test::calls::wide>(14); }
TEST_CASE("gpu: random layouts of odd sizes") { check_engine<test::calls::odd>(15); }
TEST_CASE("gpu: random layouts with no input") { check_engine<test::calls::no_input>(16); }
TEST_CASE("gpu: random layouts of sixteen operands") { check_engine<test::calls::sixteen>(17); }

TEST_CASE("gpu: random layouts through the stencil walker") {
  using call = test::calls::stencil;
  test::device_side gpu;
  test::dice random(18);
  const int trials = test::setting("DEVSPAN_TEST_CASES", 1500);
  int taken = 0;
  for (int trial = 0; trial < trials; ++trial, gpu.forget()) {
    const test::shape_type shape = test::random_shape(random, random.between(1, 60000));
    const call mixing(random, shape, test::alike_inputs(random, shape));
    INFO(mixing.text());
    const test::uploaded memory(gpu, mixing);
    const plan layout = call::plan_for(memory.views);
    if (!suits_stencil(layout, call::types::output_count)) continue;
    ++taken;
    const work_scope scope({participant(memory.buffers[0])}, {});
    using walker = stencil_walker<call::outputs, call::inputs>;
    launch_walker<call::outputs>(walker(layout, test::random_stepping(random, layout)),
                                 scope.work(), call::function{});
    const auto expected = mixing.expected();
    for (std::size_t k = 0; k < call::types::output_count; ++k) {
      REQUIRE((gpu.read(memory.buffers[k]) == expected[k]));
    }
  }
  CHECK(3 * taken > trials);
}
