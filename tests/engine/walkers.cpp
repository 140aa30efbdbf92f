// Steps the kernels' own code on the CPU, and runs the host's loop, against brute force.
#include <algorithm>
#include <numeric>

#include "support/gpu.hpp"
#include "support/mixing.hpp"
#include "support/refusal.hpp"
#include "support/stepping.hpp"

namespace {

using namespace devspan;
using namespace devspan::detail;

/// Runs the blocks from `first` up to `end`.
template <class Outputs, class Walker, class Function>
void step_through(const Walker& walker, Function& function, u32 first = 0, u32 end = UINT32_MAX) {
  const test::cpu_team team(Walker::threads, walker.shared_bytes());
  const elementwise_action<on_cpu, Function, Outputs> action{function};
  for (u32 block = first; block < std::min(end, walker.blocks()); ++block) {
    walker.run(block, team, action);
  }
}

/// Every walker that can take a layout must get it right, not only the one that would be chosen.
template <class Case>
void check_walkers(int seed) {
  using outputs = typename Case::outputs;
  using inputs = typename Case::inputs;
  using types = typename Case::types;
  test::dice random(seed);
  test::method_counts counts;
  for (int trial = 0; trial < test::setting("DEVSPAN_TEST_CASES", 150); ++trial) {
    const Case mixing(
        random, test::random_shape(random, random.between(1, random.one_in(3) ? 12000 : 700)));
    INFO(mixing.text());
    const auto expected = mixing.expected();
    index_t calls = 0;
    auto function = [&](const auto&... elements) {
      ++calls;
      return typename Case::function{}(elements...);
    };
    const auto step = [&](const auto& walker) {
      counts.note(walker);
      step_through<outputs>(walker, function);
      return true;
    };
    // `run` says whether it took the plan.
    const auto check = [&](const char* name, const auto& run) {
      INFO(name);
      test::fenced_operands memory(mixing);
      calls = 0;
      if (!run(Case::plan_for(memory.views()))) return;
      REQUIRE(calls == memory.views()[0].size());
      REQUIRE((memory.open() == expected));
    };

    check("host",
          [&](const plan& p) { return host_loop<outputs, inputs>::run(p, function), true; });
    check("general", [&](const plan& p) {
      using walker = general_walker<outputs, inputs>;
      policy rules = test::h200_policy();
      rules.general_min_threads = random.between(1, 300);
      if (random.one_in(2)) rules.general_sparse_bytes = 0;
      return step(walker(p, choose_stepping(p, walker::most_steps, rules)));
    });
    check("tile", [&](const plan& p) {
      const index_t budget = random.one_in(2) ? 46080 : random.between(600, 6000);
      return step(tile_walker<outputs, inputs>(tile_plan(shared_sources(p), budget)));
    });
    if constexpr (types::is_packable) {
      check("rows", [&](const plan& p) {
        return suits_rows(p, types::pack_length) && step(row_walker<outputs, inputs>(p));
      });
      check("dense", [&](const plan& p) {
        return suits_dense(p, types::pack_length) && step(dense_walker<outputs, inputs>(p));
      });
    }
  }
  if (types::is_packable) CHECK(counts.of[static_cast<int>(method::rows)] > 0);
}

}  // namespace

TEST_CASE("walkers match brute force: 1-byte elements") { check_walkers<test::calls::bytes>(1); }
TEST_CASE("walkers match brute force: two outputs, an index") {
  check_walkers<test::calls::halves>(2);
}
TEST_CASE("walkers match brute force: three outputs, mixed sizes") {
  check_walkers<test::calls::mixed>(3);
}
TEST_CASE("walkers match brute force: 16 bytes from 1") { check_walkers<test::calls::wide>(4); }
TEST_CASE("walkers match brute force: odd sizes") { check_walkers<test::calls::odd>(5); }
TEST_CASE("walkers match brute force: no input") { check_walkers<test::calls::no_input>(6); }
TEST_CASE("walkers match brute force: sixteen operands") { check_walkers<test::calls::sixteen>(7); }

TEST_CASE("the stencil walker matches brute force") {
  using call = test::calls::stencil;
  test::dice random(9);
  const int trials = test::setting("DEVSPAN_TEST_CASES", 150);
  int taken = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const test::shape_type shape = test::random_shape(random, random.between(1, 3000));
    const call mixing(random, shape, test::alike_inputs(random, shape));
    INFO(mixing.text());
    test::fenced_operands memory(mixing);
    const plan layout = call::plan_for(memory.views());
    if (!suits_stencil(layout, call::types::output_count)) continue;
    ++taken;
    const call::function function;
    using walker = stencil_walker<call::outputs, call::inputs>;
    step_through<call::outputs>(walker(layout, test::random_stepping(random, layout)), function);
    REQUIRE((memory.open() == mixing.expected()));
  }
  CHECK(3 * taken > trials);
}

TEST_CASE("views that are shifted across rows are scheduled as a stencil") {
  constexpr int side = 70;
  std::vector<int> xs(std::size_t{side} * side);
  std::iota(xs.begin(), xs.end(), 0);
  std::vector<int> ys(xs.size(), -1);
  const auto interior = [](std::vector<int>& whole, index_t shift) {
    const test::layout inner{{side - 2, side - 2}, {side, 1}, side + 1 + shift};
    return inner.over(whole.data(), dtype_of<int>, on_host());
  };
  const any_view y = interior(ys, 0);
  const any_view above = interior(xs, -side);
  const any_view left = interior(xs, -1);
  const any_view below = interior(xs, side);
  const plan layout = make_plan(
      {{&y, role::written}, {&above, role::read}, {&left, role::read}, {&below, role::read}});

  using output = numbered_from<0, int>;
  using inputs = numbered_from<1, int, int, int>;
  const auto weigh = [](int a, int b, int c) { return a + 3 * b + 9 * c; };
  REQUIRE(schedule_large<output, inputs>(layout, test::h200_policy(), [&](const auto& walker) {
    CHECK(is_same<std::decay_t<decltype(walker)>, stencil_walker<output, inputs>>);
    step_through<output>(walker, weigh);
  }));
  std::vector<int> expected(ys.size(), -1);
  for (const index_t at : test::layout{{side - 2, side - 2}, {side, 1}, side + 1}.places()) {
    const auto centre = static_cast<int>(at);
    expected[static_cast<std::size_t>(at)] = weigh(centre - side, centre - 1, centre + side);
  }
  CHECK(ys == expected);
}

TEST_CASE("an output is prefetched only if it is large and its gaps are small") {
  const auto prefetches = [](index_t rows, index_t kept, index_t pitch) {
    const any_view y = test::layout{{rows, kept}, {pitch, 1}}.over(reinterpret_cast<void*>(4096),
                                                                   dtype_of<float>, on_host());
    return choose_stepping(make_plan({{&y, role::written}}), 8, test::h200_policy())
        .prefetches_leader;
  };
  CHECK(prefetches(1 << 24, 3, 4));
  CHECK(prefetches(1 << 24, 1, 2));
  CHECK(prefetches(1 << 20, 60, 64));
  CHECK_FALSE(prefetches(1 << 18, 3, 4));
  CHECK_FALSE(prefetches(1 << 24, 3, 64));
  CHECK_FALSE(prefetches(1 << 14, 4000, 4001));
  CHECK_FALSE(prefetches(1 << 24, 4, 4));
}

TEST_CASE("an output that the call also reads is not prefetched") {
  const any_view y = test::layout{{1 << 24, 3}, {4, 1}}.over(reinterpret_cast<void*>(4096),
                                                             dtype_of<float>, on_host());
  CHECK_FALSE(
      wants_prefetch(make_plan({{&y, role::written}, {&y, role::read}}), test::h200_policy()));
}

TEST_CASE("tiles go along the output first, unless the input's axis is much shorter") {
  const auto second_corner = [](index_t rows, index_t columns) {
    std::vector<int> xs(static_cast<std::size_t>(rows * columns));
    std::iota(xs.begin(), xs.end(), 0);
    auto ys = xs;
    const any_view x =
        test::layout{{rows, columns}, {1, rows}}.over(xs.data(), dtype_of<int>, on_host());
    const any_view y =
        test::row_major_layout({rows, columns}).over(ys.data(), dtype_of<int>, on_host());
    const plan layout = make_plan({{&y, role::written}, {&x, role::read}});
    using output = numbered_from<0, int>;
    const tile_walker<output, numbered_from<1, int>> walker(
        tile_plan(shared_sources(layout), 46080));
    int least = INT32_MAX;
    auto note = [&](int index) { return least = std::min(least, index); };
    step_through<output>(walker, note, 1, 2);
    return dims<2>{least % rows, least / rows};
  };
  CHECK(second_corner(512, 1024) == dims<2>{0, 64});
  CHECK(second_corner(128, 4096) == dims<2>{64, 0});
}

TEST_CASE("a divider agrees with division") {
  test::dice random(8);
  for (int trial = 0; trial < 20000; ++trial) {
    const index_t divisor = random.between(1, (index_t{1} << random.between(1, 31)) - 1);
    const index_t top = INT32_MAX / divisor * divisor;
    for (const index_t value :
         {index_t{0}, divisor - 1, top - 1, top, random.between(0, INT32_MAX)}) {
      auto quotient = static_cast<u32>(value);
      const u32 remainder = divider(divisor).take_digit(quotient);
      if (quotient != value / divisor || remainder != value % divisor)
        FAIL(value << " / " << divisor);
      if (value > INT32_MAX - divisor) continue;
      if (divider(divisor).ceil_quotient(static_cast<u32>(value)) != ceil_div(value, divisor))
        FAIL(value << " / " << divisor << ", rounded up");
    }
  }
  SUCCEED();
}
