// Elementwise algorithms on any layout: `fill`, `copy`, `contiguous_copy`, `convert`, `scale`,
// `axpy`, `axpby` and `transform`. Device views need nvcc; host views run on the CPU, with any
// C++17 compiler.
#pragma once

#include "devspan/algorithms/axpy.hpp"
#include "devspan/algorithms/convert.hpp"
#include "devspan/algorithms/copy.hpp"
#include "devspan/algorithms/fill.hpp"
#include "devspan/algorithms/transform.hpp"
#include "devspan/devspan.hpp"
