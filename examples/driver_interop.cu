// Memory crosses between the driver API and the runtime, in both directions.
//
// devspan itself never needs libcuda. This file does, for its own calls to cuCtxCreate, cuMemAlloc
// and cuMemsetD32Async: link CUDA::cuda_driver, or pass -lcuda. The runtime kernel and the casts
// need nothing of the kind.
#include <cstdio>
#include <vector>

#include <devspan/devspan.hpp>

using devspan::check;

namespace {

__global__ void add_index(devspan::device_span<int> values) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < values.size()) values[i] += i;
}

bool from_driver_to_runtime() {
  check(cuInit(0));
  CUcontext context = nullptr;
#if CUDA_VERSION >= 13000
  check(cuCtxCreate(&context, nullptr, 0, 0));
#else
  check(cuCtxCreate(&context, 0, 0));
#endif
  CUdeviceptr memory = 0;
  check(cuMemAlloc(&memory, 1000 * sizeof(int)));
  check(cuMemsetD32(memory, 7, 1000));
  check(cuCtxPopCurrent(nullptr));

  // No context is current here. The span finds the memory's, and the launch enters and leaves it.
  const auto span = devspan::make_span<int>(memory, 1000);
  devspan::launch(add_index, {4, 256}, span);

  std::vector<int> result(1000);
  {
    const devspan::context_guard guard(span.context());
    check(cuMemcpyDtoH(result.data(), memory, 1000 * sizeof(int)));
    check(cuMemFree(memory));
  }
  check(cuCtxDestroy(context));
  return span.context() == context && result.front() == 7 && result.back() == 1006;
}

bool from_runtime_to_driver() {
  int* memory = nullptr;
  check(cudaMalloc(&memory, 16 * sizeof(int)));
  check(cuMemsetD32Async(devspan::to_driver_ptr(memory), 42, 16, nullptr));
  std::vector<int> result(16);
  check(cudaMemcpy(result.data(), memory, 16 * sizeof(int), cudaMemcpyDeviceToHost));
  check(cudaFree(memory));
  return result == std::vector<int>(16, 42);
}

}  // namespace

int main() {
  const bool is_right = from_driver_to_runtime() && from_runtime_to_driver();
  std::puts(is_right ? "ok" : "wrong result");
  return is_right ? 0 : 1;
}
