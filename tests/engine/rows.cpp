// Steps the kernels of transform_rows on the CPU, and runs the host's loop, against brute force.
#include <algorithm>

#include "support/gpu.hpp"
#include "support/refusal.hpp"
#include "support/row_summing.hpp"
#include "support/stepped_rows.hpp"

namespace {

using namespace devspan;
using namespace devspan::detail;

template <class Call>
test::rows_coverage check_rows(int seed) {
  using outputs = typename Call::outputs;
  using inputs = typename Call::inputs;
  using per_row = typename Call::per_row;
  using stepped_gpu = test::stepped_gpu<typename Call::functor>;
  test::dice random(seed);
  test::rows_coverage seen;
  const index_t trials =
      std::max<index_t>(test::setting("DEVSPAN_TEST_CASES", 0), 300);  // fewer miss paths
  for (int trial = 0; trial < trials; ++trial) {
    const Call each(random, test::random_rows(random, 2000));
    INFO(each.operands.text());
    const auto expected = each.expected();
    const auto check = [&](const auto& run) {
      test::fenced_operands memory(each.operands);
      test::fenced_operands smaller(each.smaller);
      run(Call::plan_for(memory.views(), smaller.views()),
          Call::outputs_among(memory.views(), smaller.views()).data());
      REQUIRE((memory.open() == expected.first));
      REQUIRE((smaller.open() == expected.second));
    };

    check([](const rows_plan& whole, const any_view* written) {
      typename Call::functor functor;
      rows_on_host<inputs, per_row>(outputs{}, &whole, written, functor);
    });
    check([&](const rows_plan& whole, const any_view* written) {
      stepped_gpu gpu(seen);
      const policy rules = test::random_rows_policy(random, test::h200_policy());
      rows_schedule<outputs, inputs, per_row, stepped_gpu>(gpu, written, rules).run(whole);
    });
  }
  for (const test::kernel_counts& kernel : {seen.tiled, seen.general}) {
    CHECK(kernel.launches > kernel.split);
    CHECK(kernel.split > 0);
    CHECK(kernel.in_turn > 0);
  }
  CHECK((seen.aligned.launches > 0) == operand_types<outputs, inputs>::is_packable);
  return seen;
}

template <class Call>
void check_sums(int seed) {
  const test::rows_coverage seen = check_rows<Call>(seed);
  CHECK(seen.aligned.in_turn > 0);
  CHECK(seen.merges_in_stages > 0);
}

/// For bfloat16 rows with a weight, on an H200 that runs six blocks on each multiprocessor.
row_division division_of(index_t rows, index_t length) {
  const auto view = [](const test::layout& shape, uintptr at) {
    return shape.over(reinterpret_cast<void*>(at << 44), dtype_of<short>, on_host());
  };
  const any_view y = view(test::row_major_layout({rows, length}), 1);
  const any_view x = view(test::row_major_layout({rows, length}), 2);
  const any_view weight = view({{rows, length}, {0, 1}}, 3);
  const rows_plan whole({{&y, role::written}, {&x, role::read}, {&weight, role::read}},
                        {nullptr, 0});
  return {whole, whole.rows, 8, test::h200_policy(), [](int, int) { return index_t{6} * 132; }};
}

}  // namespace

TEST_CASE("the rows' kernels match brute force: bytes") {
  check_rows<test::row_case<test::calls::bytes>>(1);
}
TEST_CASE("the rows' kernels match brute force: two outputs, an index") {
  check_rows<test::row_case<test::calls::halves>>(2);
}
TEST_CASE("the rows' kernels match brute force: mixed sizes") {
  check_rows<test::row_case<test::calls::mixed>>(3);
}
TEST_CASE("the rows' kernels match brute force: odd sizes") {
  check_rows<test::row_case<test::calls::odd>>(4);
}
TEST_CASE("the rows' kernels match brute force: an output and a sum over rows") {
  check_sums<test::calls::one_sum>(5);
}
TEST_CASE("the rows' kernels match brute force: two sums over rows") {
  check_sums<test::calls::only_sums>(6);
}

TEST_CASE("a row stays on the chip wherever it fits, and a weight takes no room") {
  for (const index_t length : {8, 4099, 30000, 128256, 10000000}) {
    const row_division division = division_of(64, length);
    CAPTURE(length);
    CHECK(division.stage_offsets[1] == 0);
    CHECK(division.stage_offsets[2] == row_division::not_staged);
    CHECK(division.seat_bytes < 2 * division.part_length + 128);
  }
  const row_division huge = division_of(1, index_t{1} << 33);
  CHECK(huge.stage_bytes == 0);
  CHECK(huge.parts == 792);
}

TEST_CASE("rows of any length and any number of inputs stay within the GPU's means") {
  static gpu_limits gpu{};
  const residency resident = [](int threads, int bytes) {
    return gpu.multiprocessors *
           std::min<index_t>(1536 / threads, gpu.shared_per_multiprocessor / (bytes + 1024));
  };
  test::dice random(5);
  for (int trial = 0; trial < 20000; ++trial) {
    gpu = random.one_in(2) ? test::h200 : gpu_limits{7, 40, 65536, 65536};
    const test::shape_type shape{index_t{1} << random.between(0, 17),
                                 random.between(1, index_t{1} << random.between(1, 22))};
    const auto view = [](const test::layout& each) {
      return each.over(nullptr, dtype_of<double>, on_host());
    };
    const any_view x = view(test::row_major_layout(shape));
    const any_view y = random.one_in(2) ? x : view({shape, {1, shape[0]}});
    std::vector<call_operand> list(2 + random.below(15), {&x, role::read});
    list[0] = {&y, role::written};
    const int count = static_cast<int>(list.size());
    const rows_plan whole({list.data(), count}, {nullptr, 0});
    const auto check = [&](const row_seating& seating, const char* kernel) {
      const bool is_resident =
          seating.blocks() <= resident(seating.threads(), seating.shared_bytes());
      if (seating.shared_bytes() <= gpu.shared_per_block && (seating.parts == 1 || is_resident))
        return;
      FAIL(kernel << ": " << count << " operands of shape " << shape[0] << " x " << shape[1]);
    };
    const policy rules = policy_for(gpu);
    check(row_division(whole, whole.rows, 2, rules, resident), "general");
    const summing_division summing(whole, whole.rows, 2, rules, resident);
    if (summing.is_suitable) check(summing, "summing");
    const tiled_division tiled(whole, whole.rows, rules, resident);
    if (tiled.is_suitable) check(tiled, "tiled");
  }
  SUCCEED();
}
