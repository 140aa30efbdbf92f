#include <algorithm>

#include "devspan/engine/host_order.hpp"
#include "devspan/engine/pieces.hpp"
#include "support/layouts.hpp"
#include "support/refusal.hpp"

namespace {

using namespace devspan;
using namespace devspan::detail;
using pairs = std::vector<std::pair<index_t, index_t>>;

constexpr uintptr base = uintptr{1} << 40;

plan plan_for(const test::layout& y, const test::layout& x) {
  const any_view first = y.over(reinterpret_cast<void*>(base), dtype_of<char>, on_host());
  const any_view second = x.over(reinterpret_cast<void*>(base), dtype_of<char>, on_host());
  return make_plan({{&first, role::written}, {&second, role::read}});
}

void add_pairs(const plan& layout, pairs& result) {
  uintptr at[max_operands] = {layout.operands[0].address, layout.operands[1].address};
  odometer indices(layout, 0, layout.rank);
  for (bool more = true; more; more = indices.advance(at)) {
    result.emplace_back(static_cast<index_t>(at[0] - base), static_cast<index_t>(at[1] - base));
  }
}

}  // namespace

TEST_CASE("a plan and its pieces pair the same elements as the views") {
  test::dice random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    const auto shape = test::random_shape(random, random.between(1, 600));
    const test::layout y = test::random_layout(random, shape, test::role::output);
    const test::layout x = test::random_layout(random, shape, test::role::input);
    INFO(y.text() << " from " << x.text());
    pairs expected;
    const auto sources = x.places();
    for (const index_t place : y.places()) expected.emplace_back(place, sources[expected.size()]);
    std::sort(expected.begin(), expected.end());

    pairs whole;
    add_pairs(plan_for(y, x), whole);
    REQUIRE(whole == expected);  // unsorted: a plan visits the output in ascending order

    pairs pieces;
    const index_t limit = random.between(1, 300);
    index_t largest = 0;
    for_each_piece(plan_for(y, x), limit,
                   random.one_in(2) ? cut_along::longest : cut_along::slowest,
                   [&](const plan& piece) {
                     largest = std::max(largest, piece.size());
                     add_pairs(piece, pieces);
                   });
    std::sort(pieces.begin(), pieces.end());
    REQUIRE(pieces == expected);
    REQUIRE(largest <= limit);
  }
}

TEST_CASE("a plan has the fewest axes") {
  const test::layout reversed{{4, 1, 5, 6}, {1, 99, -4, 20}, 16};
  CHECK(plan_for(reversed, reversed).rank == 1);
  CHECK(plan_for(test::row_major_layout({4, 5, 6}), {{4, 5, 6}, {40, 6, 1}}).rank == 2);
}
