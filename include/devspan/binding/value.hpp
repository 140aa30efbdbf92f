// An argument or a result, in a form that knows neither its C++ type nor the caller's language.
#pragma once

#include <cstdint>

#include "devspan/memory/resource.hpp"
#include "devspan/views/any_view.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::binding {

/// An array that a caller gave, or that a function returns.
struct array_value {
  // As an aggregate it would be cleared first, all 16 axes of it.
  explicit array_value(const any_view& described) noexcept : view(described) {}

  any_view view;
  shared_resource owner;  ///< only where it is taken as an array
  /// That of a result. It is not copied, so that its count shows whether C++ keeps the array.
  const shared_resource* results_owner = nullptr;
  bool is_tracked = false;  ///< by autograd
};

/// What a binder's own caster made of an argument.
class foreign_value {
 public:
  foreign_value() = default;
  virtual ~foreign_value() = default;
  foreign_value(const foreign_value&) = delete;
  foreign_value& operator=(const foreign_value&) = delete;
};

enum class form : std::uint8_t {
  mismatch,  ///< nothing that the parameter could take
  unread,    ///< reading it would run the caller's own code, so that waits for a second pass
  none,
  boolean,
  integer,
  large_integer,  ///< 2^63 or more
  floating,
  complex,
  string,
  bytes,
  stream,
  address,
  array,
  list,
  tuple,
  foreign,
};

/// It borrows whatever it points to.
struct value {
  form is;
  union {
    index_t integer;  ///< also a bool
    uintptr bits;     ///< a large integer, a stream's handle or an address
    double real;
    const char* text;  ///< UTF-8 with a 0 after it, or bytes
    array_value* array;
    const value* items;
    foreign_value* foreign;
    void* foreign_result;  ///< a new reference to a Python object
  };
  union {
    double imaginary;
    index_t size;  ///< of a string, bytes, a list or a tuple
  };
};

inline value value_of_form(form is) noexcept { return {is, {0}, {0}}; }

inline value bits_value(form is, uintptr bits) noexcept {
  value result = value_of_form(is);
  result.bits = bits;
  return result;
}

inline value bool_value(bool truth) noexcept { return {form::boolean, {truth ? 1 : 0}, {0}}; }
inline value signed_value(index_t number) noexcept { return {form::integer, {number}, {0}}; }

inline value unsigned_value(uintptr number) noexcept {
  if (number > magnitude(index_max)) return bits_value(form::large_integer, number);
  return signed_value(static_cast<index_t>(number));
}

inline value float_value(double real, form is = form::floating, double imaginary = 0) noexcept {
  value result = value_of_form(is);
  result.real = real;
  result.imaginary = imaginary;
  return result;
}

inline value string_value(const char* text, index_t size) noexcept {
  value result = value_of_form(form::string);
  result.text = text;
  result.size = size;
  return result;
}

inline value value_of_array(array_value& array) noexcept {
  value result = value_of_form(form::array);
  result.array = &array;
  return result;
}

inline value list_value(const value* items, index_t size, form is = form::list) noexcept {
  value result = value_of_form(is);
  result.items = items;
  result.size = size;
  return result;
}

/// Receives a result. A list or a tuple comes with only its size, and its items follow one by one.
class result_sink {
 public:
  virtual void put(const value& part) = 0;

 protected:
  ~result_sink() = default;
};

}  // namespace detail::binding
DEVSPAN_DETAIL_END
