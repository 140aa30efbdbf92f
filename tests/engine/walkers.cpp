// Steps the kernels' own code on the CPU, block by block and thread by thread.
#include <algorithm>
#include <cstdlib>
#include <memory>
#include <numeric>

#include "support/gpu.hpp"
#include "support/mixing.hpp"
#include "support/refusal.hpp"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION ASAN_POISON_MEMORY_REGION
#endif

namespace {

using namespace devspan;
using namespace devspan::detail;

struct cpu_team {
  u32 threads;
  shared_address memory;

  template <class Step>
  void each(const Step& step) const {
    for (u32 thread = 0; thread < threads; ++thread) step(thread);
  }
  void sync() const {}
  [[nodiscard]] shared_address shared() const { return memory; }
};

/// Runs the blocks from `first` up to `end`.
template <class Walker, class Function>
void step_through(const Walker& walker, Function& function, u32 first = 0, u32 end = UINT32_MAX) {
  REQUIRE(walker.shared_bytes() <= 48 * 1024);
  std::vector<blob<16>> shared(static_cast<std::size_t>(walker.shared_bytes() / 16));
  for (u32 block = first; block < std::min(end, walker.blocks()); ++block) {
    walker.run(block, cpu_team{Walker::threads, reinterpret_cast<shared_address>(shared.data())},
               function);
  }
}

/// Runs a case with `run(plan, function)`. Under AddressSanitizer, a read beyond a view fails.
template <class Out, class... In, class Run>
void check_case(const test::mixing_case<Out, In...>& mixing, const Run& run) {
  INFO(mixing.text());
  constexpr std::size_t count = 1 + sizeof...(In);
  auto buffers = mixing.buffers;
  std::array<unsigned char*, count> bases{};
  std::array<any_view, count> views;
  for (std::size_t k = 0; k < count; ++k) bases[k] = buffers[k].data();
  for (std::size_t k = 0; k < count; ++k) {
    views[k] = mixing.view(k, bases, on_host());
    if (mixing.source_of(k) != k) continue;
    const auto start = reinterpret_cast<uintptr>(bases[k]);
    const uintptr end = footprint_of(views[k]).last_byte() + 1 - start;
    ASAN_POISON_MEMORY_REGION(bases[k], footprint_of(views[k]).first_byte() - start);
    ASAN_POISON_MEMORY_REGION(bases[k] + end, buffers[k].size() - end);
  }

  index_t calls = 0;
  auto function = [&](const auto&... inputs) {
    ++calls;
    return test::mix<typename leader_role<Out>::leader>{}(inputs...);
  };
  run(std::apply([](const auto&... each) { return make_plan({&each...}); }, views), function);

  for (auto& buffer : buffers) ASAN_UNPOISON_MEMORY_REGION(buffer.data(), buffer.size());
  REQUIRE(calls == views[0].size());
  REQUIRE((buffers[0] == mixing.expected()));
}

/// Every walker that can take a layout must get it right, not only the one that would be chosen.
template <class Out, class... In>
void check_walkers(int seed) {
  using types = signature<Out, In...>;
  test::dice random(seed);
  test::method_counts counts;
  for (int trial = 0; trial < test::setting("DEVSPAN_TEST_CASES", 150); ++trial) {
    const test::mixing_case<Out, In...> mixing(
        random, test::random_shape(random, random.between(1, random.one_in(3) ? 12000 : 700)));
    const auto check_with = [&](const auto& make_walker, const auto& suits) {
      check_case(mixing, [&](const plan& layout, auto& function) {
        if (!suits(layout))
          return step_through(walker_for<general_walker, Out, In...>(layout), function);
        const auto walker = make_walker(layout);
        counts.note(walker);
        step_through(walker, function);
      });
    };
    const index_t budget = random.one_in(2) ? tuning::tile_bytes : random.between(600, 6000);
    check_with(
        [&](const plan& p) { return walker_for<tile_walker, Out, In...>(tile_plan(p, budget)); },
        [](const plan&) { return true; });
    if constexpr (types::is_packable) {
      check_with([](const plan& p) { return walker_for<row_walker, Out, In...>(p); }, suits_rows);
      check_with([](const plan& p) { return walker_for<dense_walker, Out, In...>(p); },
                 [](const plan& p) { return suits_dense(p, types::pack_length); });
    } else {
      check_with([](const plan& p) { return walker_for<general_walker, Out, In...>(p); },
                 [](const plan&) { return true; });
    }
  }
  if (types::is_packable) CHECK(std::min(counts.of[0], counts.of[1]) > 0);
}

template <class Out, class... In>
auto methods_for(const std::vector<test::layout>& layouts) {
  std::array<any_view, 1 + sizeof...(In)> views;
  for (std::size_t k = 0; k < views.size(); ++k) {
    views[k] = layouts[k].over(reinterpret_cast<void*>((k + 1) << 40), dtype_of<Out>, on_host());
  }
  test::method_counts counts;
  schedule<0, Out, In...>(
      std::apply([](const auto&... each) { return make_plan({&each...}); }, views),
      [&](const auto& walker) { counts.note(walker); });
  return counts.of;
}

}  // namespace

TEST_CASE("walkers match brute force: 1-byte elements") {
  check_walkers<updated<blob<1>>, blob<1>>(1);
}
TEST_CASE("walkers match brute force: 2-byte elements") { check_walkers<blob<2>, blob<2>>(2); }
TEST_CASE("walkers match brute force: 4-byte elements") {
  check_walkers<updated<blob<4>>, blob<4>, blob<4>>(3);
}
TEST_CASE("walkers match brute force: mixed sizes") {
  check_walkers<blob<2>, blob<8, 4>, blob<1>>(4);
}
TEST_CASE("walkers match brute force: 16 bytes from 1") {
  check_walkers<blob<16>, blob<1>, blob<16>>(5);
}
TEST_CASE("walkers match brute force: odd sizes") {
  check_walkers<blob<3, 1>, blob<12, 4>, blob<3, 1>>(6);
}
TEST_CASE("walkers match brute force: no input") { check_walkers<blob<4>>(7); }

TEST_CASE("each kind of layout gets its kernel") {
  using counts = std::array<int, 4>;
  const auto methods = [](const test::layout& x, const test::layout& y) {
    return methods_for<blob<4>, blob<4>>({y, x});
  };
  const test::layout dense = test::row_major_layout({2000, 1000});
  const test::layout transposed{{2000, 1000}, {1, 2000}};
  CHECK(methods(dense, dense) == counts{1, 0, 0, 0});
  CHECK(methods(transposed, transposed) == counts{1, 0, 0, 0});
  CHECK(methods(test::row_major_layout({2000, 1000}, 1), dense) == counts{0, 1, 0, 0});
  CHECK(methods({{2000, 1000}, {1, 0}}, dense) == counts{0, 1, 0, 0});
  CHECK(methods(transposed, dense) == counts{0, 0, 1, 0});
  CHECK(methods({{500000, 3}, {4, 1}}, test::row_major_layout({500000, 3})) == counts{0, 0, 1, 0});
  CHECK(methods(dense, {{2000, 1000}, {2000, 2}}) == counts{0, 0, 0, 1});
  CHECK(methods({{10, 10}, {1, 10}}, test::row_major_layout({10, 10})) == counts{0, 0, 0, 1});

  const test::shape_type huge{1 << 16, 1 << 17};
  CHECK(methods({huge, {1, 1 << 16}}, test::row_major_layout(huge)) == counts{0, 0, 8, 0});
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
    const plan layout = make_plan({&y, &x});
    const walker_for<tile_walker, int, int> walker(tile_plan(layout, tuning::tile_bytes));
    int least = INT32_MAX;
    auto note = [&](int index) { return least = std::min(least, index); };
    step_through(walker, note, 1, 2);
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
    }
  }
  SUCCEED();
}
