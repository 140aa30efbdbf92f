// Steps the reductions' kernels on the CPU, and runs the host's loop, against brute force.
#include <map>
#include <typeindex>

#include "support/gpu.hpp"
#include "support/reducing.hpp"
#include "support/refusal.hpp"
#include "support/stepping.hpp"

namespace {

using namespace devspan;
using namespace devspan::detail;

/// Its scratch memory is exactly as large as was asked for.
template <class Result, class Reducer>
struct stepping_runner {
  const Reducer& how;
  std::map<std::type_index, int>& launches;
  std::vector<std::vector<unsigned char>> scratch;

  uintptr take(index_t bytes) {
    return reinterpret_cast<uintptr>(
        scratch.emplace_back(static_cast<std::size_t>(bytes), 0xAB).data());
  }

  template <class Body>
  void run(const Body& body) {
    ++launches[typeid(Body)];
    const test::cpu_team team(Body::threads, body.shared_bytes());
    for (u32 block = 0; block < body.blocks(); ++block) body.template run<Result>(block, team, how);
  }
};

template <class Kind>
void check_kernels(int seed, std::size_t kinds_of_kernel) {
  using reducing = test::reducing_case<Kind>;
  using result = typename reducing::result;
  const auto how = Kind::template reducer<true>();
  using reducer_type = std::decay_t<decltype(how)>;
  test::dice random(seed);
  std::map<std::type_index, int> launches;
  for (int trial = 0; trial < 2 * test::setting("DEVSPAN_TEST_CASES", 150); ++trial) {
    const reducing each(
        random, test::reduction_shape(random, random.between(1, random.one_in(2) ? 30000 : 900)));
    INFO(each.text());
    const auto expected = each.expected();
    const test::fenced_operands sources(each.sources);

    test::fenced_operands stepped(each.target);
    const policy rules = test::random_policy(random, test::h200_policy());
    stepping_runner<result, reducer_type> runner{how, launches, {}};
    reduction_schedule<typename reducing::inputs, size_of<typename reducer_type::state>,
                       decltype(runner)>(rules, runner)
        .run(each.plan_for(sources.views(), stepped.views()[0]));
    REQUIRE((stepped.open()[0] == expected));
    REQUIRE(runner.scratch.size() <= 1);

    test::fenced_operands looped(each.target);
    host_reduction<typename reducing::inputs, result, reducer_type>(
        each.plan_for(sources.views(), looped.views()[0]), how)
        .run();
    REQUIRE((looped.open()[0] == expected));
  }
  CHECK(launches.size() == kinds_of_kernel);
}

/// Notes what a sum would launch and take, at addresses that are never touched.
struct counting_runner {
  int launches = 0;
  index_t bytes = 0;
  std::type_index first_kernel = typeid(void);
  index_t first_blocks = 0;

  uintptr take(index_t more) { return magnitude(bytes += more); }
  template <class Body>
  void run(const Body& body) {
    if (launches++ > 0) return;
    first_kernel = typeid(Body);
    first_blocks = body.blocks();
  }
};

using floats = numbered_from<0, float>;

counting_runner cost_of(const test::shape_type& shape, const along& axes) {
  const auto view = [](const test::shape_type& extents) {
    return test::row_major_layout(extents).over(reinterpret_cast<void*>(4096), dtype_of<float>,
                                                on_host());
  };
  const any_view x = view(shape);
  const axis_set reduced(axes, x.rank());
  const any_dims kept = reduced.collapsed(x.shape());
  counting_runner runner;
  reduction_schedule<floats, 8, counting_runner>(test::h200_policy(), runner)
      .run({{{&x, role::read}}, view({kept.begin(), kept.end()}), reduced});
  return runner;
}

}  // namespace

TEST_CASE("reduction kernels match brute force: one input") {
  check_kernels<test::reductions::halves>(1, 6);
}
TEST_CASE("reduction kernels match brute force: three inputs, a state of 64 bytes") {
  check_kernels<test::reductions::masked>(2, 5);
}
TEST_CASE("reduction kernels match brute force: two sizes and an index, a state of 16 bytes") {
  check_kernels<test::reductions::pairs>(5, 6);
}
TEST_CASE("reduction kernels match brute force: odd sizes, an index first") {
  check_kernels<test::reductions::odd>(3, 4);
}
TEST_CASE("reduction kernels match brute force: the first of equals") {
  check_kernels<test::first_greatest_byte>(4, 6);
}

TEST_CASE(
    "a small reduction is one launch, and a huge one takes no more scratch than a large one") {
  for (const along& axes : {along{0}, along{1}, along{0, 1}, along{}}) {
    for (const test::shape_type& shape : {test::shape_type{128, 128}, {3, 5000}, {5000, 3}}) {
      const counting_runner cost = cost_of(shape, axes);
      CHECK(cost.launches == 1);
      CHECK(cost.bytes == 0);
    }
    for (const index_t rows : {index_t{3}, index_t{1} << 12, index_t{1} << 20, index_t{1} << 34}) {
      CHECK(cost_of({rows, (index_t{1} << 36) / rows}, axes).bytes <= 5 << 20);
    }
  }
}

TEST_CASE("in a large sum of short rows, each thread reads at most 128 bytes") {
  for (index_t length = 68; length <= 512; length += 4) {
    INFO(length);
    const index_t rows = (index_t{1} << 27) / length;
    const counting_runner cost = cost_of({rows, length}, along{1});
    CHECK(cost.first_kernel == typeid(direct_reduction<row_walker<type_list<>, floats>>));
    CHECK(cost.first_blocks * tuning::reduce_threads * 128 >= rows * length * 4);
  }
}

TEST_CASE("rows and columns that fill the GPU take no second launch") {
  CHECK(cost_of({300, 20000}, along{1}).launches == 1);
  CHECK(cost_of({3, 2000000}, along{1}).launches == 2);

  const counting_runner aligned = cost_of({60, 200, 512}, along{1});
  CHECK(aligned.launches == 1);
  CHECK(aligned.first_kernel == typeid(column_reduction<floats>));
  const counting_runner odd = cost_of({60, 200, 511}, along{1});
  CHECK(odd.launches == 1);
  CHECK(odd.first_kernel == typeid(direct_reduction<line_walker<floats>>));
  CHECK(cost_of({100000, 64}, along{0}).launches == 2);
}

TEST_CASE("a small reduction of pairs follows the result's order, and no other does") {
  const auto result_step = [](index_t length, index_t side) {
    const auto view = [](const test::layout& each) {
      return each.over(reinterpret_cast<void*>(4096), dtype_of<float>, on_host());
    };
    const any_view x = view(test::row_major_layout({length, side, side}));
    const any_view transposed = view({{1, side, side}, {0, 1, side}});
    const reduction_plan whole({{&x, role::read}}, transposed, axis_set(along{0}, 3));
    return in_order_of_work(whole, test::h200_policy()).operands[1].step(0) / size_of<float>;
  };
  CHECK(result_step(2, 300) == 1);
  CHECK(result_step(3, 300) == 300);
  CHECK(result_step(2, 3000) == 3000);
}
