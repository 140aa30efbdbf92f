#include <devspan/algorithms.hpp>
#ifndef WITHOUT_DLPACK
#include <devspan/dlpack.hpp>
#endif

int main() {
  float values[] = {1, 2};
#ifdef WITHOUT_DLPACK
  const auto view = devspan::make_host_view<float, 1>(values, {2});
#else
  std::int64_t shape[] = {2};
  const DLTensor tensor{values, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, shape, nullptr, 0};
  const auto view = devspan::from_dlpack<devspan::host_view<float, 1>>(tensor);
#endif
  devspan::scale(3.0F, view);
  devspan::check(cudaSuccess);  // needs the runtime on the link line
  return values[1] == 6 ? 0 : 1;
}
