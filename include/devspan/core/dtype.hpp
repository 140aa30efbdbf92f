// Element types at run time, and the mapping from C++ types to them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "devspan/core/error.hpp"
#include "devspan/core/traits.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED

/// The kind of an element type. The values are DLPack's type codes.
enum class dtype_kind : std::uint8_t {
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
  std::uint8_t bits = 8;                 ///< the width of one lane
  std::uint32_t lanes = 1;  ///< 1 for a scalar, a vector's length, or an opaque type's size

  /// The size of one element.
  [[nodiscard]] constexpr index_t size_bytes() const noexcept {
    return (index_t{bits} * lanes + 7) / 8;
  }

  /// NumPy's name for the type, such as "float32"; PyTorch's for "float4_e2m1fn_x2".
  [[nodiscard]] std::string name() const;

  /// Whether the kind, the bits and the lanes are all equal.
  friend constexpr bool operator==(dtype a, dtype b) noexcept {
    return a.kind == b.kind && a.bits == b.bits && a.lanes == b.lanes;
  }
  friend constexpr bool operator!=(dtype a, dtype b) noexcept { return !(a == b); }
};

namespace detail {

template <class T>
constexpr dtype_kind builtin_kind() noexcept {
  if (is_same<T, bool>) return dtype_kind::boolean;
  if (is_same<T, std::byte>) return dtype_kind::unsigned_integer;
  if (std::is_integral_v<T> && sizeof(T) <= 8) {
    return std::is_signed_v<T> ? dtype_kind::signed_integer : dtype_kind::unsigned_integer;
  }
  if (is_one_of<T, __half, float, double>) return dtype_kind::floating;
  if (is_same<T, __nv_bfloat16>) return dtype_kind::bfloat;
  if (is_same<T, __nv_fp8_e4m3>) return dtype_kind::float8_e4m3;
  if (is_same<T, __nv_fp8_e5m2>) return dtype_kind::float8_e5m2;
  if (is_same<T, __nv_fp8_e8m0>) return dtype_kind::float8_e8m0fnu;
  return is_complex<T> ? dtype_kind::complex : dtype_kind::opaque;
}

template <class T>
constexpr dtype builtin_dtype() noexcept {
  if (is_same<T, __nv_fp4x2_e2m1>) return {dtype_kind::float4_e2m1fn, 4, 2};
  const dtype_kind kind = builtin_kind<T>();
  if (kind == dtype_kind::opaque) return {kind, 8, static_cast<std::uint32_t>(sizeof(T))};
  return {kind, static_cast<std::uint8_t>(8 * sizeof(T)), 1};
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
DEVSPAN_DETAIL_LOCAL_VARIABLE constexpr dtype dtype_of = dtype_traits<std::remove_cv_t<T>>::value;

namespace detail {

/// An element type that has a name, and what each neighbour calls it.
struct dtype_names {
  dtype type;
  const char* stem;  ///< NumPy's name is this, the width in bits, and the suffix
  const char* suffix;
  const char* cpp;    ///< null if C++ has no built-in spelling
  char numpy_letter;  ///< in a type string such as "<f4"; 0 if there is none
  int xla_number;     ///< 0 if XLA has none, or packs it in its own way
};

/// A function, since a variable would be exported with the public types that read it.
constexpr std::array<dtype_names, 27> element_types() noexcept {
  // clang-format off
  return {{
    {{dtype_kind::boolean, 8},            "bool",    "",             "bool",                       'b', 1},
    {{dtype_kind::signed_integer, 8},     "int",     "",             "std::int8_t",                'i', 2},
    {{dtype_kind::signed_integer, 16},    "int",     "",             "std::int16_t",               'i', 3},
    {{dtype_kind::signed_integer, 32},    "int",     "",             "std::int32_t",               'i', 4},
    {{dtype_kind::signed_integer, 64},    "int",     "",             "std::int64_t",               'i', 5},
    {{dtype_kind::unsigned_integer, 8},   "uint",    "",             "std::uint8_t",               'u', 6},
    {{dtype_kind::unsigned_integer, 16},  "uint",    "",             "std::uint16_t",              'u', 7},
    {{dtype_kind::unsigned_integer, 32},  "uint",    "",             "std::uint32_t",              'u', 8},
    {{dtype_kind::unsigned_integer, 64},  "uint",    "",             "std::uint64_t",              'u', 9},
    {{dtype_kind::floating, 16},          "float",   "",             "__half",                     'f', 10},
    {{dtype_kind::floating, 32},          "float",   "",             "float",                      'f', 11},
    {{dtype_kind::floating, 64},          "float",   "",             "double",                     'f', 12},
    {{dtype_kind::bfloat, 16},            "bfloat",  "",             "__nv_bfloat16",              0,   16},
    {{dtype_kind::complex, 64},           "complex", "",             "cuda::std::complex<float>",  'c', 15},
    {{dtype_kind::complex, 128},          "complex", "",             "cuda::std::complex<double>", 'c', 18},
    {{dtype_kind::float8_e3m4, 8},        "float",   "_e3m4",        nullptr,                      0,   29},
    {{dtype_kind::float8_e4m3_ieee, 8},   "float",   "_e4m3",        nullptr,                      0,   28},
    {{dtype_kind::float8_e4m3b11fnuz, 8}, "float",   "_e4m3b11fnuz", nullptr,                      0,   23},
    {{dtype_kind::float8_e4m3, 8},        "float",   "_e4m3fn",      "__nv_fp8_e4m3",              0,   20},
    {{dtype_kind::float8_e4m3fnuz, 8},    "float",   "_e4m3fnuz",    nullptr,                      0,   25},
    {{dtype_kind::float8_e5m2, 8},        "float",   "_e5m2",        "__nv_fp8_e5m2",              0,   19},
    {{dtype_kind::float8_e5m2fnuz, 8},    "float",   "_e5m2fnuz",    nullptr,                      0,   24},
    {{dtype_kind::float8_e8m0fnu, 8},     "float",   "_e8m0fnu",     "__nv_fp8_e8m0",              0,   33},
    {{dtype_kind::float6_e2m3fn, 6},      "float",   "_e2m3fn",      nullptr,                      0,   0},
    {{dtype_kind::float6_e3m2fn, 6},      "float",   "_e3m2fn",      nullptr,                      0,   0},
    {{dtype_kind::float4_e2m1fn, 4, 2},   "float",   "_e2m1fn",      "__nv_fp4x2_e2m1",            0,   0},
    {{dtype_kind::opaque_handle, 64},     "handle",  "",             nullptr,                      0,   0},
  }};
  // clang-format on
}

/// The type's own row, or one whose stem is null and that has no other name either.
constexpr dtype_names names_of(dtype type) noexcept {
  for (const dtype_names& row : element_types()) {
    if (row.type == type) return row;
  }
  return {type, nullptr, "", nullptr, 0, 0};
}

/// A row of this kind, for the name of a type of any width.
constexpr dtype_names names_of_kind(dtype_kind kind) noexcept {
  for (const dtype_names& row : element_types()) {
    if (row.type.kind == kind) return row;
  }
  return {{kind}, nullptr, "", nullptr, 0, 0};
}

/// What stands before the number of lanes. PyTorch sets it apart for lanes that share a byte.
constexpr const char* lanes_mark(dtype type) noexcept { return type.bits < 8 ? "_x" : "x"; }

}  // namespace detail

inline std::string dtype::name() const {
  using detail::concat;
  if (kind == dtype_kind::opaque) return concat("opaque ", size_bytes(), "-byte");
  if (*this == dtype_of<bool>) return "bool";
  const detail::dtype_names row = detail::names_of_kind(kind);
  if (row.stem == nullptr) {
    return concat("DLPack type code ", static_cast<int>(kind), " (", int{bits}, " bits)");
  }
  const std::string one_lane = concat(row.stem, int{bits}, row.suffix);
  return lanes == 1 ? one_lane : concat(one_lane.c_str(), detail::lanes_mark(*this), lanes);
}

namespace detail {

/// A `dtype` as part of a message.
struct type_name {
  dtype type;
};

inline void append(std::string& text, type_name part) { text += part.type.name(); }

/// Refuses the types that no view can step through.
inline void require_whole_bytes(dtype type) {
  if (type.bits != 0 && type.lanes != 0 && uintptr{type.bits} * type.lanes % 8 == 0) return;
  fail(errc::dtype_mismatch, "expected elements of one or more whole bytes, got ", type_name{type},
       "; convert the array");
}

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
