// The part of XLA's binary interface for custom calls that a handler touches.
//
// It is described here so that a module serves JAX without having been built against it. XLA only
// adds to the ends of these structs within a major version. xla.hpp checks each offset against
// jaxlib's own header.
#pragma once

#include <cstddef>
#include <cstdint>

#include "devspan/core/dtype_names.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::ffi {

/// The oldest and the newest version that this description was checked against.
inline constexpr int major_version = 0;
inline constexpr int oldest_minor_version = 1;
inline constexpr int minor_version = 5;

inline constexpr int metadata_request = 1;      ///< an extension's type
inline constexpr int execute_stage = 3;         ///< a frame's stage
inline constexpr int array_attribute = 1;       ///< an attribute's type
inline constexpr int scalar_attribute = 3;      ///< likewise
inline constexpr int string_attribute = 4;      ///< likewise
inline constexpr int invalid_argument = 3;      ///< an error's code
inline constexpr int internal_error = 13;       ///< likewise
inline constexpr std::uint32_t capturable = 1;  ///< a handler's trait

/// What every struct that may grow begins with.
struct preamble {
  std::size_t size_bytes;
  void* extension;
};

struct version {
  preamble head;
  int major_number;
  int minor_number;
};

struct metadata {
  std::size_t size_bytes;
  version built_for;
  std::uint32_t traits;
};

struct extension {
  std::size_t size_bytes;
  int type;
  extension* next;
  metadata* answer;  ///< only in a `metadata_request`
};

struct buffer {
  preamble head;
  int type;
  void* data;
  std::int64_t rank;
  const std::int64_t* shape;
};

struct buffer_list {
  preamble head;
  std::int64_t size;
  const int* types;
  const buffer* const* items;
};

struct text {
  const char* letters;
  std::size_t size;
};

struct scalar {
  int type;
  const void* value;
};

struct numbers {
  int type;
  std::size_t size;
  const void* first;
};

struct attribute_list {
  preamble head;
  std::int64_t size;
  const int* types;
  const text* const* names;
  const void* const* values;
};

struct new_error {
  preamble head;
  const char* message;
  int code;
};

struct old_error {
  preamble head;
  void* error;
};

struct stream_query {
  preamble head;
  void* context;
  void* stream;
};

/// XLA's functions. Those that return a pointer return an error, or null.
struct services {
  preamble head;
  version running;
  const void* internals;
  void* (*create_error)(new_error*);
  void (*describe_error)();
  void (*destroy_error)(old_error*);
  void (*register_handler)();
  void* (*get_stream)(stream_query*);
};

struct frame {
  preamble head;
  const services* api;  ///< null in the metadata request of an XLA at the oldest version
  void* context;
  int stage;
  buffer_list operands;
  buffer_list results;
  attribute_list attributes;
};

/// The element type with XLA's number `type`. Throws `unsupported` if devspan has none.
inline dtype dtype_from(int type) {
  for (const dtype_names& row : element_types()) {
    if (row.xla_number == type && type != 0) return row.type;
  }
  fail(errc::unsupported, "expected an element type that devspan knows, got XLA's type ", type,
       "; convert the array, or pass its bytes as uint8");
}

}  // namespace detail::ffi
DEVSPAN_DETAIL_END
