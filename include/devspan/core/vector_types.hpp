// The lanes of an element type such as `float3`. It works under NVRTC.
#pragma once

#include "devspan/core/dtype.hpp"

#ifndef __CUDACC_RTC__
#include <vector_types.h>
#endif

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {

/// `dtype_traits` is not specialised for CUDA's vector types, since users may do that themselves.
/// This has a function, where a constant would cost NVRTC the time to emit it.
template <class T>
struct cuda_vector {
  DEVSPAN_HOST_DEVICE static constexpr dtype type() noexcept { return {}; }
};

#define DEVSPAN_DETAIL_VECTOR(Vector, lane_kind, lane_bits, lanes) \
  template <>                                                      \
  struct cuda_vector<::Vector> {                                   \
    DEVSPAN_HOST_DEVICE static constexpr dtype type() noexcept {   \
      return {dtype_kind::lane_kind, lane_bits, lanes};            \
    }                                                              \
  }
#define DEVSPAN_DETAIL_VECTORS(stem, lane_kind, lane_bits) \
  DEVSPAN_DETAIL_VECTOR(stem##2, lane_kind, lane_bits, 2); \
  DEVSPAN_DETAIL_VECTOR(stem##3, lane_kind, lane_bits, 3); \
  DEVSPAN_DETAIL_VECTOR(stem##4, lane_kind, lane_bits, 4)

// CUDA 13 replaces each vector of 32 bytes with two that state their alignment.
#if defined(__NV_SILENCE_DEPRECATION_BEGIN) || \
    (defined(__CUDACC_RTC__) && __CUDACC_VER_MAJOR__ >= 13)
#define DEVSPAN_DETAIL_WIDE_VECTORS(stem, lane_kind, lane_bits) \
  DEVSPAN_DETAIL_VECTOR(stem##4_16a, lane_kind, lane_bits, 4);  \
  DEVSPAN_DETAIL_VECTOR(stem##4_32a, lane_kind, lane_bits, 4);  \
  DEVSPAN_DETAIL_VECTORS(stem, lane_kind, lane_bits)
#else
#define DEVSPAN_DETAIL_WIDE_VECTORS DEVSPAN_DETAIL_VECTORS
#endif

DEVSPAN_DETAIL_VECTORS(char, signed_integer, 8);
DEVSPAN_DETAIL_VECTORS(uchar, unsigned_integer, 8);
DEVSPAN_DETAIL_VECTORS(short, signed_integer, 16);
DEVSPAN_DETAIL_VECTORS(ushort, unsigned_integer, 16);
DEVSPAN_DETAIL_VECTORS(int, signed_integer, 32);
DEVSPAN_DETAIL_VECTORS(uint, unsigned_integer, 32);
DEVSPAN_DETAIL_VECTORS(float, floating, 32);
DEVSPAN_DETAIL_VECTOR(__half2, floating, 16, 2);
DEVSPAN_DETAIL_VECTOR(__nv_bfloat162, bfloat, 16, 2);
DEVSPAN_DETAIL_VECTOR(__nv_fp8x2_e4m3, float8_e4m3, 8, 2);
DEVSPAN_DETAIL_VECTOR(__nv_fp8x4_e4m3, float8_e4m3, 8, 4);
DEVSPAN_DETAIL_VECTOR(__nv_fp8x2_e5m2, float8_e5m2, 8, 2);
DEVSPAN_DETAIL_VECTOR(__nv_fp8x4_e5m2, float8_e5m2, 8, 4);

#ifdef __NV_SILENCE_DEPRECATION_BEGIN
__NV_SILENCE_DEPRECATION_BEGIN
#elif defined(__CUDACC_RTC__)
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1444
#endif
DEVSPAN_DETAIL_WIDE_VECTORS(long, signed_integer, 8 * sizeof(long));
DEVSPAN_DETAIL_WIDE_VECTORS(ulong, unsigned_integer, 8 * sizeof(long));
DEVSPAN_DETAIL_WIDE_VECTORS(longlong, signed_integer, 64);
DEVSPAN_DETAIL_WIDE_VECTORS(ulonglong, unsigned_integer, 64);
DEVSPAN_DETAIL_WIDE_VECTORS(double, floating, 64);
#ifdef __NV_SILENCE_DEPRECATION_BEGIN
__NV_SILENCE_DEPRECATION_END
#elif defined(__CUDACC_RTC__)
#pragma nv_diagnostic pop
#endif

/// The lanes of `T`, by its `dtype_traits` or as a vector of CUDA's. A scalar gives one lane.
template <class T, class Plain = remove_cv<T>>
DEVSPAN_HOST_DEVICE constexpr dtype vector_type_of() noexcept {
  constexpr dtype own = dtype_traits<Plain>::value;
  constexpr dtype cudas = cuda_vector<Plain>::type();
  if (own == builtin_dtype<Plain>() && cudas.lanes > 1) return cudas;
  return own.kind == dtype_kind::opaque ? dtype{} : own;
}

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
