// `y = x * x * w` and its gradient, with a bug of the caller's choice, for `devspan.opcheck`.
#pragma once

#include <string>

#include "op_functions.hpp"

namespace ops {

inline void flawed(in<float, 2> x, in<float, 1> w, const std::string& bug, out<float, 2> y) {
  for (auto [i, j] : devspan::indices(y)) {
    const bool is_chosen = i == 1 && j == 2;
    const float before = y(i, j);
    const float value = bug == "takes x for dense" ? x.data()[i * x.extent(1) + j] : x(i, j);
    y(i, j) = value * value * w(j);
    if (bug == "skips one" && is_chosen) y(i, j) = before;
    if (bug == "adds to y") y(i, j) += before;
    if (bug == "reads past w") y(i, j) += w.data()[w.size() * w.stride(0)];
    if (bug == "mixes rows" && i > 0) y(i, j) += w(j);
  }
  if (bug == "writes past y") y.data()[y.size()] = 0;
  if (bug == "writes before y") y.data()[-2] = 1;
  if (bug == "changes x") const_cast<float&>(x(0, 3)) = 5;
}

inline void flawed_grad(in<float, 2> x, in<float, 1> w, const std::string& bug, in<float, 2> grad_y,
                        out<float, 2> grad_x, out<float, 1> grad_w) {
  for (auto [i, j] : devspan::indices(x)) {
    const float dy =
        bug == "takes grad_y for dense" ? grad_y.data()[i * x.extent(1) + j] : grad_y(i, j);
    const bool is_off = bug == "is 3% off in the last column" && j == x.extent(1) - 1;
    grad_x(i, j) = (is_off ? 2.06F : 2.0F) * x(i, j) * w(j) * dy;
    if (bug == "keeps the last row only") grad_w(j) = 0;
    grad_w(j) += x(i, j) * x(i, j) * dy;
  }
}

}  // namespace ops
