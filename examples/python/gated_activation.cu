// A gated activation, for any leading axes, any strides and three element types.
//
//   y = gated_activation.silu_and_mul(x)      # (..., 2d) -> (..., d), of x's own kind
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <stdexcept>
#include <tuple>

#include <devspan/algorithms.hpp>
#include <devspan/nanobind.hpp>

namespace {

struct gate {
  template <class T>
  __device__ T operator()(T opening, T value) const {
    const float x = devspan::widen(opening);
    return devspan::round_to<T>(x / (1 + expf(-x)) * devspan::widen(value));
  }
};

template <class T>
auto silu_and_mul(const devspan::device_array<const T, devspan::any_rank>& x) {
  devspan::any_dims shape = x.shape();
  if (shape.back() % 2 != 0) throw std::invalid_argument("x: the last extent must be even");
  const devspan::index_t d = shape.back() /= 2;
  auto y = devspan::python::empty<T>(x, shape);
  devspan::transform(std::tuple{x.slice(-1, 0, d), x.slice(-1, d, 2 * d)}, y, gate{});
  return y;
}

}  // namespace

NB_MODULE(gated_activation, m) {
  devspan::python::def(m, "silu_and_mul", silu_and_mul<__nv_bfloat16>, "x");
  devspan::python::def(m, "silu_and_mul", silu_and_mul<__half>, "x");
  devspan::python::def(m, "silu_and_mul", silu_and_mul<float>, "x");
}
