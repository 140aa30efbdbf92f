// The one table of element types: what devspan, C++, NumPy and XLA each call them.
#pragma once

#include <array>
#include <string>

#include "devspan/core/dtype.hpp"
#include "devspan/core/error.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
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
