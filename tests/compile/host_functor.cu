// A function that the GPU cannot call is an error, not a kernel that does nothing.
#include "devspan/algorithms.hpp"

struct host_only {
  float operator()(float x) const { return x; }
};

void misuse(devspan::device_span<float> y) { devspan::transform(y, y, host_only{}); }
