// Turns the buffers and attributes of an XLA call into a function's arguments, in order.
#pragma once

#include <cstring>
#include <limits>
#include <string>
#include <string_view>

#include "devspan/binding/parameter.hpp"
#include "devspan/border/locate.hpp"
#include "devspan/xla/abi.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::ffi {

/// The value of the attribute with this name and type, or null.
inline const void* find_attribute(const frame& call, std::string_view name, int type) noexcept {
  const attribute_list& all = call.attributes;
  for (std::int64_t at = 0; at < all.size; ++at) {
    const std::string_view found(all.names[at]->letters, all.names[at]->size);
    if (all.types[at] == type && found == name) return all.values[at];
  }
  return nullptr;
}

/// Where a call's buffers are. Only a call on a GPU has a stream.
inline placement placement_of(const frame& call) {
  stream_query query{{sizeof(stream_query), nullptr}, call.context, nullptr};
  old_error no_stream{{sizeof(old_error), nullptr}, call.api->get_stream(&query)};
  if (no_stream.error == nullptr) {
    return on_device(memory_kind::device, unknown_device, static_cast<CUstream>(query.stream));
  }
  call.api->destroy_error(&no_stream);
  return on_host();
}

template <class Stored>
Stored value_of(const scalar& given) noexcept {
  Stored value;
  std::memcpy(&value, given.value, sizeof value);
  return value;
}

/// An attribute as a `T`. Integers must fit, and a float never becomes an integer.
template <class T>
T convert_scalar(const scalar& given) {
  const dtype type = dtype_from(given.type);
  if constexpr (std::is_same_v<T, bool>) {
    if (type == dtype_of<bool>) return value_of<bool>(given);
  } else if constexpr (std::is_integral_v<T>) {
    if (type == dtype_of<std::int64_t>) return narrow<T>(value_of<std::int64_t>(given));
    if (type == dtype_of<std::uint64_t>) return narrow<T>(value_of<std::uint64_t>(given));
    if (type == dtype_of<std::int32_t>) return narrow<T>(value_of<std::int32_t>(given));
    if (type == dtype_of<std::uint32_t>) return narrow<T>(value_of<std::uint32_t>(given));
  } else {
    if (type == dtype_of<double>) return static_cast<T>(value_of<double>(given));
    if (type == dtype_of<float>) return static_cast<T>(value_of<float>(given));
    if (type == dtype_of<std::int64_t>) return static_cast<T>(value_of<std::int64_t>(given));
  }
  fail(errc::dtype_mismatch, "expected a scalar that converts to ", type_name{dtype_of<T>},
       ", got an attribute of type ", type_name{type}, "; convert it first");
}

/// Reads one parameter after another, by the convention that xla.hpp describes.
class reader {
 public:
  reader(const frame& call, const placement& where, const std::string* names) noexcept
      : call_(call), where_(where), names_(names) {}

  /// The parameter being read, or the number of parameters once all have been.
  [[nodiscard]] int position() const noexcept { return position_; }

  template <class T>
  T next() {
    using item = typename binding::contents<T>::type;
    constexpr binding::container held_in = binding::contents<T>::held_in;
    T value{};
    if constexpr (std::is_arithmetic_v<item>) {
      if (const scalar* given = find_scalar(names_[position_])) {
        value = convert_scalar<item>(*given);
      } else if (held_in == binding::container::none) {
        fail(errc::invalid_argument, "expected a scalar attribute of that name, got none; pass ",
             names_[position_].c_str(), "=... to the call");
      }
    } else if constexpr (held_in == binding::container::list) {
      for (std::size_t left = count(); left > 0; --left) value.push_back(next_view<item>());
    } else if (held_in == binding::container::none || count() > 0) {
      value = next_view<item>();
    }
    ++position_;
    return value;
  }

  /// Checks that every result was taken, and that each operand left over is a result's old value.
  void finish() const {
    if (next_result_ != call_.results.size) {
      fail(errc::invalid_argument, "expected one result for each mutable view, ", next_result_,
           " in all, got ", call_.results.size, "; correct the shapes given to ffi_call");
    }
    for (std::int64_t at = next_operand_; at < call_.operands.size; ++at) {
      if (is_a_result(*call_.operands.items[at]) || restore_old_value(at)) continue;
      fail(errc::invalid_argument, "expected ", next_operand_, " inputs, got operand ", at,
           " too; if it is a result's old value, name it in input_output_aliases");
    }
  }

 private:
  [[nodiscard]] const scalar* find_scalar(std::string_view name) const noexcept {
    return static_cast<const scalar*>(find_attribute(call_, name, scalar_attribute));
  }

  /// How many buffers an optional or a vector takes.
  [[nodiscard]] std::size_t count() const {
    const scalar* given = find_scalar(names_[position_]);
    return given == nullptr ? 1 : convert_scalar<std::size_t>(*given);
  }

  [[nodiscard]] bool is_marked_written() const {
    const scalar* given = find_scalar(names_[position_] + ".written");
    return given != nullptr && convert_scalar<bool>(*given);
  }

  [[nodiscard]] bool is_a_result(const buffer& operand) const noexcept {
    for (std::int64_t at = 0; at < call_.results.size; ++at) {
      if (call_.results.items[at]->data == operand.data) return true;
    }
    return false;
  }

  /// On a GPU, XLA can drop an alias when it writes a result straight into a loop's stacked output.
  /// So the attribute "devspan.alias.<operand>" repeats the alias, and the old value is copied.
  DEVSPAN_DETAIL_COMPACT bool restore_old_value(std::int64_t operand) const {
    const scalar* alias = find_scalar(concat("devspan.alias.", operand));
    const std::int64_t result = alias != nullptr ? convert_scalar<std::int64_t>(*alias) : -1;
    if (result < 0 || result >= call_.results.size) return false;
    const any_view from = view_of_buffer(*call_.operands.items[operand], false);
    const any_view to = view_of_buffer(*call_.results.items[result], true);
    if (from.dtype() != to.dtype() || from.shape() != to.shape()) return false;
    const uintptr bytes = magnitude(to.size_bytes());
    if (bytes == 0) return true;
    if (where_.for_device) {
      const context_guard guard(resolve(where_.stream, where_).context);
      check(driver().copy(to.address(), from.address(), bytes, where_.stream), "copying memory");
    } else {
      std::memcpy(reinterpret_cast<void*>(to.address()), reinterpret_cast<void*>(from.address()),
                  bytes);
    }
    return true;
  }

  DEVSPAN_DETAIL_OUTLINED any_view next_buffer(bool writes) {
    const buffer_list& list = writes ? call_.results : call_.operands;
    std::int64_t& at = writes ? next_result_ : next_operand_;
    if (at == list.size) {
      fail(errc::invalid_argument,
           writes ? "expected a result for this mutable view"
                  : "expected an operand for this const view",
           ", got only ", list.size, " in all; ",
           writes ? "add its shape to ffi_call" : "add its array to the call");
    }
    return view_of_buffer(*list.items[at++], writes);
  }

  [[nodiscard]] any_view view_of_buffer(const buffer& given, bool writes) const {
    require_rank(given.rank);
    raw_view source;
    source.address = reinterpret_cast<std::uintptr_t>(given.data);
    source.type = dtype_from(given.type);
    source.rank = static_cast<int>(given.rank);
    source.shape = given.shape;
    source.read_only = !writes;
    source.where = where_;
    return describe(source);
  }

  template <class T>
  T next_view() {
    using view_type = typename unwrapped<T>::type;
    constexpr binding::usage use = binding::classify<T>().use;
    any_view described = next_buffer(
        use == binding::usage::unknown ? is_marked_written() : use == binding::usage::writes);
    T value;
    static_cast<view_type&>(value) = admit<view_type>(described, trust::driver);
    return value;
  }

  const frame& call_;
  placement where_;
  const std::string* names_;
  int position_ = 0;
  std::int64_t next_operand_ = 0;
  std::int64_t next_result_ = 0;
};

}  // namespace detail::ffi
DEVSPAN_DETAIL_END
