// A reduction in a static object's destructor works while CUDA lives, and throws afterwards.
#include <cstdio>
#include <cstdlib>

#include "devspan/algorithms.hpp"
#include "devspan/reductions.hpp"

namespace {

constexpr int count = 1 << 20;

struct checked_at_exit {
  ~checked_at_exit() {  // NOLINT(bugprone-exception-escape): anything else should end the test
    try {
      if (devspan::sum(ones) != count) std::_Exit(1);
      std::puts("summed");
    } catch (const devspan::cuda_error& failure) {
      std::puts(failure.what());
      if (!outlives_cuda) std::_Exit(1);
    }
  }
  bool outlives_cuda = true;
  devspan::device_array<float> ones;
} made_before_cuda;

}  // namespace

int main() {
  devspan::check(cudaFree(nullptr));
  static checked_at_exit made_before_any_call{false, {}};
  made_before_cuda.ones = made_before_any_call.ones =
      devspan::device_array<float>::allocate({count});
  devspan::fill(made_before_cuda.ones, 1.0F);
  return devspan::sum(made_before_cuda.ones) == count ? 0 : 1;
}
