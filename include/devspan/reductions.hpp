// Reductions along any axes of any layout: `sum`, `mean`, `dot`, `nrm2`, `min_value`, `max_value`,
// `argmin`, `argmax` and `transform_reduce`. Device views need nvcc; host views run on the CPU,
// with any C++17 compiler.
#pragma once

#include "devspan/algorithms/arg_extremes.hpp"
#include "devspan/algorithms/axpy.hpp"  // which has always come with this header
#include "devspan/algorithms/extremes.hpp"
#include "devspan/algorithms/nrm2.hpp"
#include "devspan/algorithms/sum.hpp"
#include "devspan/algorithms/transform_reduce.hpp"
#include "devspan/devspan.hpp"
