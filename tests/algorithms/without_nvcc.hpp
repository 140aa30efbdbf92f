// A call of `copy` that the host compiler builds, for a program whose other files nvcc builds.
#pragma once

#include "devspan/devspan.hpp"

namespace test {

void copy_without_nvcc(const devspan::device_array<float, 2>& from,
                       const devspan::host_view<float, 2>& to);

}  // namespace test
