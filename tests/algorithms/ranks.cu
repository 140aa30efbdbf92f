// Run-time ranks and types on the GPU, and the views' operations inside a kernel.
#include "algorithms/ranks.hpp"
#include "algorithms/without_nvcc.hpp"
#include "support/device_side.cuh"

using namespace devspan;
using test::device_side;
using test::floats;

TEST_CASE_METHOD(device_side, "gpu: every algorithm gives the same result at any_rank") {
  test::check_any_rank_matches_fixed(*this, 40);
}
TEST_CASE_METHOD(device_side,
                 "gpu: run-time ranks that differ are refused, and nothing is written") {
  test::check_rank_refusals(*this);
}
TEST_CASE_METHOD(device_side, "gpu: any_views of any element size and alignment are copied") {
  test::check_untyped_copies(*this, 80);
}
TEST_CASE_METHOD(device_side, "gpu: a copy of any_views makes the checks that types would") {
  test::check_untyped_copy_refusals(*this);
}
TEST_CASE_METHOD(device_side, "gpu: any non-zero byte of a bool is true") {
  test::check_odd_bools(*this);
}

TEST_CASE_METHOD(device_side, "gpu: contiguous_copy packs any layout") {
  const auto x = view(floats{1, 2, 3, 4, 5, 6}).reshape({2, 3}).transpose().flip(0);
  const floats expected{3, 6, 2, 5, 1, 4};
  const device_array<float, 2> typed = contiguous_copy(x);
  const auto free_rank = contiguous_copy(strided_view<const float, any_rank>(x));
  const any_array untyped = contiguous_copy(any_view(x));
  CHECK(read(typed.span()) == expected);
  CHECK(read(free_rank.span()) == expected);
  CHECK(read(untyped.view().as<device_span<float>>()) == expected);
  CHECK(untyped.shape() == dims{3, 2});
}

TEST_CASE_METHOD(device_side, "gpu: one program's files each keep their own meaning of copy") {
  const auto square = view(floats{1, 2, 3, 4, 5, 6, 7, 8, 9}).reshape({3, 3});
  const device_array<float, 2> whole(square, 0);
  const auto corners = whole.slice(0, 0, 3, 2).slice(1, 0, 3, 2);
  floats values(4);
  const auto host = make_host_view<float, 2>(values.data(), {2, 2});
  CHECK_REFUSED(test::copy_without_nvcc(corners, host), not_contiguous, {"nvcc"});
  copy(corners, host);
  CHECK(values == floats{1, 3, 7, 9});
  test::copy_without_nvcc(whole.slice(0, 1, 3).slice(1, 1, 3), host);
  CHECK(values == floats{5, 6, 8, 9});
}

namespace {

__global__ void transpose_through_shared(strided_view<const __half, 3> x, device_span<float> y) {
  __shared__ float memory[6];
  const auto tile = make_local_view<float, 2>(memory, {2, 3});
  const auto [rows, columns] = tile.shape();
  const index_t mine = threadIdx.x;
  tile(mine / columns, mine % columns) = widen(x.fold<2>().flip(-1).flip(1).reshape({-1})[mine]);
  __syncthreads();
  y[mine] = round_to<float>(tile.permute({-1, 0})(mine / rows, mine % rows) + 10 * tile.back());
}

}  // namespace

TEST_CASE_METHOD(device_side, "gpu: a kernel makes local views, folds and widens") {
  std::vector<__half> halves;
  for (const int value : {1, 2, 3, 4, 5, 6}) halves.push_back(round_to<__half>(value));
  const auto y = view(floats(6));
  transpose_through_shared<<<1, 6>>>(view(halves).reshape({1, 2, 3}), y);
  check(cudaGetLastError());
  CHECK(read(y) == floats{61, 64, 62, 65, 63, 66});
}
