#include "algorithms/without_nvcc.hpp"

#include "devspan/algorithms.hpp"

void test::copy_without_nvcc(const devspan::device_array<float, 2>& from,
                             const devspan::host_view<float, 2>& to) {
  devspan::copy(from, to);
}
