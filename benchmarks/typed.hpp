// What the Python benchmarks' modules share.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "devspan/nanobind.hpp"

namespace bench {

template <class T>
using tensor = devspan::strided_view<T, devspan::any_rank>;

template <class T>
tensor<T> typed(const devspan::any_view& view) {
  return view.as<tensor<T>>();
}

}  // namespace bench
