// Softmax over the last axis, as a functor for `transform_rows(x, y, softmax{})`.
#pragma once

#include <devspan/rows.hpp>

namespace example {

struct softmax {
  template <class Row>
  __device__ void operator()(Row& row) const {
    const float top = row.max([](auto x) { return x; });
    const auto weight = [=](auto x) { return __expf(devspan::widen(x) - top); };
    const float share = 1 / row.sum(weight);
    row.write([=](auto x) { return weight(x) * share; });
  }
};

}  // namespace example
