// An activation and its gradient, for arrays of any shape and strides.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <tuple>

#include <devspan/algorithms.hpp>
#include <devspan/nanobind.hpp>

namespace {

DEVSPAN_HOST_DEVICE float sigmoid(float x) { return 1 / (1 + expf(-x)); }

struct silu_of {
  template <class T>
  DEVSPAN_HOST_DEVICE T operator()(T value) const {
    const float x = devspan::widen(value);
    return devspan::round_to<T>(x * sigmoid(x));
  }
};

struct gradient_of {
  template <class T>
  DEVSPAN_HOST_DEVICE T operator()(T value, T grad) const {
    const float x = devspan::widen(value);
    const float s = sigmoid(x);
    return devspan::round_to<T>(devspan::widen(grad) * s * (1 + x * (1 - s)));
  }
};

template <template <class, int> class View, class T>
void add_overloads(nanobind::module_& m) {
  using in = View<const T, devspan::any_rank>;
  using out = View<T, devspan::any_rank>;
  const auto silu = [](const in& x, const out& y) { devspan::transform(x, y, silu_of{}); };
  const auto silu_grad = [](const in& x, const in& grad_y, const out& grad_x) {
    devspan::transform(std::tuple{x, grad_y}, grad_x, gradient_of{});
  };
  devspan::python::def(m, "silu", silu, "x", "y");
  devspan::python::def(m, "silu_grad", silu_grad, "x", "grad_y", "grad_x");
}

}  // namespace

NB_MODULE(_native, m) {
  add_overloads<devspan::strided_view, float>(m);
  add_overloads<devspan::strided_view, __nv_bfloat16>(m);
  add_overloads<devspan::strided_view, __half>(m);
  add_overloads<devspan::host_view, float>(m);  // so that the op can be tested with no GPU
}
