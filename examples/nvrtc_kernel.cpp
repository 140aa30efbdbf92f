// A kernel compiled at run time takes views by value, and is launched with cuLaunchKernel.
// This file needs no nvcc. It links NVRTC, and libcuda for its own driver calls.
#include <cstdio>
#include <string>
#include <vector>

#include <devspan/algorithms.hpp>

#include "runtime_compiler.hpp"

using devspan::check;

int main() {
  std::vector<float> values{1, 2, 3, 4, 5, 6};
  const auto matrix = devspan::device_array<float, 2>::allocate({2, 3});
  const auto sums = devspan::device_array<float>::allocate({3});
  devspan::copy(devspan::make_host_view<float, 1>(values.data(), {6}), matrix.span());

  int major = 0;
  int minor = 0;
  check(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, sums.device()));
  check(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, sums.device()));
  const std::string cubin = compile(R"(
    #include <devspan/devspan.hpp>

    extern "C" __global__ void sum_rows(devspan::strided_view<const float, 2> matrix,
                                        devspan::device_span<float> sums) {
      const auto row = matrix.select(0, threadIdx.x);
      float sum = 0;
      for (devspan::index_t i = 0; i < row.size(); ++i) sum += row[i];
      sums[threadIdx.x] = sum;
    })",
                                    10 * major + minor);

  // Nothing checks the arguments of cuLaunchKernel, so spell out the kernel's own types.
  devspan::strided_view<const float, 2> input = matrix.view().transpose();
  devspan::device_span<float> output = sums.span();
  void* arguments[] = {&input, &output};

  devspan::launch_scope scope{output, input};
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  check(cuModuleLoadData(&module, cubin.data()));
  check(cuModuleGetFunction(&kernel, module, "sum_rows"));
  check(cuLaunchKernel(kernel, 1, 1, 1, 3, 1, 1, 0, scope.stream(), arguments, nullptr));
  scope.finish();

  values.resize(3);
  devspan::copy(output, devspan::make_host_view<float, 1>(values.data(), {3}));
  const devspan::context_guard guard(output.context());
  check(cuModuleUnload(module));
  const bool is_right = values == std::vector<float>{5, 7, 9};
  std::puts(is_right ? "ok" : "wrong result");
  return is_right ? 0 : 1;
}
