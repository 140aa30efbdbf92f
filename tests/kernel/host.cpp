// `indices`, `over`, the atomics and elements with lanes, as far as the host can show them.
#include <cmath>
#include <complex>
#include <limits>
#include <random>
#include <thread>
#include <vector>

#include "devspan/devspan.hpp"
#include "kernel/quotients.hpp"
#include "support/refusal.hpp"

using namespace devspan;

namespace {

/// What one thread of a grid visits.
template <int N>
auto share_of(const dims<N>& shape, detail::share_of_grid share) {
  const auto count = static_cast<detail::uintptr>(detail::element_count(shape));
  return detail::bases::index_range<N>(shape, count, share);
}

constexpr std::uintptr_t somewhere = std::uintptr_t{0x7f} << 40;

}  // namespace

TEST_CASE("the threads of any grid visit each index once, in row-major order") {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed, cert-msc*): to be repeatable
  const auto below = [&](unsigned limit) { return static_cast<index_t>(random() % limit); };
  for (int round = 0; round < 300; ++round) {
    const dims<3> shape{below(6), below(6), below(9)};
    const index_t threads = 1 + below(70);
    index_t visits = 0;
    for (index_t thread = 0; thread < threads; ++thread) {
      index_t expected = thread;
      for (auto [i, j, k] :
           share_of(shape, {detail::magnitude(thread), detail::magnitude(threads)})) {
        REQUIRE((i < shape[0] && j < shape[1] && k < shape[2]));
        REQUIRE((i * shape[1] + j) * shape[2] + k == std::exchange(expected, expected + threads));
        ++visits;
      }
    }
    REQUIRE(visits == shape[0] * shape[1] * shape[2]);
  }
}

TEST_CASE("the quick division behind indices is exact") {
  unsigned wrong = 0;
  for (unsigned seed = 0; seed < 1U << 22; ++seed) wrong += test::divides_exactly(seed) ? 0 : 1;
  CHECK(wrong == 0);
}

TEST_CASE("indices past 32 bits are exact") {
  constexpr index_t width = (index_t{1} << 32) + 5;
  std::vector<dims<2>> seen;
  for (auto [i, j] : share_of(dims{3, width}, {width - 2, width + 1})) seen.emplace_back(i, j);
  CHECK(seen == std::vector<dims<2>>{{0, width - 2}, {1, width - 1}});
}

TEST_CASE("on the host, indices gives all of a view, a shape or a count") {
  int data[6] = {};
  const auto y = make_host_view<int, 2>(data, {2, 3}).transpose();
  int next = 0;
  for (auto [i, j] : indices(y)) y(i, j) = next++;
  CHECK(std::vector(data, data + 6) == std::vector{0, 2, 4, 1, 3, 5});

  const auto count = [](auto range) {
    int total = 0;
    for ([[maybe_unused]] const auto& index : range) ++total;
    return total;
  };
  CHECK(count(indices(4U)) == 4);
  CHECK(count(indices({2, index_t{5}})) == 10);
  CHECK(count(indices(dims<0>{})) == 1);
  CHECK(count(indices(dims{-2, -5})) == 0);
  CHECK(count(indices(-1)) == 0);
}

TEST_CASE("over gives a thread for each element") {
  CHECK(over(257).grid.x == 2);
  CHECK(over(257).block.x == 256);
  CHECK(over(0).grid.x == 0);
  CHECK(over(make_view<float, 2>(unchecked, somewhere, {256, 3})).grid.x == 3);
  CHECK_REFUSED(over(-1), invalid_argument);
  CHECK_REFUSED(over(index_t{1} << 50), overflow);
}

TEST_CASE("the atomics on the host are exact under contention") {
  std::uint8_t bytes[3] = {7, 0, 7};
  double greatest = 0;
  std::complex<float> total;
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      for (int step = 0; step < 10001; ++step) {
        atomic_add(bytes[1], -1);
        atomic_max(greatest, 4 * step + thread);
        atomic_add(total, std::complex<double>(1, -2));
      }
    });
  }
  for (std::thread& each : threads) each.join();
  CHECK(std::vector<int>(bytes, bytes + 3) == std::vector{7, -40004 & 255, 7});
  CHECK(greatest == 40003);
  CHECK(total == std::complex<float>(40004, -80008));
}

TEST_CASE("atomic_min and atomic_max pass NaN on, order the zeros, and saturate") {
  float element = 0;
  CHECK(atomic_min(element, -0.0) == 0);
  CHECK(std::signbit(element));
  atomic_max(element, 0);
  CHECK(!std::signbit(element));
  atomic_max(element, std::numeric_limits<double>::quiet_NaN());
  atomic_min(element, -1);
  CHECK(std::isnan(element));
  std::int8_t small = 0;
  atomic_max(small, 300);
  CHECK(small == 127);
}

TEST_CASE("an element with lanes takes a dense last axis of its scalar") {
  const auto points = make_view<float, 2>(unchecked, somewhere, {5, 12});
  const any_view triples = points.reshape<2>({20, 3});
  CHECK(triples.as<device_span<float3>>().size() == 20);
  CHECK(any_view(points.slice(1, 0, 3)).as<strided_view<const float3, 1>>().stride(0) == 4);
  CHECK_REFUSED(triples.as<device_span<float4>>(), dtype_mismatch, {"last axis of 4"});
  CHECK_REFUSED(triples.as<device_span<int3>>(), dtype_mismatch);
  CHECK_REFUSED((any_view(points.slice(1, 0, 6, 2)).as<strided_view<float3, 1>>()), not_contiguous);
  CHECK_REFUSED((any_view(points.slice(1, 1, 5)).as<strided_view<float4, 1>>()), misaligned);
}
