// Layer norm over the last axis, and its backward. Each works on any element type.
#pragma once

#include <tuple>

#include <devspan/rows.hpp>

namespace example {

using devspan::widen;

struct standardize {
  float eps;

  /// Returns the row's mean and `rstd`.
  template <class Row>
  __device__ float2 operator()(Row& row) const {
    const float share = 1 / static_cast<float>(row.size());
    const float mean = share * row.sum([](auto x, auto /*w*/, auto /*b*/) { return x; });
    const float variance = share * row.sum([=](auto x, auto /*w*/, auto /*b*/) {
      return (widen(x) - mean) * (widen(x) - mean);
    });
    const float rstd = rsqrtf(variance + eps);
    row.write(
        [=](auto x, auto w, auto b) { return (widen(x) - mean) * rstd * widen(w) + widen(b); });
    return {mean, rstd};
  }
};

/// `y = (x - mean) * rstd * w + b`, where each row's `rstd` is `1 / sqrt(variance + eps)`.
template <class X, class W, class Y, class PerRow>
void layer_norm(const X& x, const W& w, const W& b, const Y& y, const PerRow& mean,
                const PerRow& rstd, float eps) {
  devspan::transform_rows(std::tuple{x, w.broadcast_to(x.shape()), b.broadcast_to(x.shape())}, y,
                          std::tuple{mean, rstd}, standardize{eps});
}

struct standardize_backward {
  template <class Row>
  __device__ void operator()(Row& row) const {
    // One pass finds the gradient's components along the ones and along the normalised row.
    const auto add = [](float2 a, float2 b) { return float2{a.x + b.x, a.y + b.y}; };
    const float2 sums =
        row.reduce(float2{}, add, [](auto dy, auto x, float mean, float rstd, auto w) {
          const float weighted = widen(dy) * widen(w);
          return float2{weighted, weighted * (widen(x) - mean) * rstd};
        });
    const float share = 1 / static_cast<float>(row.size());
    const float along_ones = share * sums.x;
    const float along_x = share * sums.y;
    row.write([=](auto dy, auto x, float mean, float rstd, auto w) {
      const float normed = (widen(x) - mean) * rstd;
      const float dx = (widen(dy) * widen(w) - along_ones - normed * along_x) * rstd;
      return float3{dx, widen(dy) * normed, widen(dy)};
    });
  }
};

/// The gradients of `layer_norm`, for matrices, in one pass.
template <class X, class W, class PerRow, class Dx, class Dw>
void layer_norm_backward(const X& dy, const X& x, const W& w, const PerRow& mean,
                         const PerRow& rstd, const Dx& dx, const Dw& dw, const Dw& db) {
  using devspan::sum_over_rows;
  const auto spread = [&](const PerRow& each) {
    return each.reshape({x.extent(0), 1}).broadcast_to(x.shape());
  };
  devspan::transform_rows(std::tuple{dy, x, spread(mean), spread(rstd), w.broadcast_to(x.shape())},
                          std::tuple{dx, sum_over_rows(dw), sum_over_rows(db)},
                          standardize_backward{});
}

}  // namespace example
