// The algorithms' results, written once and run on the host and on the GPU.
//
// A `Side` gives `view(values)`, a rank-1 view of a copy, and `read(view)`, its values afterwards.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cmath>
#include <complex>
#include <limits>
#include <numeric>
#include <vector>

#include "devspan/algorithms.hpp"
#include "support/refusal.hpp"

namespace test {

using floats = std::vector<float>;
inline constexpr float nan = std::numeric_limits<float>::quiet_NaN();
inline constexpr float infinity = std::numeric_limits<float>::infinity();

template <class Side>
void check_axpy_family(Side& side) {
  using namespace devspan;
  const auto x = side.view(floats{1, 2, 3, 4});
  const auto y = side.view(floats{10, 20, 30, 40});
  axpy(2, x, y);
  CHECK(side.read(y) == floats{12, 24, 36, 48});
  scale(0.5, y);
  CHECK(side.read(y) == floats{6, 12, 18, 24});
  axpby(1.0F, x.flip(0), -1.0F, y);
  CHECK(side.read(y) == floats{-2, -9, -16, -23});
  fill(y, nan);
  axpby(3.0F, x, 0.0F, y);
  CHECK(side.read(y) == floats{3, 6, 9, 12});
  axpy(x.select(0, 1), x, y);
  CHECK(side.read(y) == floats{5, 10, 15, 20});
  copy(x.select(0, 2).template broadcast_to<1>({2}), y.slice(0, 0, 4, 2));
  CHECK(side.read(y) == floats{3, 10, 3, 20});
  axpy(1.0F, x.slice(0, 0, 0), y.slice(0, 4, 4));
  axpy(1.0F, x.select(0, 0), y.select(0, 3));
  CHECK(side.read(y) == floats{3, 10, 3, 21});
}

template <class Side>
void check_overlap_rules(Side& side) {
  using namespace devspan;
  floats start(10000);
  std::iota(start.begin(), start.end(), 0.0F);
  const auto x = side.view(start);
  const auto square = x.template reshape<2>({100, 100});
  CHECK_REFUSED(axpy(1.0F, square.transpose(), square), overlap);
  CHECK_REFUSED(axpy(1.0F, x.slice(0, 1, 10000), x.slice(0, 0, 9999)), overlap);
  CHECK_REFUSED(copy(x.flip(0), x), overlap);
  CHECK_REFUSED(axpy(x.select(0, 5), x, x), overlap, {"scalar"});
  CHECK_REFUSED(axpy(1.0F, x.slice(0, 0, 5), x.slice(0, 5, 11)), shape_mismatch, {"(5,)", "(6,)"});
  CHECK_REFUSED(fill(decltype(x.select(0, 0))(), 1.0F), invalid_argument);
  CHECK((side.read(x) == start));

  axpy(1.0F, x, x);
  axpy(-1.0F, x.slice(0, 0, 10000, 2), x.slice(0, 1, 10000, 2));
  axpy(-1.0F, square.slice(1, 0, 50), square.slice(1, 50, 100));
  const floats result = side.read(x);
  CHECK(floats{result[9900], result[9901], result[9998], result[9999]} == floats{19800, 2, 100, 0});
}

template <class Side>
void check_narrow_floats(Side& side) {
  using namespace devspan;
  // 3 * (1 + 2^-7) needs nine bits. Rounding it before the sum would give 2^-5.
  const auto x = side.view(std::vector(1026, __float2bfloat16(1 + 0x1p-7F)));
  const auto y = side.view(std::vector(1026, __float2bfloat16(-3)));
  axpy(3, x.slice(0, 1, 1026), y.slice(0, 1, 1026));
  floats result;
  for (const __nv_bfloat16 value : side.read(y)) result.push_back(__bfloat162float(value));
  floats expected(1026, 3 * 0x1p-7F);
  expected[0] = -3;
  CHECK((result == expected));
}

template <class Complex, class Side>
void check_complex(Side& side) {
  using numbers = std::vector<std::complex<float>>;
  const auto x = side.view(numbers{{1, 2}, {3, -4}});
  const auto y = side.view(numbers{{10, 20}, {30, 40}});
  devspan::axpy(Complex{0, 2}, x.template reinterpret<Complex>(),
                y.template reinterpret<Complex>());
  CHECK(side.read(y) == numbers{{6, 22}, {38, 46}});
}

template <class Side>
void check_integers(Side& side) {
  using bytes = std::vector<std::int8_t>;
  const auto y = side.view(bytes{100, -128, 3});
  devspan::axpy(-3, side.view(bytes{-10, 1, 1}), y);
  CHECK(side.read(y) == bytes{-126, 125, 0});
  CHECK_REFUSED(devspan::fill(y, 128), overflow);
}

template <class To, class Side, class From>
std::vector<To> converted(Side& side, const std::vector<From>& values) {
  const auto y = side.view(std::vector<To>(values.size()));
  devspan::convert(side.view(values), y);
  return side.read(y);
}

template <class Side>
void check_conversions(Side& side) {
  CHECK(converted<std::uint8_t>(side, floats{-1, 0.5F, 1.5F, 254.6F, 300, nan, infinity}) ==
        std::vector<std::uint8_t>{0, 0, 2, 255, 255, 0, 255});
  CHECK(converted<std::int64_t>(side, floats{0x1p63F, -0x1p63F, -infinity, nan, -2.5F}) ==
        std::vector<std::int64_t>{INT64_MAX, INT64_MIN, INT64_MIN, 0, -2});

  // Just above a tie, by less than a double holds: rounding twice would go down.
  const std::int64_t tie = (std::int64_t{1} << 60) + (std::int64_t{1} << 52);
  const auto rounded = converted<__nv_bfloat16>(side, std::vector{tie, tie + 1, -tie - 1});
  CHECK(__bfloat162float(rounded[0]) == 0x1p60F);
  CHECK(__bfloat162float(rounded[1]) == 0x1.02p60F);
  CHECK(__bfloat162float(rounded[2]) == -0x1.02p60F);

  const auto tiny = converted<__nv_fp8_e4m3>(side, floats{1.0625F, 1.07F, 1000});
  CHECK(floats{static_cast<float>(tiny[0]), static_cast<float>(tiny[1]),
               static_cast<float>(tiny[2])} == floats{1, 1.125F, 448});
}

struct select_where {
  DEVSPAN_HOST_DEVICE double operator()(std::uint8_t flag, float a, double b) const {
    return flag != 0 ? double{a} : b;
  }
};

template <class Side>
void check_transform(Side& side) {
  const auto y = side.view(std::vector<double>{7, 8, 9});
  devspan::transform(std::tuple{side.view(std::vector<std::uint8_t>{1, 0, 1}),
                                side.view(floats{1, 2, 3}).flip(0), y},
                     y, select_where{});
  CHECK(side.read(y) == std::vector<double>{3, 8, 1});
}

using devspan::index_t;

struct tag_and_halve {
  struct both {
    index_t tag;
    float half;
  };
  DEVSPAN_HOST_DEVICE both operator()(index_t row, index_t column, float x) const {
    return {10 * row + column, x / 2};
  }
};

template <class Side>
void check_outputs_and_indices(Side& side) {
  using namespace devspan;
  const auto xs = side.view(floats{2, 4, 6, 8, 10, 12});
  const auto tags = side.view(std::vector<int>(6, -1));
  const auto x = xs.template reshape<2>({2, 3});
  const auto tag = tags.template reshape<2>({3, 2}).transpose().flip(1);
  const std::tuple inputs{index_along(x, 0), index_along(x, -1), x};
  transform(inputs, std::tuple{tag, x}, tag_and_halve{});
  CHECK(side.read(xs) == floats{1, 2, 3, 4, 5, 6});
  CHECK(side.read(tags) == std::vector<int>{2, 12, 1, 11, 0, 10});

  const auto same_bytes = x.template reinterpret<int>().flip(0).flip(0);
  CHECK_REFUSED(transform(inputs, std::tuple{same_bytes, x}, tag_and_halve{}), overlap,
                {"outputs"});
  CHECK_REFUSED(transform(inputs, std::tuple{tag, x.flip(1)}, tag_and_halve{}), overlap);
  CHECK_REFUSED(transform(inputs, std::tuple{tag, x.transpose()}, tag_and_halve{}), shape_mismatch);
  CHECK_REFUSED(transform(std::tuple{index_along(xs, 0), index_along(x, 1), x}, std::tuple{tag, x},
                          tag_and_halve{}),
                rank_mismatch);
  CHECK_REFUSED(index_along(x, 2), invalid_argument, {"axis 2"});
  CHECK(side.read(xs) == floats{1, 2, 3, 4, 5, 6});

  transform(std::tuple{index_along(x, 1), index_along(x, 0)}, std::tuple{tag, updated(x)},
            tag_and_halve{});
  CHECK(side.read(xs) == floats{0.5, 1, 1.5, 2, 2.5, 3});
  CHECK(side.read(tags) == std::vector<int>{20, 21, 10, 11, 0, 1});
}

}  // namespace test
