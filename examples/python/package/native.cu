// One function for three element types: take any_array, and visit.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <devspan/algorithms.hpp>
#include <devspan/nanobind.hpp>

namespace {

/// x * sigmoid(x), computed in float.
struct silu_of {
  template <class T>
  __device__ T operator()(T value) const {
    const auto x = static_cast<float>(value);
    return static_cast<T>(x / (1 + expf(-x)));
  }
};

devspan::any_array silu(const devspan::any_array& x) {
  return devspan::visit<__half, __nv_bfloat16, float>(x.view(), [&](auto tag) {
    using T = typename decltype(tag)::type;
    // Folding to the highest rank only adds axes, so one instantiation serves any shape and
    // strides.
    constexpr int rank = devspan::max_rank;
    devspan::any_array y = devspan::python::empty_like(x);
    devspan::transform(x.view().fold<rank>().as<devspan::strided_view<const T, rank>>(),
                       y.view().fold<rank>().as<devspan::strided_view<T, rank>>(), silu_of{});
    return y;
  });
}

}  // namespace

NB_MODULE(_native, m) { m.def("silu", &silu, "x * sigmoid(x), as a new array of x's own kind"); }
