// A check for code that runs on both sides: it throws on the host and asserts on the device.
#pragma once

#include "devspan/core/config.hpp"

#ifndef __CUDACC_RTC__
#include "devspan/core/error.hpp"
#endif

// DEVSPAN_DETAIL_REQUIRE(condition, errc, message parts...). The device's assertion is called
// directly because a refusal must not vanish under NDEBUG.
#ifdef __CUDACC_RTC__
#define DEVSPAN_DETAIL_REQUIRE(condition, ...) \
  ((condition) ? void() : __assertfail(#condition, __FILE__, __LINE__, "devspan", 1))
#elif defined(__CUDA_ARCH__) && defined(__GNUC__)
#define DEVSPAN_DETAIL_REQUIRE(condition, ...) \
  ((condition) ? void() : __assert_fail(#condition, __FILE__, __LINE__, "devspan"))
#elif defined(__CUDA_ARCH__)
#define DEVSPAN_DETAIL_REQUIRE(condition, ...) ((condition) ? void() : __trap())
#else
#define DEVSPAN_DETAIL_REQUIRE(condition, ...) \
  ((condition) ? void() : ::devspan::detail::fail(__VA_ARGS__))
#endif
