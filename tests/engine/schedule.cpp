// Which kernel a layout gets, and how much shared memory, which no result would show.
#include "support/mixing.hpp"
#include "support/refusal.hpp"
#include "support/stepping.hpp"

namespace {

using namespace devspan;
using namespace devspan::detail;
using counts = decltype(test::method_counts::of);  ///< of launches, for each `method`
using test::calls::b4;

/// That many launches of one kernel, and none of the others.
counts only(method kernel, int launches = 1) {
  counts expected{};
  expected.at(static_cast<std::size_t>(kernel)) = launches;
  return expected;
}

/// The first layout is the output's.
template <class Case>
plan plan_of(const std::vector<test::layout>& layouts) {
  std::vector<any_view> views;
  views.reserve(layouts.size());
  constexpr std::size_t gap_bytes = std::size_t{1} << 40;  // so that no two views overlap
  for (const test::layout& each : layouts) {
    views.push_back(each.over(reinterpret_cast<void*>((views.size() + 1) * gap_bytes), dtype_of<b4>,
                              on_host()));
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
  const test::shape_type shape{4000, 2000};
  const test::layout dense = test::row_major_layout(shape);
  const test::layout transposed{shape, {1, shape[0]}};
  const test::layout misaligned = test::row_major_layout(shape, /*offset=*/1);
  const test::layout one_value_a_row{shape, {1, 0}};
  const test::layout every_other{shape, {2 * shape[1], 2}};
  const auto methods = [](const test::layout& x, const test::layout& y) {
    return methods_for<b4>({y, x});
  };
  CHECK(methods(dense, dense) == only(method::dense));
  CHECK(methods(transposed, transposed) == only(method::dense));
  CHECK(methods(misaligned, dense) == only(method::rows));
  CHECK(methods(one_value_a_row, dense) == only(method::rows));
  CHECK(methods(transposed, dense) == only(method::tile));
  CHECK(methods(dense, every_other) == only(method::general));

  const test::shape_type short_rows{5000000, 3};
  const test::layout far_apart{short_rows, {64, 1}};
  CHECK(methods(test::row_major_layout(short_rows), far_apart) == only(method::general));

  const test::shape_type tiny{10, 10};
  CHECK(methods({tiny, {1, tiny[0]}}, test::row_major_layout(tiny)) == only(method::general));

  const test::shape_type huge{1 << 16, 1 << 17};  // several times `max_launch_size`
  CHECK(methods({huge, {1, huge[0]}}, test::row_major_layout(huge)) ==
        only(method::tile, /*launches=*/8));
}

TEST_CASE("many inputs go through tiles too, where that is the faster way") {
  const auto layouts = [](std::size_t inputs, std::size_t transposed) {
    const test::shape_type shape{8192, 8192};
    const std::size_t with_output = inputs + 1;
    std::vector<test::layout> all(with_output - transposed, test::row_major_layout(shape));
    all.resize(with_output, {shape, {1, shape[0]}});
    return all;
  };
  const auto four_inputs = [&](std::size_t transposed) {
    return methods_for<b4, b4, b4, b4>(layouts(/*inputs=*/4, transposed));
  };
  const auto nine_inputs = [&](std::size_t transposed) {
    return methods_for<b4, b4, b4, b4, b4, b4, b4, b4, b4>(layouts(/*inputs=*/9, transposed));
  };
  CHECK(four_inputs(/*transposed=*/1) == only(method::tile));
  CHECK(nine_inputs(/*transposed=*/1) == only(method::general));
  CHECK(nine_inputs(/*transposed=*/5) == only(method::tile));
}

TEST_CASE("the general walker keeps warps on whole lines of an output with gaps") {
  using call = test::mixing_case<type_list<b4>, type_list<b4>>;
  constexpr index_t planes = 416;
  constexpr index_t rows = 356;
  constexpr index_t columns = 413;
  const test::shape_type shape{planes, rows, columns};
  const test::layout every_other{shape, {2 * rows * columns, 2 * columns, 2}};
  const test::layout one_row_a_plane{shape, {columns, 0, 1}};
  const plan layout = plan_of<call>({every_other, one_row_a_plane});
  constexpr index_t most_steps = 4;
  constexpr int outermost_axis = 2;  // a plan counts from the innermost
  const stepping along = choose_stepping(layout, most_steps, test::h200_policy());
  CHECK(along.steps == most_steps);
  CHECK(along.axis == outermost_axis);
  CHECK(along.lanes * rows * columns % warp_threads == 0);
}

TEST_CASE("no GPU is asked for more shared memory than lets three tiles run at once") {
  const test::shape_type shape{4000, 2000};
  const test::layout dense = test::row_major_layout(shape);
  const test::layout transposed{shape, {1, shape[0]}};
  using call = test::mixing_case<type_list<b4>, type_list<b4, b4, b4, b4, b4, b4, b4>>;
  const plan layout = plan_of<call>({dense, dense, dense, dense, dense, dense, dense, transposed});
  constexpr index_t kib = 1024;
  const gpu_limits maxwell{/*major=*/5, /*multiprocessors=*/16,
                           /*shared_per_multiprocessor=*/64 * kib, /*shared_per_block=*/48 * kib};
  const gpu_limits turing{/*major=*/7, /*multiprocessors=*/40,
                          /*shared_per_multiprocessor=*/64 * kib, /*shared_per_block=*/64 * kib};
  const gpu_limits ada{/*major=*/8, /*multiprocessors=*/128,
                       /*shared_per_multiprocessor=*/100 * kib, /*shared_per_block=*/99 * kib};
  constexpr index_t tiles_at_once = 3;
  constexpr index_t kept_by_cuda = kib;  // of each block's shared memory
  for (const gpu_limits& gpu : {maxwell, turing, ada, test::h200}) {
    const shared_sources sources(layout);
    const tile_plan tile(sources, tile_budget(sources, policy_for(gpu)));
    CHECK(tiles_at_once * (tile.shared_bytes() + kept_by_cuda) <= gpu.shared_per_multiprocessor);
    CHECK(tile.size() >= tuning::tile_threads);
  }
}
