// Whether there is a GPU, and what a test does without one.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdlib>
#include <string_view>

namespace test {

inline bool has_gpu() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}

inline bool gpu_is_required() {
  const char* value = std::getenv("DEVSPAN_REQUIRE_GPU");
  return value != nullptr && std::string_view(value) == "1";
}

/// The value of an environment variable that scales a test.
inline int setting(const char* name, int fallback) {
  const char* value = std::getenv(name);
  return value != nullptr ? static_cast<int>(std::strtol(value, nullptr, 10)) : fallback;
}

}  // namespace test

#define REQUIRE_GPU()                                                       \
  do {                                                                      \
    if (test::has_gpu()) break;                                             \
    if (test::gpu_is_required()) FAIL("no GPU, and DEVSPAN_REQUIRE_GPU=1"); \
    SKIP("no GPU");                                                         \
  } while (false)
