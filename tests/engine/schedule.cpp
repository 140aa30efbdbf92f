// Which kernel a layout gets, and how much shared memory, which no result would show.
#include "support/mixing.hpp"
#include "support/refusal.hpp"
#include "support/stepping.hpp"

namespace {

using namespace devspan;
using namespace devspan::detail;
using counts = std::array<int, 4>;
using test::calls::b4;

/// The first layout is the output's.
template <class Case>
plan plan_of(const std::vector<test::layout>& layouts) {
  std::vector<any_view> views;
  views.reserve(layouts.size());
  for (const test::layout& each : layouts) {
    views.push_back(
        each.over(reinterpret_cast<void*>((views.size() + 1) << 40), dtype_of<b4>, on_host()));
  }
  return Case::plan_for(views);
}

template <class... In>
counts methods_for(const std::vector<test::layout>& layouts) {
  using call = test::mixing_case<type_list<b4>, type_list<In...>>;
  test::method_counts seen;
  schedule<typename call::outputs, typename call::inputs>(
      plan_of<call>(layouts), &test::h200_policy, [&](const auto& walker) { seen.note(walker); });
  return seen.of;
}

}  // namespace

TEST_CASE("each kind of layout gets its kernel") {
  const test::layout dense = test::row_major_layout({4000, 2000});
  const test::layout transposed{{4000, 2000}, {1, 4000}};
  const auto methods = [](const test::layout& x, const test::layout& y) {
    return methods_for<b4>({y, x});
  };
  CHECK(methods(dense, dense) == counts{1, 0, 0, 0});
  CHECK(methods(transposed, transposed) == counts{1, 0, 0, 0});
  CHECK(methods(test::row_major_layout({4000, 2000}, 1), dense) == counts{0, 1, 0, 0});
  CHECK(methods({{4000, 2000}, {1, 0}}, dense) == counts{0, 1, 0, 0});
  CHECK(methods(transposed, dense) == counts{0, 0, 1, 0});
  CHECK(methods(dense, {{4000, 2000}, {4000, 2}}) == counts{0, 0, 0, 1});
  CHECK(methods(test::row_major_layout({5000000, 3}), {{5000000, 3}, {64, 1}}) ==
        counts{0, 0, 0, 1});
  CHECK(methods({{10, 10}, {1, 10}}, test::row_major_layout({10, 10})) == counts{0, 0, 0, 1});

  const test::shape_type huge{1 << 16, 1 << 17};
  CHECK(methods({huge, {1, 1 << 16}}, test::row_major_layout(huge)) == counts{0, 0, 8, 0});
}

TEST_CASE("many inputs go through tiles too, where that is the faster way") {
  const auto layouts = [](std::size_t count, std::size_t across) {
    std::vector<test::layout> all(count - across, test::row_major_layout({8192, 8192}));
    all.resize(count, {{8192, 8192}, {1, 8192}});
    return all;
  };
  CHECK(methods_for<b4, b4, b4, b4>(layouts(5, 1)) == counts{0, 0, 1, 0});
  CHECK(methods_for<b4, b4, b4, b4, b4, b4, b4, b4, b4>(layouts(10, 1)) == counts{0, 0, 0, 1});
  CHECK(methods_for<b4, b4, b4, b4, b4, b4, b4, b4, b4>(layouts(10, 5)) == counts{0, 0, 1, 0});
}

TEST_CASE("the general walker keeps warps on whole lines of an output with gaps") {
  using call = test::mixing_case<type_list<b4>, type_list<b4>>;
  const test::shape_type shape{416, 356, 413};
  const plan layout = plan_of<call>({{shape, {294056, 826, 2}}, {shape, {413, 0, 1}}});
  const stepping along = choose_stepping(layout, 4, test::h200_policy());
  CHECK(along.steps == 4);
  CHECK(along.axis == 2);
  CHECK(along.lanes * 356 * 413 % 32 == 0);
}

TEST_CASE("no GPU is asked for more shared memory than lets three tiles run at once") {
  const test::layout dense = test::row_major_layout({4000, 2000});
  const test::layout transposed{{4000, 2000}, {1, 4000}};
  using call = test::mixing_case<type_list<b4>, type_list<b4, b4, b4, b4, b4, b4, b4>>;
  const plan layout = plan_of<call>({dense, dense, dense, dense, dense, dense, dense, transposed});
  const gpu_limits maxwell{5, 16, 65536, 49152};
  const gpu_limits turing{7, 40, 65536, 65536};
  const gpu_limits ada{8, 128, 102400, 101376};
  for (const gpu_limits& gpu : {maxwell, turing, ada, test::h200}) {
    const shared_sources sources(layout);
    const tile_plan tile(sources, tile_budget(sources, policy_for(gpu)));
    CHECK(3 * (index_t{tile.shared_bytes()} + 1024) <= gpu.shared_per_multiprocessor);
    CHECK(tile.size() >= tuning::tile_threads);
  }
}
