// Timing, test data and table rows for the native benchmarks.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <stdexcept>
#include <vector>

#include "devspan/algorithms.hpp"

namespace bench {

using devspan::check;
using devspan::index_t;
using calls = std::vector<std::function<void()>>;

void dense();
void reductions();
void indexing();
void transfers();
void small_calls();

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// The median seconds of each call. They take turns, so that drift in the clocks touches all alike.
template <class Timer>
std::vector<double> medians(const calls& rivals, int rounds, const Timer& time) {
  std::vector<std::vector<double>> samples(rivals.size());
  for (int round = -2; round < rounds; ++round) {
    for (std::size_t i = 0; i < rivals.size(); ++i) {
      const double seconds = time(rivals[i]);
      if (round >= 0) samples[i].push_back(seconds);
    }
  }
  std::vector<double> result(samples.size());
  std::transform(samples.begin(), samples.end(), result.begin(), median);
  return result;
}

/// By CUDA events. An untimed call in front keeps the GPU busy while the timed one is queued.
inline std::vector<double> gpu_seconds(const calls& rivals) {
  cudaEvent_t events[2];
  for (cudaEvent_t& event : events) check(cudaEventCreate(&event));
  auto result = medians(rivals, 21, [&](const auto& call) {
    call();
    check(cudaEventRecord(events[0]));
    call();
    check(cudaEventRecord(events[1]));
    check(cudaEventSynchronize(events[1]));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, events[0], events[1]));
    return 1e-3 * double{milliseconds};
  });
  for (cudaEvent_t event : events) check(cudaEventDestroy(event));
  return result;
}

/// By the host's clock, over batches that end when the GPU has finished them.
inline std::vector<double> host_seconds(const calls& rivals, int batch, int rounds) {
  return medians(rivals, rounds, [&](const auto& call) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < batch; ++i) call();
    check(cudaDeviceSynchronize());
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / batch;
  });
}

inline void expect(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(std::string("not true: ") + claim);
}

/// Pseudo-random values from -1 to 1, in memory from `cudaMalloc`.
devspan::device_array<float> random_floats(index_t count);

/// Whether two arrays agree to within float rounding.
bool agree(devspan::device_span<const float> a, devspan::device_span<const float> b);

}  // namespace bench
