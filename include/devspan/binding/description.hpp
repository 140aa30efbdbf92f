// A function, described as plain data. The dispatcher, the ops and the documentation all go by it.
#pragma once

#include <cstdint>

#include "devspan/views/any_view.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::binding {

/// What a parameter or a result holds, inside any optional or list.
enum class category : std::uint8_t {
  boolean,
  integer,
  floating,
  complex,
  string,
  stream,
  address,
  view,
  array,
  bytes,    ///< a kernel's plain struct
  foreign,  ///< a type that only pybind11 or nanobind can convert
};

/// What a function does with an array. `any_view` does not say.
enum class usage : std::uint8_t { reads, writes, unknown };

/// A longer sequence is refused before it is read.
inline constexpr index_t max_list_items = index_t{1} << 31;

struct parameter {
  category holds = category::foreign;
  bool is_optional = false;
  bool is_list = false;
  index_t least_items = 0;
  index_t most_items = max_list_items;

  dtype type;            ///< of a number
  bool is_enum = false;  ///< of an integer

  const view_spec* spec = nullptr;  ///< of a typed view or array
  usage use = usage::reads;
  bool takes_tracked = false;  ///< it takes an array that autograd is tracking

  bool takes_address = false;  ///< a kernel's pointer, which takes an integer as well as an array
  index_t takes_bytes = 0;     ///< a kernel's struct, which takes a buffer of this size

  [[nodiscard]] constexpr bool is_number() const noexcept { return holds <= category::complex; }
  [[nodiscard]] constexpr bool is_array() const noexcept {
    return holds == category::view || holds == category::array;
  }
};

struct value;
class caller;

/// One C++ function or kernel. Whoever makes it keeps what it points to.
struct overload {
  int arity = 0;
  const parameter* parameters = nullptr;
  const char* const* names = nullptr;
  int result_count = 0;  ///< none, one, or the members of a tuple
  const parameter* results = nullptr;

  /// Calls `callable` with arguments that passed every check, and gives `from` the result.
  void (*thunk)(const void* callable, const value* arguments, caller& from) = nullptr;
  const void* callable = nullptr;

  const overload* next = nullptr;  ///< of the same name
};

struct function {
  const char* name = nullptr;
  const overload* first = nullptr;
  const void* setting = nullptr;  ///< for the thunk, beside the arguments: a kernel's grid
};

/// XLA owns every buffer, so no array can be kept, and it passes the rest as attributes.
constexpr bool can_xla_pass(const parameter& each) noexcept {
  if (each.is_list && each.holds == category::string) return false;
  return each.holds <= category::string || each.holds == category::view;
}

}  // namespace detail::binding
DEVSPAN_DETAIL_END
