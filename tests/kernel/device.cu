// `indices`, the atomics, and views for pointer parameters, on a GPU.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include <catch2/catch_template_test_macros.hpp>

#include "kernel/quotients.hpp"
#include "support/device_side.cuh"
#include "support/refusal.hpp"

namespace {

using namespace devspan;
using test::device_side;

__global__ void count_visits(contiguous_view<int, 3> visits) {
  for (auto [i, j, k] : indices(visits)) atomic_add(visits(i, j, k), 1);
}

__global__ void count_wrong_quotients(device_span<int> wrong) {
  for (auto seed : indices(1 << 28)) {
    if (!test::divides_exactly(static_cast<unsigned>(seed))) atomic_add(wrong[0], 1);
  }
}

/// Flips one bit for each index, and counts the indices.
__global__ void flip_bits(dims<2> shape, device_span<unsigned> bits, device_span<index_t> total) {
  index_t count = 0;
  for (auto [i, j] : indices(shape)) {
    const index_t position = j < shape[1] ? i * shape[1] + j : 0;
    atomicXor(&bits[position / 32], 1U << position % 32);
    ++count;
  }
  atomic_add(total[0], count);
}

__global__ void count_full_words(device_span<const unsigned> bits, device_span<index_t> total) {
  index_t count = 0;
  for (auto i : indices(bits)) count += bits[i] == ~0U ? 1 : 0;
  atomic_add(total[1], count);
}

/// All threads meet on three neighbours, in global or shared memory. The elements around them stay.
template <class T>
__global__ void contend(device_span<T> y, bool in_shared_memory) {
  __shared__ alignas(T) unsigned char room[5 * sizeof(T)];
  T* const cells = in_shared_memory ? reinterpret_cast<T*>(room) : y.data();
  const auto thread = static_cast<int>(threadIdx.x);
  if (in_shared_memory && thread < 5) cells[thread] = y[thread];
  __syncthreads();
  atomic_add(cells[1], thread % 10 == 0 ? 1 : 0);
  atomic_min(cells[2], 3 + thread % 97);
  atomic_max(cells[3], thread % 97);
  __syncthreads();
  if (in_shared_memory && thread < 5) y[thread] = cells[thread];
}

template <class T>
__global__ void meet_nan(device_span<T> y) {
  const float value = threadIdx.x == 77 ? nanf("") : static_cast<float>(threadIdx.x);
  atomic_min(y[0], value);
  atomic_max(y[1], value);
}

__global__ void add_complex(device_span<float2> y) { atomic_add(y[0], float2{1, -2}); }

__global__ void sum_lanes(const float3* points, float* sums, int count) {
  for (auto i : indices(count)) sums[i] = points[i].x + points[i].y + points[i].z;
}

}  // namespace

TEST_CASE_METHOD(device_side, "gpu: indices visits each index once, on any grid") {
  std::mt19937 random(2);  // NOLINT(*-random-generator-seed, cert-msc*): to be repeatable
  const auto below = [&](unsigned limit) { return static_cast<index_t>(random() % limit); };
  for (int round = 0; round < 200; ++round) {
    const dims<3> shape{below(9), below(20), below(70)};
    const auto count = detail::magnitude(detail::element_count(shape));
    const auto visits = view(std::vector<int>(count));
    const launch_config any{{1 + below(5), 1 + below(4), 1 + below(3)},
                            {1 + below(40), 1 + below(5), 1 + below(4)}};
    launch(count_visits, round % 4 == 0 ? over(visits) : any, visits.reshape<3>(shape));
    REQUIRE(read(visits) == std::vector<int>(count, 1));
    forget();
  }
}

TEST_CASE_METHOD(device_side, "gpu: the quick division behind indices is exact", "[huge]") {
  const auto wrong = view(std::vector<int>(1));
  launch(count_wrong_quotients, {1024, 256}, wrong);
  CHECK(read(wrong) == std::vector{0});
}

TEST_CASE_METHOD(device_side, "gpu: indices visits more than 2^32 elements", "[huge]") {
  const dims<2> shape{65568, 65537};
  const index_t count = shape[0] * shape[1];
  const auto bits = view(std::vector<unsigned>(detail::magnitude(count / 32)));
  const auto totals = view(std::vector<index_t>(2));
  launch(flip_bits, {{999, 3}, 250}, shape, bits, totals);
  launch(count_full_words, {1024, 256}, bits, totals);
  CHECK(read(totals) == std::vector{count, count / 32});
}

TEMPLATE_TEST_CASE("gpu: the atomics are exact under contention", "[atomics]", std::int8_t,
                   std::uint8_t, std::int16_t, std::uint16_t, int, unsigned, std::int64_t,
                   std::uint64_t, __half, __nv_bfloat16, float, double) {
  device_side gpu;
  for (const bool in_shared_memory : {false, true}) {
    const auto y = gpu.view(std::vector(8, round_to<TestType>(9)));
    launch(contend<TestType>, {1, 1000}, y, in_shared_memory);
    std::vector<double> values;
    for (const TestType& each : device_side::read(y)) values.push_back(round_to<double>(each));
    CHECK(values == std::vector<double>{9, 109, 3, 96, 9, 9, 9, 9});
  }
}

TEMPLATE_TEST_CASE("gpu: atomic_min and atomic_max pass NaN on", "[atomics]", __half, __nv_bfloat16,
                   float, double) {
  device_side gpu;
  const auto y = gpu.view(std::vector(2, round_to<TestType>(9)));
  launch(meet_nan<TestType>, {50, 256}, y);
  for (const TestType& each : device_side::read(y)) CHECK(std::isnan(round_to<double>(each)));
}

TEST_CASE_METHOD(device_side, "gpu: atomic_add takes complex numbers", "[atomics]") {
  const auto y = view(std::vector<float2>(1));
  launch(add_complex, over(25600), y);
  CHECK(read(y.reinterpret<float>().span()) == std::vector<float>{25600, -51200});
}

TEST_CASE_METHOD(device_side, "gpu: launch passes row-major views to pointers") {
  const auto points = view(std::vector<float>{1, 2, 3, 4, 5, 6}).reshape<2>({2, 3});
  const auto sums = view(std::vector<float>(2), create_stream());
  CHECK_REFUSED(launch(sum_lanes, over(sums), points, sums.flip(0), 2), not_contiguous);
  CHECK_REFUSED(launch(sum_lanes, over(sums), points.transpose(), sums, 2), dtype_mismatch);
  CHECK(read(sums) == std::vector<float>{0, 0});
  launch(sum_lanes, over(sums), points, sums, sums.size());
  CHECK(read(sums) == std::vector<float>{6, 15});
}
