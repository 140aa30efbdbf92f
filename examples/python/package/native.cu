// An activation and its gradient, for arrays of any shape and strides.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <tuple>

#include <devspan/algorithms.hpp>
#include <devspan/nanobind.hpp>

namespace {

using devspan::any_rank;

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

// These two write to a view that the caller gives, which is the form that JAX needs.

template <template <class, int> class View, class T>
void silu_into(const View<const T, any_rank>& x, const View<T, any_rank>& y) {
  devspan::transform(x, y, silu_of{});
}

template <template <class, int> class View, class T>
void gradient_into(const View<const T, any_rank>& x, const View<const T, any_rank>& grad_y,
                   const View<T, any_rank>& grad_x) {
  devspan::transform(std::tuple{x, grad_y}, grad_x, gradient_of{});
}

template <template <class, int> class View, class T>
void add_overloads(nanobind::module_& m) {
  devspan::python::def(m, "silu_into", silu_into<View, T>, "x", "y");
  devspan::python::def(m, "gradient_into", gradient_into<View, T>, "x", "grad_y", "grad_x");
}

/// Returns a new GPU array, of the kind that `x` is.
devspan::any_array silu(const devspan::any_array& x) {
  return devspan::visit<__half, __nv_bfloat16, float>(x.view(), [&](auto tag) {
    using T = typename decltype(tag)::type;
    devspan::any_array y = devspan::python::empty_like(x);
    silu_into<devspan::strided_view, T>(x.view().as<devspan::strided_view<const T, any_rank>>(),
                                        y.view().as<devspan::strided_view<T, any_rank>>());
    return y;
  });
}

}  // namespace

NB_MODULE(_native, m) {
  devspan::python::def(m, "silu", silu, "x");
  add_overloads<devspan::strided_view, float>(m);
  add_overloads<devspan::strided_view, __nv_bfloat16>(m);
  add_overloads<devspan::strided_view, __half>(m);
  add_overloads<devspan::host_view, float>(m);  // so that the ops can be tested with no GPU
}
