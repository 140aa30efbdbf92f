// Softmax over the last axis, as a functor for `transform_rows(x, y, softmax{})`.
#pragma once

#include <devspan/rows.hpp>

namespace example {

/// `__expf`, less the three instructions that it spends on results below 2^-126.
__device__ inline float quick_exp(float x) {
  float result = x * 1.44269504F;
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(result));
  return result;
}

struct softmax {
  template <class Row>
  __device__ void operator()(Row& row) const {
    const float top = row.max([](auto x) { return x; });
    const auto weight = [=](auto x) { return quick_exp(devspan::widen(x) - top); };
    const float share = 1 / row.sum(weight);
    row.write([=](auto x) { return weight(x) * share; });
  }
};

}  // namespace example
