// DEVSPAN_DEBUG in C++. The rest of this program is built without it.
#define DEVSPAN_DEBUG
#include <optional>
#include <string>
#include <vector>

#include "devspan/algorithms.hpp"
#include "devspan/reductions.hpp"
#include "launch/in_both_modes.cuh"
#include "support/gpu.hpp"
#include "support/refusal.hpp"

using namespace devspan;

namespace {

__global__ void count_bytes(device_span<const int> where, device_span<std::uint8_t> counts) {
  for (auto i : indices(where)) atomic_add(counts[where[i]], 1);
}

static_assert(detail::located_index(0).from.line == __LINE__);

}  // namespace

TEST_CASE("debug mode checks a host view, in a function that is also linked unchecked") {
  int data[4] = {1, 2, 3, 4};
  const auto view = make_host_view<int, 1>(data, {2});
  CHECK(test::element_at(view, 1) == 2);
  CHECK_REFUSED(test::element_at(view, 2), out_of_bounds,
                {"index (2,) is outside shape (2,)", "in_both_modes.cuh:11"});
  CHECK(test::unchecked_element_at(data, 2) == 3);
}

TEST_CASE("the algorithms work in debug mode") {
  int data[4] = {1, 2, 3, 4};
  const auto view = make_host_view<int, 2>(data, {2, 2});
  fill(view.select(0, 0), 5);
  CHECK(sum(view) == 17);
}

TEST_CASE("a fault is traced to a view inside an optional or a vector") {
  int data[4] = {};
  const auto at = [&](int index) { return make_host_view<int, 1>(data + index, {1}); };
  const detail::suspects all =
      detail::suspects_among(1.0, std::optional{at(0)}, std::vector{at(1), at(2)});
  const auto name_for = [&](int index) {
    detail::fault bad{};
    bad.data = at(index).address();
    return detail::name_of_culprit(all, bad);
  };
  CHECK(name_for(0) == "argument 1: ");
  CHECK(name_for(2) == "argument 2: ");
  CHECK(name_for(3).empty());
}

TEST_CASE("gpu: in debug mode, launch and launch_scope throw for a bad index") {
  REQUIRE_GPU();
  const auto where = device_array<int>::allocate({1}, stream_ref::legacy());
  const auto counts = device_array<std::uint8_t>::allocate({8}, stream_ref::legacy());
  check(cudaMemset(counts.data(), 0, 8));
  launch(test::store_at<int>, {1, 1}, where, 0, 5);
  CHECK_REFUSED(launch(count_bytes, over(1), where, counts.span().first(5)), out_of_bounds,
                {"argument 1: index (5,) is outside shape (5,)", "debug.cu:18", "1 access was"});

  launch_scope scope{counts, where};
  test::store_at<int><<<2, 3, 0, scope.stream()>>>(where.span(), -1, 0);
  CHECK_REFUSED(scope.finish(), out_of_bounds, {"argument 1: index (-1,)", "6 accesses were"});

  launch(count_bytes, over(1), where, counts);
  std::vector<std::uint8_t> result(8);
  check(cudaMemcpy(result.data(), counts.data(), 8, cudaMemcpyDeviceToHost));
  CHECK(result == std::vector<std::uint8_t>{0, 0, 0, 0, 0, 1, 0, 0});
  CHECK(test::unchecked_store_at(reinterpret_cast<int*>(counts.data()), 1) == 9);
}
