// A CUDA driver with two devices and no GPU. Its "device memory" is host memory, so copies work.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace test {

/// Stands in for the driver while it lives. The first group of members matches `real_cuda`'s.
class fake_cuda {
 public:
  fake_cuda();
  ~fake_cuda();
  fake_cuda(const fake_cuda&) = delete;
  fake_cuda& operator=(const fake_cuda&) = delete;

  /// Like `cudaMalloc`, in the current context. Device 0's primary one starts as current.
  void* device_memory(std::size_t bytes);
  void* async_memory(std::size_t bytes);
  void* pinned_memory(std::size_t bytes);
  void* managed_memory(std::size_t bytes);
  void free(void* memory);
  /// A reservation of three chunks of `chunk_bytes()`, of which the first two are mapped.
  void* virtual_memory();
  [[nodiscard]] std::size_t chunk_bytes() const;
  /// Two reservations of one chunk each, side by side, and both mapped.
  void* adjacent_reservations();

  CUcontext primary_context(int device = 0);
  CUcontext create_context(int device = 0);
  [[nodiscard]] CUcontext current_context() const;
  /// In the current context. The name stands for the stream in the log.
  CUstream create_stream(const std::string& name = "stream");
  /// Its context is a new one, which the driver names only as CUDA 12's does.
  CUstream create_green_stream();

  /// Any later use of the stream aborts, as it crashes the real driver.
  void destroy_stream(CUstream stream);
  /// `cudaDeviceReset` for device 0. Any later use of its streams or events aborts.
  void reset_device();

  /// What is queued on the stream from now on stays pending, until `finish_work` or a wait.
  void make_busy(CUstream stream);
  void finish_work();

  /// What the machine has and lacks.
  struct features {
    bool has_pools = true;
    bool has_pageable_access = false;
    bool has_context_events = true;
    std::size_t memory_bytes = std::size_t{1} << 32;
  };
  void set(const features& machine);

  /// Streams given the same number are in one capture.
  void begin_capture(CUstream stream, int capture = 1);
  /// The same for a stream that synchronises with the legacy one.
  void begin_blocking_capture(CUstream stream);
  /// Returns whether they are all intact.
  bool end_captures();
  void destroy_graphs();

  /// What was queued since the last call, such as "record a", "b waits for a" or "sync a".
  /// A default stream is "legacy@1" or "per-thread@1", after the number of its context.
  std::vector<std::string> take_log();

  /// Makes the nth call from now fail, counting from 0.
  void fail_call(int n);
  /// Whether that call came. No later one fails.
  bool stop_failing();

  [[nodiscard]] int live_events() const;
  [[nodiscard]] std::size_t allocated_bytes() const;
  [[nodiscard]] std::size_t peak_allocated_bytes() const;
  [[nodiscard]] int call_count() const;
  /// This thread's.
  [[nodiscard]] std::vector<CUcontext> context_stack() const;
};

using log = std::vector<std::string>;

}  // namespace test
