// The real driver, behind the same members as `fake_cuda`. Without a GPU, making one skips the
// test.
#pragma once

#include <cuda.h>

#include <functional>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include "devspan/driver/cuda_error.hpp"
#include "support/gpu.hpp"

#define TEST_QUOTE(name) #name
/// A driver function, without linking libcuda.
#define DRIVER(name) \
  reinterpret_cast<decltype(&(name))>(devspan::detail::find_driver_symbol(TEST_QUOTE(name)))

namespace test {

/// What it makes lasts until it is destroyed.
class real_cuda {
 public:
  real_cuda() {
    REQUIRE_GPU();
    devspan::check(cudaSetDevice(0));
    primary_ = current_context();
  }

  ~real_cuda() {
    cudaDeviceSynchronize();
    for (auto step = undo_.rbegin(); step != undo_.rend(); ++step) (*step)();
  }

  real_cuda(const real_cuda&) = delete;
  real_cuda& operator=(const real_cuda&) = delete;

  void* device_memory(std::size_t bytes) {
    void* memory = nullptr;
    devspan::check(cudaMalloc(&memory, bytes));
    return owned(memory);
  }
  void* async_memory(std::size_t bytes) {
    void* memory = nullptr;
    devspan::check(cudaMallocAsync(&memory, bytes, nullptr));
    devspan::check(cudaStreamSynchronize(nullptr));
    return owned(memory);
  }
  void* managed_memory(std::size_t bytes) {
    void* memory = nullptr;
    devspan::check(cudaMallocManaged(&memory, bytes));
    return owned(memory);
  }
  void* pinned_memory(std::size_t bytes) {
    void* memory = nullptr;
    devspan::check(cudaMallocHost(&memory, bytes));
    undo_.emplace_back([=] { cudaFreeHost(memory); });
    return memory;
  }
  void free(void* memory) {
    devspan::check(cudaFree(memory));
    for (void*& live : live_) live = live == memory ? nullptr : live;
  }

  /// The driver reserves addresses in steps of this size.
  [[nodiscard]] static std::size_t chunk_bytes() { return std::size_t{32} << 20; }

  void* virtual_memory() { return map_two_chunks(reserve(3 * chunk_bytes())); }

  void* adjacent_reservations() {
    // The driver honours a hint only where nothing is reserved, so find a gap first.
    CUdeviceptr gap = 0;
    devspan::check(DRIVER(cuMemAddressReserve)(&gap, 64 * chunk_bytes(), 0, 0, 0));
    devspan::check(DRIVER(cuMemAddressFree)(gap, 64 * chunk_bytes()));
    const CUdeviceptr first = reserve(chunk_bytes(), gap);
    // Not REQUIRE: inside a class, its pragmas can send nvcc 13.0 into an endless loop.
    if (reserve(chunk_bytes(), first + chunk_bytes()) != first + chunk_bytes()) {
      FAIL("the driver ignored the hint");
    }
    return map_two_chunks(first);
  }

  [[nodiscard]] CUcontext primary_context() const { return primary_; }

  CUcontext create_context() {
    CUcontext context = nullptr;
#if CUDA_VERSION >= 13000
    devspan::check(DRIVER(cuCtxCreate)(&context, nullptr, 0, 0));
#else
    devspan::check(DRIVER(cuCtxCreate)(&context, 0, 0));
#endif
    devspan::check(DRIVER(cuCtxPopCurrent)(nullptr));
    undo_.emplace_back([=] { DRIVER(cuCtxDestroy)(context); });
    return context;
  }

  [[nodiscard]] static CUcontext current_context() {
    CUcontext context = nullptr;
    devspan::check(DRIVER(cuCtxGetCurrent)(&context));
    return context;
  }

  /// It does not synchronise with the legacy stream.
  CUstream create_stream(const std::string& /*name*/ = "") {
    cudaStream_t stream = nullptr;
    devspan::check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    undo_.emplace_back([=] { cudaStreamDestroy(stream); });
    return stream;
  }

  /// Its context has at least so many multiprocessors, or with 0 all of them.
  CUstream create_green_stream([[maybe_unused]] unsigned multiprocessors = 0) {
#if CUDA_VERSION >= 12050
    CUdevResource processors{};
    CUdevResourceDesc description = nullptr;
    CUgreenCtx green = nullptr;
    CUstream stream = nullptr;
    devspan::check(DRIVER(cuDeviceGetDevResource)(0, &processors, CU_DEV_RESOURCE_TYPE_SM));
    if (multiprocessors > 0) {
      const CUdevResource all = processors;
      unsigned groups = 1;
      devspan::check(DRIVER(cuDevSmResourceSplitByCount)(&processors, &groups, &all, nullptr, 0,
                                                         multiprocessors));
    }
    devspan::check(DRIVER(cuDevResourceGenerateDesc)(&description, &processors, 1));
    devspan::check(DRIVER(cuGreenCtxCreate)(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    undo_.emplace_back([=] { DRIVER(cuGreenCtxDestroy)(green); });
    devspan::check(DRIVER(cuGreenCtxStreamCreate)(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    undo_.emplace_back([=] { DRIVER(cuStreamDestroy)(stream); });
    return stream;
#else
    SKIP("this toolkit has no green contexts");
    return nullptr;
#endif
  }

 private:
  CUdeviceptr reserve(std::size_t bytes, CUdeviceptr hint = 0) {
    CUdeviceptr base = 0;
    devspan::check(DRIVER(cuMemAddressReserve)(&base, bytes, 0, hint, 0));
    undo_.emplace_back([=] { DRIVER(cuMemAddressFree)(base, bytes); });
    return base;
  }

  void* map_two_chunks(CUdeviceptr base) {
    const std::size_t chunk = chunk_bytes();
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    for (const CUdeviceptr at : {base, base + chunk}) {
      CUmemGenericAllocationHandle handle = 0;
      devspan::check(DRIVER(cuMemCreate)(&handle, chunk, &properties, 0));
      devspan::check(DRIVER(cuMemMap)(at, chunk, 0, handle, 0));
      devspan::check(DRIVER(cuMemRelease)(handle));
      undo_.emplace_back([=] { DRIVER(cuMemUnmap)(at, chunk); });
      devspan::check(DRIVER(cuMemSetAccess)(at, chunk, &access, 1));
    }
    return reinterpret_cast<void*>(base);
  }

  void* owned(void* memory) {
    undo_.emplace_back([this, at = live_.size()] { cudaFree(live_[at]); });
    return live_.emplace_back(memory);
  }

  CUcontext primary_ = nullptr;
  std::vector<void*> live_;
  std::vector<std::function<void()>> undo_;
};

}  // namespace test
