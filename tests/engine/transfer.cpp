// Transfers on the fake driver, with the CPU standing in for the packing kernels.
#include <cstring>

#include "devspan/algorithms.hpp"
#include "support/fake_cuda.hpp"
#include "support/layouts.hpp"
#include "support/refusal.hpp"

namespace {

using namespace devspan;

struct transfers : test::fake_cuda {
  CUstream a = create_stream("a");

  static void send(const any_view& from, const any_view& to) {
    using bits = detail::blob<4>;
    detail::transfer(
        from, to, {},
        {&detail::repack_on_host<bits>, [](const detail::plan& layout, const detail::queue&) {
           detail::repack_on_host<bits>(layout);
         }});
  }

  /// `device` is -1 for the host.
  any_view place(const test::layout& layout, std::vector<int>& memory, int device) {
    if (device < 0) return layout.over(memory.data(), dtype_of<int>, detail::on_host());
    auto where = detail::on_device(memory_kind::device, device, {});
    where.context = primary_context(device);
    return layout.over(memory.data(), dtype_of<int>, where);
  }

  void check_transfer(const test::layout& x, int from, const test::layout& y, int to) {
    INFO(x.text() << " on " << from << " to " << y.text() << " on " << to);
    std::vector<int> source(static_cast<std::size_t>(x.capacity));
    for (std::size_t i = 0; i < source.size(); ++i) source[i] = static_cast<int>(i);
    std::vector<int> target(static_cast<std::size_t>(y.capacity), -1);
    std::vector<int> expected = target;
    const auto values = x.places();
    std::size_t i = 0;
    for (const index_t at : y.places())
      expected[static_cast<std::size_t>(at)] = static_cast<int>(values[i++]);
    send(place(x, source, from), place(y, target, to));
    REQUIRE((target == expected));
    REQUIRE(allocated_bytes() == 0);
  }
};

}  // namespace

TEST_CASE_METHOD(transfers, "any two layouts are copied between the host and either device") {
  test::dice random(1);
  for (int trial = 0; trial < 600; ++trial) {
    const auto shape = test::random_shape(random, random.between(1, 500));
    const auto from = static_cast<int>(random.between(-1, 1));
    const int to = (from + 1 + static_cast<int>(random.between(1, 2))) % 3 - 1;
    check_transfer(test::random_layout(random, shape, test::role::input), from,
                   test::random_layout(random, shape, test::role::output), to);
  }
}

TEST_CASE_METHOD(transfers, "dense and pitched transfers are one driver copy") {
  const test::layout dense = test::row_major_layout({50, 30});
  const test::layout columns{{50, 30}, {1, 50}, 0, 1500};
  check_transfer(dense, -1, dense, 0);
  CHECK(take_log() == test::log{"copy on legacy@0", "sync legacy@0"});
  check_transfer(columns, 0, columns, -1);
  CHECK(take_log() == test::log{"copy on legacy@0", "sync legacy@0"});
  check_transfer(dense, -1, {{50, 30}, {32, 1}, 0, 1600}, 0);
  CHECK(take_log() == test::log{"pitched copy on legacy@0", "sync legacy@0"});
  check_transfer(dense, 0, dense, 1);
  CHECK(take_log() == test::log{"legacy@1 waits for legacy@0", "peer copy on legacy@1",
                                "legacy@0 waits for legacy@1"});
}

TEST_CASE_METHOD(transfers, "a host buffer outlasts the copy from it") {
  check_transfer({{5, 3}, {0, 1}, 0, 3}, -1, test::row_major_layout({5, 3}), 0);
  const test::log calls = take_log();
  // One wait before the buffer is freed, and the transfer's own.
  CHECK(test::log(calls.end() - 3, calls.end()) ==
        test::log{"copy on legacy@0", "sync legacy@0", "sync legacy@0"});
}

TEST_CASE_METHOD(transfers, "staging is bounded") {
  const test::shape_type shape{2100, 2100};
  check_transfer(test::row_major_layout(shape), -1, {shape, {1, 2100}, 0, 4410000}, 0);
  CHECK(peak_allocated_bytes() == 16 << 20);
}

TEST_CASE_METHOD(transfers, "spans are copied with no kernel, from host views of any layout") {
  int values[] = {1, 2, 3, 4, 5, 6};
  int back[6] = {};
  const auto first = make_span<int>(device_memory(24), 6, a);
  const auto second = make_span<int>(device_memory(24), 6, a);
  copy(make_host_view<int, 2>(values, {2, 3}).transpose(), first.reshape<2>({3, 2}));
  copy(first, second);
  copy(second, make_host_view<int, 1>(back, {6}).flip(0));
  CHECK(std::vector<int>(back, back + 6) == std::vector<int>{6, 3, 5, 2, 4, 1});
  CHECK(peak_allocated_bytes() == 0);
  CHECK_REFUSED(copy(first.first(5), first.last(5)), overlap);
  CHECK_REFUSED(copy(first.first(5), second), shape_mismatch);

  take_log();
  begin_capture(a);
  CHECK_REFUSED(copy(first, make_host_view<int, 1>(back, {6})), unsupported,
                {"host_view", "captured"});
  copy(first, make_span<int>(pinned_memory(24), 6, a));
  CHECK(take_log() == test::log{"copy on a"});
}

TEST_CASE_METHOD(transfers, "a transfer that fails at any driver call leaves nothing behind") {
  std::vector<int> source(64);
  std::vector<int> target(64);
  const auto stack = context_stack();
  int reported = 0;
  bool failed = true;
  for (int n = 0; failed; ++n) {
    fail_call(n);
    try {
      send(place({{4, 4}, {16, 2}}, source, 0), place({{4, 4}, {2, 16}}, target, 1));
    } catch (const cuda_error&) {
      ++reported;
    }
    failed = stop_failing();
    release_unused_memory();  // a free that failed is tried again later
    INFO("failing call " << n);
    REQUIRE(context_stack() == stack);
    REQUIRE(live_events() == 0);
    REQUIRE(allocated_bytes() == 0);
  }
  CHECK(reported > 40);
}
