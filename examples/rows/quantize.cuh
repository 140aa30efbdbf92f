// Per-token int8 quantisation, as a functor for `transform_rows(x, codes, scales, quantize{})`.
#pragma once

#include <devspan/rows.hpp>

namespace example {

struct quantize {
  template <class Row>
  __device__ float operator()(Row& row) const {
    const float top = row.max([](auto x) { return fabsf(devspan::widen(x)); });
    const float codes_per_unit = top > 0 ? 127 / top : 0;
    row.write([=](auto x) { return devspan::widen(x) * codes_per_unit; });  // rounds into int8
    return top / 127;
  }
};

}  // namespace example
