// The mean and variance of each channel of an image batch, in one pass, with a state of its own.
#include <cmath>
#include <cstdio>
#include <vector>

#include <devspan/algorithms.hpp>
#include <devspan/reductions.hpp>

namespace {

/// Squares are taken about the mean, so that bright, flat images lose no digits.
struct moments {
  float count;
  float mean;
  float squares;
};

struct welford {
  __device__ moments operator()(std::uint8_t pixel) const {
    return {1, static_cast<float>(pixel), 0};
  }

  __device__ moments operator()(moments a, moments b) const {
    const float count = a.count + b.count;
    const float share = __fdividef(b.count, fmaxf(count, 1));
    const float gap = b.mean - a.mean;
    return {count, a.mean + gap * share, a.squares + b.squares + gap * gap * a.count * share};
  }
};

}  // namespace

int main() {
  // In channel c, the pixels alternate between 200 + c and 200 + 3c.
  constexpr int images = 8;
  constexpr int height = 360;
  constexpr int width = 640;
  std::vector<std::uint8_t> pixels(std::size_t{images} * height * width * 3);
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    pixels[i] = static_cast<std::uint8_t>(200 + i % 3 * (i / 3 % 2 == 0 ? 1 : 3));
  }
  const auto batch = devspan::contiguous_copy(
      devspan::make_host_view<std::uint8_t, 4>(pixels.data(), {images, height, width, 3}));

  const auto statistics = devspan::device_array<moments, 1>::allocate({3});
  devspan::transform_reduce(batch, devspan::along{0, 1, 2}, statistics, moments{}, welford{},
                            welford{});

  moments found[3];
  devspan::copy(statistics, devspan::make_host_view<moments, 1>(&found[0], {3}));
  bool is_right = true;
  for (int c = 0; c < 3; ++c) {
    const double variance = found[c].squares / found[c].count;
    std::printf("channel %d: mean %.3f, variance %.3f\n", c, found[c].mean, variance);
    is_right &=
        std::fabs(found[c].mean - (200.0 + 2 * c)) < 1e-3 && std::fabs(variance - c * c) < 1e-3;
  }
  std::puts(is_right ? "ok" : "wrong result");
  return is_right ? 0 : 1;
}
