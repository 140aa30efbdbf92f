// A reduction in a static object's destructor, made before anything else was, works or throws.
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
    }
  }
  devspan::device_array<float> ones;
} last;

}  // namespace

int main() {
  last.ones = devspan::device_array<float>::allocate({count});
  devspan::fill(last.ones, 1.0F);
  return devspan::sum(last.ones) == count ? 0 : 1;
}
