// A decoder's NV12 frame as a model's input: normalised planar float16, in one `transform`.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>
#include <tuple>

#include <devspan/algorithms.hpp>

namespace example {

/// BT.709 in video range to RGB, less ImageNet's mean and over its standard deviation.
struct to_normalised_rgb {
  struct colour {
    __half red;
    __half green;
    __half blue;
  };

  DEVSPAN_HOST_DEVICE colour operator()(std::uint8_t luma, std::uint8_t u, std::uint8_t v) const {
    const float y = static_cast<float>(luma - 16) * (1 / 219.0F);
    const float cb = static_cast<float>(u - 128) * (1 / 224.0F);
    const float cr = static_cast<float>(v - 128) * (1 / 224.0F);
    return {normalised(y + 1.5748F * cr, 0.485F, 1 / 0.229F),
            normalised(y - 0.1873F * cb - 0.4681F * cr, 0.456F, 1 / 0.224F),
            normalised(y + 1.8556F * cb, 0.406F, 1 / 0.225F)};
  }

  DEVSPAN_HOST_DEVICE static __half normalised(float value, float mean, float scale) {
    return devspan::round_to<__half>((fminf(fmaxf(value, 0), 1) - mean) * scale);
  }
};

/// `frame` is `height` rows of luma, and then half as many of interleaved U and V. `planes` has
/// shape (3, height, width).
inline void nv12_to_planes(devspan::strided_view<const std::uint8_t, 2> frame,
                           devspan::strided_view<__half, 3> planes) {
  // Each block of 2 x 2 pixels has one U and one V, which are broadcast over it.
  const auto [channels, height, width] = planes.shape();
  const devspan::dims<4> blocks{height / 2, 2, width / 2, 2};
  const auto luma = frame.slice(0, 0, height).reshape(blocks);
  const auto chroma = frame.slice(0, height, height * 3 / 2).reshape({height / 2, 1, width / 2, 2});
  const auto u = chroma.slice(3, 0, 1).broadcast_to(blocks);
  const auto v = chroma.slice(3, 1, 2).broadcast_to(blocks);
  const auto plane = [&](int c) { return planes.select(0, c).reshape(blocks); };
  devspan::transform(std::tuple{luma, u, v}, std::tuple{plane(0), plane(1), plane(2)},
                     to_normalised_rgb{});
}

}  // namespace example
