// The choices in a tile's plan that decide its speed, and which no result would show.
#include "devspan/engine/walkers/tile_plan.hpp"

#include "support/layouts.hpp"
#include "support/refusal.hpp"

namespace {

using namespace devspan;
using namespace devspan::detail;

/// For a dense output and the input `x`, both of floats.
plan plan_from(const test::layout& x) {
  const auto at = [](uintptr address) { return reinterpret_cast<void*>(address << 40); };
  const any_view output = test::row_major_layout(x.shape).over(at(1), dtype_of<float>, on_host());
  const any_view input = x.over(at(2), dtype_of<float>, on_host());
  return make_plan({{&output, role::written}, {&input, role::read}});
}

constexpr index_t budget = 46080;

/// For a dense output, and inputs that are `x` moved by each number of elements.
plan shifted_plan(const test::layout& x, const std::vector<index_t>& shifts) {
  plan result = plan_from(x);
  for (const index_t shift : shifts) {
    plan::operand& added = result.operands[result.operand_count++] = result.operands[1];
    added.address += static_cast<uintptr>(4 * shift);
  }
  return result;
}

}  // namespace

TEST_CASE("a tile's rows are in step with memory's sectors, and spread over the banks") {
  for (index_t rows = 1024; rows < 1040; ++rows) {
    const plan layout = plan_from({{rows, 2064 - rows}, {1, rows}});
    const shared_sources sources(layout);
    const tile_plan tile(sources, budget);
    for (const int k : {0, 1}) {
      const tile_plan::region& part = tile.region_of(k);
      const int across = part.axes[1];
      CAPTURE(rows, k);
      CHECK(part.origin % 32 == 0);
      CHECK((part.shared_strides[across] - layout.operands[k].strides[across]) % 32 == 0);
      CHECK(part.shared_strides[across] % 64 != 0);
    }
  }
}

TEST_CASE("whole cache lines are not fetched for a narrow crop") {
  const auto uses_whole_lines = [](const test::layout& x) {
    const plan layout = plan_from(x);
    return tile_plan(shared_sources(layout), budget).uses_whole_lines(1);
  };
  CHECK(uses_whole_lines({{2000, 1000}, {1, 2000}}));
  CHECK(uses_whole_lines({{2000, 1000}, {1, 4096}}));
  CHECK(uses_whole_lines({{500000, 3}, {4, 1}}));
  CHECK_FALSE(uses_whole_lines({{500000, 16}, {256, 1}}));
  CHECK_FALSE(uses_whole_lines({{16, 500000}, {1, 256}}));
  CHECK_FALSE(uses_whole_lines({{5000, 4, 3}, {256, 4, 1}}));
}

TEST_CASE("a stencil's inputs are loaded once, as one box with a halo") {
  const plan layout =
      shifted_plan({{98, 98, 98}, {10000, 100, 1}}, {-1, 1, -100, 100, -10000, 10000});
  const shared_sources sources(layout);
  for (int k = 1; k < 8; ++k) CHECK(sources.is_loaded(k) == (k == 1));
  const tile_plan tile(sources, budget);
  for (int axis = 0; axis < 3; ++axis) {
    CHECK(sources.halo(1, axis) == 2);
    CHECK(tile.extent(axis) >= 4);
  }
}

TEST_CASE("interleaved channels are loaded once, and distant views each for itself") {
  const plan layout = shifted_plan({{100000}, {4}}, {1, 3, 2000});
  const shared_sources sources(layout);
  CHECK(sources.shifted_count() == 2);
  CHECK(sources.owner(3) == 1);
  CHECK(sources.is_loaded(4));
}
