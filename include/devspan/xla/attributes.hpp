// The attributes of an XLA call, as values.
#pragma once

#include <cstring>
#include <forward_list>
#include <string>
#include <string_view>
#include <vector>

#include "devspan/binding/convert.hpp"
#include "devspan/binding/fit.hpp"
#include "devspan/xla/abi.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::ffi {

using binding::form;
using binding::value;

/// The value of the attribute with this name and type, or null.
inline const void* find_attribute(const frame& call, std::string_view name, int type) noexcept {
  const attribute_list& all = call.attributes;
  for (std::int64_t at = 0; at < all.size; ++at) {
    const std::string_view found(all.names[at]->letters, all.names[at]->size);
    if (all.types[at] == type && found == name) return all.values[at];
  }
  return nullptr;
}

template <class Stored>
Stored stored_at(const void* first, std::size_t index) noexcept {
  Stored number;
  std::memcpy(&number, static_cast<const char*>(first) + index * sizeof number, sizeof number);
  return number;
}

/// One number of an attribute whose type has XLA's number `xla_type`.
inline value number_at(int xla_type, const void* first, std::size_t index = 0) {
  const dtype type = dtype_from(xla_type);
  const auto is = [&](auto example) { return type == dtype_of<decltype(example)>; };
  if (is(bool{})) return binding::bool_value(stored_at<unsigned char>(first, index) != 0);
  if (is(std::int64_t{})) return binding::signed_value(stored_at<std::int64_t>(first, index));
  if (is(std::int32_t{})) return binding::signed_value(stored_at<std::int32_t>(first, index));
  if (is(std::uint64_t{})) return binding::unsigned_value(stored_at<std::uint64_t>(first, index));
  if (is(std::uint32_t{})) return binding::unsigned_value(stored_at<std::uint32_t>(first, index));
  if (is(double{})) return binding::float_value(stored_at<double>(first, index));
  if (is(float{})) return binding::float_value(stored_at<float>(first, index));
  fail(errc::dtype_mismatch, "expected an attribute of 32 or 64 bits, got one of type ",
       type_name{type}, "; convert it first");
}

/// A scalar attribute, or `none` if there is no such attribute.
inline value find_number(const frame& call, std::string_view name) {
  const auto* found = static_cast<const scalar*>(find_attribute(call, name, scalar_attribute));
  return found != nullptr ? number_at(found->type, found->value)
                          : binding::value_of_form(form::none);
}

inline bool has_flag(const frame& call, const char* name, const char* suffix) {
  const value flag = find_number(call, concat(name, suffix));
  return flag.is == form::boolean && flag.integer != 0;
}

/// Reads the attributes for the parameters that are not arrays, and keeps what they point to.
class attribute_reader {
 public:
  explicit attribute_reader(const frame& call) noexcept : call_(call) {}

  /// Gives `none` if the call has no such attribute.
  value read(const char* name, const binding::parameter& wanted) {
    if (wanted.holds == binding::category::string) return read_string(name);
    const auto* list = static_cast<const numbers*>(find_attribute(call_, name, array_attribute));
    if (list != nullptr) return read_numbers(name, *list, wanted);
    const value number = typed(name, find_number(call_, name), wanted);
    if (!wanted.is_list || number.is == form::none) return number;
    // JAX cannot make an empty array into an attribute, so the length 0 stands for one.
    const bool is_empty = number.is == form::integer && number.integer == 0;
    return is_empty ? binding::list_value(nullptr, 0) : binding::value_of_form(form::mismatch);
  }

 private:
  value read_string(const char* name) {
    const auto* found = static_cast<const text*>(find_attribute(call_, name, string_attribute));
    if (found == nullptr) return binding::value_of_form(form::none);
    const std::string& copy = strings_.emplace_front(found->letters, found->size);
    return binding::string_value(copy.c_str(), static_cast<index_t>(copy.size()));
  }

  /// A complex number is two floats.
  value read_numbers(const char* name, const numbers& list, const binding::parameter& wanted) {
    const std::size_t step = wanted.holds == binding::category::complex ? 2 : 1;
    const auto size = static_cast<index_t>(list.size / step);
    if (wanted.is_list) binding::require_length(size, wanted);
    const bool is_one_complex = step == 2 && size == 1;
    if (list.size % step != 0 || !(wanted.is_list || is_one_complex)) {
      return binding::value_of_form(form::mismatch);
    }
    std::vector<value>& items = lists_.emplace_front();
    for (std::size_t at = 0; at < list.size; at += step) {
      items.push_back(typed(name, number_at(list.type, list.first, at), wanted));
      if (step == 1) continue;
      const double imaginary =
          binding::number_from<double>(number_at(list.type, list.first, at + 1));
      items.back() = binding::float_value(binding::number_from<double>(items.back()), form::complex,
                                          imaginary);
    }
    return wanted.is_list ? binding::list_value(items.data(), size) : items.front();
  }

  /// Attributes are typed, so a bool is no number. JAX has no unsigned ones that need 64 bits, so
  /// it passes their bits as signed, and says so.
  [[nodiscard]] value typed(const char* name, value number,
                            const binding::parameter& wanted) const {
    if (number.is == form::boolean && wanted.holds != binding::category::boolean) {
      return binding::value_of_form(form::mismatch);
    }
    if (number.is == form::integer && number.integer < 0 && has_flag(call_, name, ".unsigned")) {
      return binding::unsigned_value(static_cast<uintptr>(number.integer));
    }
    return number;
  }

  const frame& call_;
  std::forward_list<std::string> strings_;
  std::forward_list<std::vector<value>> lists_;
};

}  // namespace detail::ffi
DEVSPAN_DETAIL_END
