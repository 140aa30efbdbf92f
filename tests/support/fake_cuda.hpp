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

  CUcontext primary_context(int device = 0);
  CUcontext create_context(int device = 0);
  [[nodiscard]] CUcontext current_context() const;
  /// In the current context. The name stands for the stream in the log.
  CUstream create_stream(const std::string& name = "stream");

  /// Streams given the same number are in one capture.
  void begin_capture(CUstream stream, int capture = 1);
  void end_captures();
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
