// Element types at run time, and the mapping from C++ types to them. It works under NVRTC.
#pragma once

#include "devspan/core/traits.hpp"

#ifndef __CUDACC_RTC__
#include <cstddef>
#include <string>
#endif

DEVSPAN_DETAIL_BEGIN_SHARED

/// The kind of an element type. The values are DLPack's type codes.
enum class dtype_kind : unsigned char {
  signed_integer = 0,      ///< int8 to int64
  unsigned_integer = 1,    ///< uint8 to uint64
  floating = 2,            ///< IEEE binary16, binary32 and binary64
  opaque_handle = 3,       ///< DLPack's handle, which is not a number
  bfloat = 4,              ///< bfloat16
  complex = 5,             ///< two floats, whose `bits` count together
  boolean = 6,             ///< one byte, which is true unless it is 0
  float8_e3m4 = 7,         ///< 3 bits of exponent and 4 of mantissa
  float8_e4m3_ieee = 8,    ///< DLPack's and NumPy's "float8_e4m3", which has infinities
  float8_e4m3b11fnuz = 9,  ///< bias 11; finite, and no negative zero
  float8_e4m3 = 10,        ///< CUDA's e4m3, which DLPack and PyTorch call "float8_e4m3fn"
  float8_e4m3fnuz = 11,    ///< finite, and no negative zero
  float8_e5m2 = 12,        ///< CUDA's e5m2
  float8_e5m2fnuz = 13,    ///< finite, and no negative zero
  float8_e8m0fnu = 14,     ///< a power of two, as a scale for a block
  float6_e2m3fn = 15,      ///< finite; lanes are packed into bytes
  float6_e3m2fn = 16,      ///< finite; lanes are packed into bytes
  float4_e2m1fn = 17,      ///< finite; two lanes make a byte
  opaque = 255,  ///< A type without `dtype_traits`: `lanes` bytes that devspan knows nothing about.
};

/// An element type: `lanes` values of one kind, each `bits` wide.
struct dtype {
  dtype_kind kind = dtype_kind::opaque;  ///< what sort of value a lane holds
  unsigned char bits = 8;                ///< the width of one lane
  unsigned lanes = 1;  ///< 1 for a scalar, a vector's length, or an opaque type's size

  /// The size of one element.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr index_t size_bytes() const noexcept {
    return (index_t{bits} * lanes + 7) / 8;
  }

#ifndef __CUDACC_RTC__
  /// NumPy's name for the type, such as "float32"; PyTorch's for "float4_e2m1fn_x2".
  [[nodiscard]] std::string name() const;
#endif

  /// Whether the kind, the bits and the lanes are all equal.
  DEVSPAN_HOST_DEVICE friend constexpr bool operator==(dtype a, dtype b) noexcept {
    return a.kind == b.kind && a.bits == b.bits && a.lanes == b.lanes;
  }
  DEVSPAN_HOST_DEVICE friend constexpr bool operator!=(dtype a, dtype b) noexcept {
    return !(a == b);
  }
};

namespace detail {

template <class T>
DEVSPAN_HOST_DEVICE constexpr dtype_kind builtin_kind() noexcept {
  if (is_same<T, bool>) return dtype_kind::boolean;
#ifndef __CUDACC_RTC__
  if (is_same<T, std::byte>) return dtype_kind::unsigned_integer;
#endif
  if constexpr (is_integral<remove_cv<T>>) {
    return is_signed<remove_cv<T>> ? dtype_kind::signed_integer : dtype_kind::unsigned_integer;
  }
  if (is_one_of<T, __half, float, double>) return dtype_kind::floating;
  if (is_same<T, __nv_bfloat16>) return dtype_kind::bfloat;
  if (is_same<T, __nv_fp8_e4m3>) return dtype_kind::float8_e4m3;
  if (is_same<T, __nv_fp8_e5m2>) return dtype_kind::float8_e5m2;
  if (is_same<T, __nv_fp8_e8m0>) return dtype_kind::float8_e8m0fnu;
  return is_complex<T> ? dtype_kind::complex : dtype_kind::opaque;
}

template <class T>
DEVSPAN_HOST_DEVICE constexpr dtype builtin_dtype() noexcept {
  if (is_same<T, __nv_fp4x2_e2m1>) return {dtype_kind::float4_e2m1fn, 4, 2};
  const dtype_kind kind = builtin_kind<T>();
  if (kind == dtype_kind::opaque) return {kind, 8, static_cast<unsigned>(sizeof(T))};
  return {kind, static_cast<unsigned char>(8 * sizeof(T)), 1};
}

}  // namespace detail

/// Maps `T` to its `dtype`. To exchange a type of your own through DLPack, specialise it with a
/// `static constexpr dtype value` of the same size.
template <class T>
struct dtype_traits {
  /// For a type that devspan does not know, its kind is `opaque`.
  static constexpr dtype value = detail::builtin_dtype<T>();
};

/// The `dtype` of `T`, ignoring const.
template <class T>
DEVSPAN_DETAIL_LOCAL_VARIABLE constexpr dtype dtype_of = dtype_traits<detail::remove_cv<T>>::value;

DEVSPAN_DETAIL_END_SHARED
