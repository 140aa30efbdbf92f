// A bad view operation stops a kernel, even under NDEBUG. That ruins CUDA for the process.
#include "devspan/devspan.hpp"

namespace {
__global__ void overrun(devspan::device_span<int> span) { span.subspan(3, 2)[0] = 1; }
}  // namespace

int main() {
  const auto array = devspan::device_array<int>::allocate({4});
  overrun<<<1, 1>>>(array.span());
  return cudaDeviceSynchronize() == cudaErrorAssert ? 0 : 1;
}
