// A kernel on raw pointers needs no change to be started by `launch`, which takes the views' stream
// and refuses a layout that a pointer cannot describe.
#include <cstdio>
#include <vector>

#include <devspan/algorithms.hpp>

namespace {

__global__ void saxpy(int n, float a, const float* x, float* y) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < n) y[i] += a * x[i];
}

}  // namespace

int main() try {
  using namespace devspan;
  const auto x = device_array<float, 2>::allocate({30, 40}, stream_ref::legacy());
  const auto y = device_array<float, 2>::allocate({30, 40}, stream_ref::legacy());
  fill(x, 1);
  fill(y, 2);
  launch(saxpy, over(y), y.size(), 3, x, y);

  bool was_refused = false;
  try {
    launch(saxpy, over(y), y.size(), 3, x.view().transpose(), y);
  } catch (const error& refusal) {
    std::puts(refusal.what());
    was_refused = true;
  }

  std::vector<float> result(1200);
  copy(y.span(), make_host_view<float, 1>(result.data(), {1200}));
  return was_refused && result == std::vector<float>(1200, 5) ? 0 : 1;
} catch (const std::exception& failure) {
  std::puts(failure.what());
  return 1;
}
