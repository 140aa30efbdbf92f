// The unchecked half of debug.cu's program.
#include "launch/in_both_modes.cuh"

int test::unchecked_element_at(int* data, int index) {
  return element_at(devspan::make_host_view<int, 1>(data, {index}), index);
}

int test::unchecked_store_at(int* on_gpu, int index) {
  devspan::launch(store_at<int>, {1, 1}, devspan::make_span<int>(on_gpu, index), index, 9);
  int stored = 0;
  devspan::check(cudaMemcpy(&stored, on_gpu + index, sizeof stored, cudaMemcpyDeviceToHost));
  return stored;
}
