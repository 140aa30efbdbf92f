// A decoder's pitched RGB frame is cropped, converted to planar float and exported as DLPack.
#include <cstdio>
#include <vector>

#include <devspan/algorithms.hpp>
#include <devspan/dlpack.hpp>

namespace {

using frame = devspan::device_array<const std::uint8_t, 3>;
constexpr int height = 1080;
constexpr int width = 1920;

int shade(int row, int column, int channel) { return (row + 3 * column + 50 * channel) % 256; }

/// Stands in for a decoder, which lends a surface and wants it back.
frame decode(cudaStream_t stream, bool& returned) {
  std::vector<std::uint8_t> pixels;
  pixels.reserve(std::size_t{height} * width * 3);
  for (int i = 0; i < height * width * 3; ++i) {
    pixels.push_back(static_cast<std::uint8_t>(shade(i / 3 / width, i / 3 % width, i % 3)));
  }
  void* surface = nullptr;
  std::size_t pitch = 0;
  devspan::check(cudaMallocPitch(&surface, &pitch, std::size_t{width} * 3, height));
  const auto view =
      devspan::make_pitched_view<std::uint8_t, 3>(surface, {height, width, 3}, pitch, stream);
  devspan::copy(devspan::make_host_view<std::uint8_t, 3>(pixels.data(), {height, width, 3}), view);
  return {view, [surface, &returned] { returned = cudaFree(surface) == cudaSuccess; }};
}

auto to_model_input(const frame& image) {
  const auto crop = image.slice(0, 101, 613).slice(1, 333, 845);
  const auto planes = devspan::device_array<float, 3>::allocate({3, 512, 512}, image.stream());
  devspan::convert(crop.permute({2, 0, 1}), planes);  // converts and transposes in one pass
  return devspan::to_dlpack_legacy(planes);           // the tensor keeps the planes alive
}

}  // namespace

int main() {
  cudaStream_t stream = nullptr;
  devspan::check(cudaStreamCreate(&stream));
  bool returned = false;
  auto tensor = to_model_input(decode(stream, returned));

  // The consumer's side.
  std::vector<float> values(std::size_t{3} * 512 * 512);
  const auto planes = devspan::make_host_view<float, 3>(values.data(), {3, 512, 512});
  devspan::copy(devspan::adopt_dlpack<float, 3>(std::move(tensor), stream), planes);
  devspan::check(cudaStreamDestroy(stream));

  bool is_right = returned;
  for (int i = 0; i < planes.size(); ++i) {
    const int expected = shade(101 + i / 512 % 512, 333 + i % 512, i / (512 * 512));
    is_right = is_right && planes.data()[i] == static_cast<float>(expected);
  }
  std::puts(is_right ? "ok" : "wrong result");
  return is_right ? 0 : 1;
}
