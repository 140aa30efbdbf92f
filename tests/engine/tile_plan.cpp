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
  return make_plan({&output, &input});
}

}  // namespace

TEST_CASE("a tile's rows are in step with memory's sectors, and spread over the banks") {
  for (index_t rows = 1024; rows < 1040; ++rows) {
    const plan layout = plan_from({{rows, 2064 - rows}, {1, rows}});
    const tile_plan tile(layout, tuning::tile_bytes);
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
    return tile_plan(layout, tuning::tile_bytes).uses_whole_lines(1);
  };
  CHECK(uses_whole_lines({{2000, 1000}, {1, 2000}}));
  CHECK(uses_whole_lines({{2000, 1000}, {1, 4096}}));
  CHECK(uses_whole_lines({{500000, 3}, {4, 1}}));
  CHECK_FALSE(uses_whole_lines({{500000, 16}, {256, 1}}));
  CHECK_FALSE(uses_whole_lines({{16, 500000}, {1, 256}}));
  CHECK_FALSE(uses_whole_lines({{5000, 4, 3}, {256, 4, 1}}));
}
