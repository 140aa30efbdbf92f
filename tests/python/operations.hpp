// The test modules' work on the GPU, compiled once for both binders.
#pragma once

#include "devspan/devspan.hpp"

namespace test {

/// For float32 or complex64, of rank 4 at most.
void axpy(double alpha, const devspan::any_view& x, const devspan::any_view& y);
void clear(const devspan::any_view& y);
/// Keeps the stream busy for a tenth of a second or more.
void delay(devspan::stream_ref stream);

}  // namespace test
