// RMSNorm over the last axis: plain, with a residual, and backward. Each works on any element type.
#pragma once

#include <tuple>

#include <devspan/rows.hpp>

namespace example {

using devspan::widen;

struct normalize {
  float eps;

  template <class Row>
  __device__ float operator()(Row& row) const {
    const float squares = row.sum([](auto x, auto /*w*/) { return widen(x) * widen(x); });
    const float rstd = rsqrtf(squares / static_cast<float>(row.size()) + eps);
    row.write([=](auto x, auto w) { return widen(x) * rstd * widen(w); });
    return rstd;
  }
};

/// `y = x * rstd * w`, where each row's `rstd` is `1 / sqrt(mean(x^2) + eps)`.
template <class X, class W, class Y, class Rstd>
void rms_norm(const X& x, const W& w, const Y& y, const Rstd& rstd, float eps) {
  devspan::transform_rows(std::tuple{x, w.broadcast_to(x.shape())}, y, rstd, normalize{eps});
}

struct add_and_normalize {
  float eps;

  template <class Row>
  __device__ void operator()(Row& row) const {
    const auto sum = [](auto x, auto residual) { return widen(x) + widen(residual); };
    const float squares =
        row.sum([=](auto x, auto r, auto /*w*/) { return sum(x, r) * sum(x, r); });
    const float rstd = rsqrtf(squares / static_cast<float>(row.size()) + eps);
    row.write(
        [=](auto x, auto r, auto w) { return float2{sum(x, r) * rstd * widen(w), sum(x, r)}; });
  }
};

/// In place: `residual += x`, and `x` becomes the norm of that.
template <class X, class W>
void add_rms_norm(const X& x, const X& residual, const W& w, float eps) {
  devspan::transform_rows(std::tuple{x, residual, w.broadcast_to(x.shape())},
                          std::tuple{x, residual}, add_and_normalize{eps});
}

struct normalize_backward {
  template <class Row>
  __device__ void operator()(Row& row) const {
    const float along_x = row.sum([](auto dy, auto x, float rstd, auto w) {
      return widen(dy) * widen(w) * widen(x) * rstd;
    }) / static_cast<float>(row.size());
    row.write([=](auto dy, auto x, float rstd, auto w) {
      const float normed = widen(x) * rstd;
      return float2{(widen(dy) * widen(w) - normed * along_x) * rstd, widen(dy) * normed};
    });
  }
};

/// The gradients of `rms_norm`, for matrices, in one pass. The weight's is a sum over the rows.
template <class X, class W, class Rstd, class Dx, class Dw>
void rms_norm_backward(const X& dy, const X& x, const W& w, const Rstd& rstd, const Dx& dx,
                       const Dw& dw) {
  const auto rstds = rstd.reshape({x.extent(0), 1}).broadcast_to(x.shape());
  devspan::transform_rows(std::tuple{dy, x, rstds, w.broadcast_to(x.shape())},
                          std::tuple{dx, devspan::sum_over_rows(dw)}, normalize_backward{});
}

}  // namespace example
