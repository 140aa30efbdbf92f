// A decoder's pitched NV12 frame becomes normalised planar float16, and is exported as DLPack.
#include <cstdio>
#include <vector>

#include <devspan/dlpack.hpp>

#include "nv12.cuh"

namespace {

using frame = devspan::device_array<const std::uint8_t, 2>;
constexpr int height = 1080;
constexpr int width = 1920;
constexpr int frame_rows = height * 3 / 2;

std::uint8_t shade(int row, int column) { return static_cast<std::uint8_t>(row + 3 * column); }

/// Stands in for a decoder, which lends a surface and wants it back.
frame decode(cudaStream_t stream, bool& returned) {
  std::vector<std::uint8_t> bytes;
  bytes.reserve(std::size_t{frame_rows} * width);
  for (int i = 0; i < frame_rows * width; ++i) bytes.push_back(shade(i / width, i % width));
  void* surface = nullptr;
  std::size_t pitch = 0;
  devspan::check(cudaMallocPitch(&surface, &pitch, width, frame_rows));
  const auto view =
      devspan::make_pitched_view<std::uint8_t, 2>(surface, {frame_rows, width}, pitch, stream);
  devspan::copy(devspan::make_host_view<std::uint8_t, 2>(bytes.data(), {frame_rows, width}), view);
  return {view, [surface, &returned] { returned = cudaFree(surface) == cudaSuccess; }};
}

auto to_model_input(const frame& image) {
  const auto planes =
      devspan::device_array<__half, 3>::allocate({3, height, width}, image.stream());
  example::nv12_to_planes(image, planes);
  return devspan::to_dlpack_legacy(planes);  // the tensor keeps the planes alive
}

bool is_near(__half a, __half b) { return fabsf(devspan::widen(a) - devspan::widen(b)) < 0.004F; }

}  // namespace

int main() {
  cudaStream_t stream = nullptr;
  devspan::check(cudaStreamCreate(&stream));
  bool returned = false;
  auto tensor = to_model_input(decode(stream, returned));

  // The consumer's side.
  std::vector<__half> values(std::size_t{3} * height * width);
  const auto planes = devspan::make_host_view<__half, 3>(values.data(), {3, height, width});
  devspan::copy(devspan::adopt_dlpack<__half, 3>(std::move(tensor), stream), planes);
  devspan::check(cudaStreamDestroy(stream));

  bool is_right = returned;
  for (int i = 0; i < height * width; ++i) {
    const int row = i / width;
    const int column = i % width;
    const auto [red, green, blue] =
        example::to_normalised_rgb{}(shade(row, column), shade(height + row / 2, column & ~1),
                                     shade(height + row / 2, column | 1));
    is_right = is_right && is_near(planes(0, row, column), red) &&
               is_near(planes(1, row, column), green) && is_near(planes(2, row, column), blue);
  }
  std::puts(is_right ? "ok" : "wrong result");
  return is_right ? 0 : 1;
}
