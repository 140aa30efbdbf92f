#include "devspan/algorithms.hpp"
#include "python/operations.hpp"

namespace test {
namespace {

__global__ void stall() {
  for (const long long start = clock64(); clock64() - start < 300'000'000;) {
  }
}

template <class T>
devspan::strided_view<T, 4> typed(const devspan::any_view& view) {
  return view.fold<4>().as<devspan::strided_view<T, 4>>();
}

}  // namespace

void axpy(double alpha, const devspan::any_view& x, const devspan::any_view& y) {
  devspan::visit<float, float2>(y, [&](auto tag) {
    using T = typename decltype(tag)::type;
    devspan::axpy(alpha, typed<const T>(x), typed<T>(y));
  });
}

void clear(const devspan::any_view& y) { devspan::fill(typed<float>(y), 0.0F); }

void delay(devspan::stream_ref stream) { stall<<<1, 1, 0, stream>>>(); }

}  // namespace test
