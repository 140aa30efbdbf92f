// `transform_rows`, for norms, softmax and whatever else reduces a row and then rewrites it. Device
// views need nvcc; host views run on the CPU, with any C++17 compiler.
#pragma once

#include "devspan/algorithms/transform_rows.hpp"
#include "devspan/devspan.hpp"
