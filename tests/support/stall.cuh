// Keeps a stream busy until the test says otherwise, so that no test needs a clock.
#pragma once

#include "devspan/driver/cuda_error.hpp"

namespace test {

/// Gives up after some seconds, which is how a test learns that the host waited for it.
static __global__ void spin_until(const volatile int* is_open) {
  for (const long long start = clock64(); *is_open == 0 && clock64() - start < 40'000'000'000;) {
  }
}

/// Loading a kernel waits for the whole context, so run each once before making one of these.
class stall {
 public:
  explicit stall(cudaStream_t stream) : stream_(stream) {
    devspan::check(cudaMallocHost(&is_open_, sizeof(int)));
    *is_open_ = 0;
    spin_until<<<1, 1, 0, stream>>>(is_open_);
  }
  ~stall() {
    end();
    cudaFreeHost(is_open_);
  }
  stall(const stall&) = delete;
  stall& operator=(const stall&) = delete;

  [[nodiscard]] bool is_running() const { return cudaStreamQuery(stream_) == cudaErrorNotReady; }

  void end() const {
    *static_cast<volatile int*>(is_open_) = 1;
    cudaStreamSynchronize(stream_);
  }

 private:
  cudaStream_t stream_;
  int* is_open_ = nullptr;
};

}  // namespace test
