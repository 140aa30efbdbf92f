// Steps the kernel of transform_rows on the CPU, and runs the host's loop, against brute force.
//
// Its threads meet inside the user's functor, so they cannot simply take turns. Instead each runs
// from the start until it reaches a meeting that is new. Once all have, they start again.
#include <optional>

#include "support/gpu.hpp"
#include "support/refusal.hpp"
#include "support/row_mixing.hpp"
#include "support/stepping.hpp"

namespace {

using namespace devspan;
using namespace devspan::detail;
using digest = blob<12, 4>;

struct new_meeting {};

class replayed_group {
 public:
  /// `held` has the outcome of each meeting so far, and `next` gathers that of the next.
  replayed_group(u32 lane, const std::vector<digest>& held, std::optional<digest>& next)
      : lane_(lane), held_(held), next_(next) {}

  [[nodiscard]] u32 lane() const { return lane_; }
  static uintptr generic(shared_address place) { return place; }

  void sync() {
    if (meetings_++ < held_.size()) return;
    next_ = digest{};
    throw new_meeting{};
  }

  template <class Reducer>
  digest all_reduce(const Reducer& how, const digest& mine) {
    if (meetings_ < held_.size()) return held_[meetings_++];
    next_ = how.combine(next_.value_or(how.identity()), mine);
    throw new_meeting{};
  }

 private:
  u32 lane_;
  const std::vector<digest>& held_;
  std::optional<digest>& next_;
  std::size_t meetings_ = 0;
};

template <class Walker, class Functor>
void step_row(const Walker& walker, const row_division& division, u32 group, u32 slot,
              Functor functor) {
  const auto parts = static_cast<u32>(division.parts);
  const auto lanes = static_cast<u32>(division.lanes);
  const std::vector<test::cpu_team> blocks(parts, {division.threads(), division.shared_bytes()});
  for (std::vector<digest> held;;) {
    std::optional<digest> next;
    u32 waiting = 0;
    for (u32 thread = 0; thread < parts * lanes; ++thread) {
      const row_seat seat =
          walker.seat_of(group * parts + thread / lanes, slot * lanes + thread % lanes);
      replayed_group others(seat.lane, held, next);
      try {
        walker.template run<on_cpu>(seat, others, blocks[seat.part].shared(), functor);
      } catch (const new_meeting&) {
        ++waiting;
      }
    }
    if (!next) return;
    REQUIRE(waiting == parts * lanes);
    held.push_back(*next);
  }
}

template <class Mixing>
void check_rows(int seed) {
  using call = test::row_case<Mixing>;
  using walker_type =
      rows_walker<typename call::outputs, typename call::inputs, typename call::per_row>;
  test::dice random(seed);
  int split = 0;
  int packed = 0;
  for (int trial = 0; trial < test::setting("DEVSPAN_TEST_CASES", 150); ++trial) {
    test::shape_type shape = test::random_rows(random, 1500);
    if (shape.back() > 300) shape = {random.between(1, 2), shape.back()};
    const call each(random, shape);
    INFO(each.operands.text());
    const auto expected = each.expected();
    const auto check = [&](const auto& run) {
      test::fenced_operands memory(each.operands);
      test::fenced_operands digests(each.digests);
      run(call::plan_for(memory.views(), digests.views()));
      REQUIRE((memory.open() == expected.first));
      REQUIRE((digests.open() == expected.second));
    };

    typename call::functor functor;
    check([&](const rows_plan& whole) {
      rows_on_host<typename call::outputs, typename call::inputs, typename call::per_row>(whole,
                                                                                          functor);
    });
    check([&](const rows_plan& whole) {
      const row_division division(whole, whole.rows, walker_type::row_operands,
                                  walker_type::pack_length,
                                  test::random_rows_policy(random, test::h200_policy()),
                                  [](int, int) { return index_t{1} << 20; });
      split += division.parts > 1 ? 1 : 0;
      packed += division.has_packs ? 1 : 0;
      const walker_type walker(whole, whole.rows, division);
      for (u32 row = 0; row < whole.rows.size(); ++row) {
        const auto per_block = static_cast<u32>(division.rows_per_block);
        step_row(walker, division, row / per_block, row % per_block, functor);
      }
    });
  }
  CHECK(split > 0);
  CHECK((packed > 0) == (walker_type::pack_length > 0));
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
  return {whole, whole.rows, 3, 8, test::h200_policy(), [](int, int) { return index_t{6} * 132; }};
}

}  // namespace

TEST_CASE("the rows' kernel matches brute force: bytes") { check_rows<test::calls::bytes>(1); }
TEST_CASE("the rows' kernel matches brute force: two outputs, an index") {
  check_rows<test::calls::halves>(2);
}
TEST_CASE("the rows' kernel matches brute force: mixed sizes") {
  check_rows<test::calls::mixed>(3);
}
TEST_CASE("the rows' kernel matches brute force: odd sizes") { check_rows<test::calls::odd>(4); }

TEST_CASE("a row stays on the chip wherever it fits, and a weight takes no room") {
  for (const index_t length : {8, 4099, 30000, 128256, 10000000}) {
    const row_division division = division_of(64, length);
    CAPTURE(length);
    CHECK(division.stage_offsets[1] == 0);
    CHECK(division.stage_offsets[2] == row_division::not_staged);
    CHECK(division.stage_bytes < 2 * division.part_length + 128);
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
    const row_division division(whole, whole.rows, count, 2, policy_for(gpu), resident);
    if (division.shared_bytes() > gpu.shared_per_block ||
        (division.parts > 1 && division.groups * division.parts >
                                   resident(division.threads(), division.shared_bytes()))) {
      FAIL(count << " operands of shape " << shape[0] << " x " << shape[1]);
    }
  }
  SUCCEED();
}
