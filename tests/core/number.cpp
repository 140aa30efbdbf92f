// `widen` and `round_to`, under the flags with which PyTorch builds its extensions.
// NOLINTBEGIN(bugprone-reserved-identifier)
#define __CUDA_NO_HALF_CONVERSIONS__
#define __CUDA_NO_HALF_OPERATORS__
#define __CUDA_NO_HALF2_OPERATORS__
#define __CUDA_NO_BFLOAT16_CONVERSIONS__
// NOLINTEND(bugprone-reserved-identifier)

#include "devspan/devspan.hpp"
// devspan comes first, since it must not need these before they are used.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cmath>
#include <complex>
#include <cstdint>

#include <catch2/catch_test_macros.hpp>

using namespace devspan;

TEST_CASE("widen gives a type with operators") {
  STATIC_CHECK(std::is_same_v<decltype(widen(__half())), float>);
  STATIC_CHECK(std::is_same_v<decltype(widen(__nv_fp8_e5m2())), float>);
  STATIC_CHECK(std::is_same_v<decltype(widen(1.0)), double>);
  STATIC_CHECK(std::is_same_v<decltype(widen(std::int8_t{1})), std::int8_t>);
  CHECK(widen(round_to<__half>(1.5)) * widen(round_to<__nv_bfloat16>(-4)) == -6);

  const auto z = widen(float2{1, 2});
  const auto w = widen(std::complex<float>(3, -1));
  CHECK(round_to<std::complex<double>>((z * w - w + 1) / 2) == std::complex<double>(1.5, 3));
  CHECK((2 - z * 3).real() == -1);
  CHECK((1 + z - 4).imag() == 2);
}

TEST_CASE("round_to takes any number, and rounds once") {
  CHECK(widen(round_to<__nv_bfloat16>(round_to<__half>(1 + 0x1p-8 + 0x1p-10))) == 1 + 0x1p-7F);
  CHECK(widen(round_to<__nv_fp8_e4m3>(round_to<__half>(1000))) == 448);
  CHECK(round_to<int>(round_to<__half>(2.5F)) == 2);
  CHECK(round_to<const float2>(true).x == 1);
  CHECK(round_to<bool>(0.25));

  const long double tie = 1 + 0x1p-11L;
  for (const float sign : {1.0F, -1.0F}) {
    CHECK(widen(round_to<__half>(sign * tie)) == sign);
    CHECK(widen(round_to<__half>(sign * std::nextafter(tie, 2.0L))) == sign * (1 + 0x1p-10F));
    CHECK(widen(round_to<__half>(sign * std::nextafter(tie, 0.0L))) == sign);
  }
}

TEST_CASE("round_to saturates into integers") {
  CHECK(round_to<std::int8_t>(-129) == -128);
  CHECK(round_to<std::uint8_t>(255.5F) == 255);
  CHECK(round_to<std::uint64_t>(1e30) == UINT64_MAX);
  CHECK(round_to<std::int64_t>(UINT64_MAX) == INT64_MAX);
  CHECK(round_to<std::uint32_t>(-1) == 0);
  CHECK(round_to<int>(3.5L) == 4);
  CHECK(round_to<int>(std::nan("")) == 0);
}
