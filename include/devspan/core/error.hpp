// The exception that devspan throws, and how its message is put together.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "devspan/core/config.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED

/// Why a call was refused.
enum class errc : std::uint8_t {
  dtype_mismatch = 1,  ///< the elements are of another type
  rank_mismatch,       ///< the number of axes is not the one expected
  shape_mismatch,      ///< an extent differs
  not_contiguous,      ///< the layout has gaps or another order, and would need a copy
  misaligned,          ///< an address or a byte stride does not suit the element
  read_only,           ///< data that may not be written was wanted for writing
  wrong_memory,        ///< host memory for the GPU, the reverse, or a dead address
  out_of_bounds,       ///< an index is outside the view, or a view outside its allocation
  overflow,            ///< a size or a value does not fit its type
  overlap,             ///< memory that is written is also another element or operand
  device_mismatch,     ///< the operands or the stream are on different GPUs
  invalid_argument,    ///< any other bad value, which the message names
  unsupported,         ///< the call makes sense, but cannot be done here
  cuda,                ///< CUDA itself failed: the exception is a `cuda_error`
};

/// Every failure. `what()` says what was expected, what arrived and what to do.
class error : public std::runtime_error {
 public:
  /// `what()` is `message` after "devspan: ". Throw one to have it reach Python as devspan's own
  /// do.
  error(errc code, const std::string& message)
      : std::runtime_error("devspan: " + message), code_(code) {}

  /// Why the call was refused.
  [[nodiscard]] errc code() const noexcept { return code_; }

 private:
  errc code_;
};

namespace detail {

// A message is a list of cheap parts. Each kind of part has an `append` beside its type.

DEVSPAN_DETAIL_COLD inline void append(std::string& text, const char* part) { text += part; }

template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
DEVSPAN_DETAIL_COLD void append(std::string& text, Integer part) {
  text += std::to_string(part);
}

/// An address, printed in hexadecimal.
struct hex {
  std::uintptr_t value;
};

DEVSPAN_DETAIL_COLD inline void append(std::string& text, hex part) {
  text += "0x";
  int shift = 60;
  while (shift > 0 && part.value >> shift == 0) shift -= 4;
  for (; shift >= 0; shift -= 4) text += "0123456789abcdef"[part.value >> shift & 15U];
}

/// The optional name of an argument, printed as a prefix.
struct named {
  const char* name;
};

inline void append(std::string& text, named part) {
  if (part.name != nullptr) text.append(part.name).append(": ");
}

/// What a caller can do about an array that was refused. Each language words it in its own way.
enum class remedy : std::uint8_t { convert, make_contiguous, move_to_gpu, move_to_host };

/// A remedy, in the words for a C++ caller.
struct advice {
  remedy kind;
  const char* words;
  const void* subject = nullptr;  ///< the address of the array, unless the message names it
};

inline void append(std::string& text, advice part) { text.append("; ").append(part.words); }

/// An error whose message ends in `advice`.
class advised_error : public error {
 public:
  advised_error(errc code, const std::string& message, advice given)
      : error(code, message),
        kind(given.kind),
        advice_length(std::char_traits<char>::length(given.words)),
        subject(given.subject) {}

  remedy kind;
  std::size_t advice_length;  ///< of its words, at the end of `what()`
  const void* subject;
};

/// What debug mode found. Python raises it as an `IndexError`.
class index_error : public error {
 public:
  explicit index_error(const std::string& message) : error(errc::out_of_bounds, message) {}
};

/// A part of any kind, so that one function serves every message.
class any_part {
 public:
  template <class Part>
  any_part(const Part& part) noexcept : part_(&part), append_(&append_as<Part>) {}

  void append_to(std::string& text) const { append_(text, part_); }

 private:
  template <class Part>
  static void append_as(std::string& text, const void* part) {
    append(text, *static_cast<const Part*>(part));
  }

  const void* part_;
  void (*append_)(std::string& text, const void* part);
};

DEVSPAN_DETAIL_COLD inline std::string join(std::initializer_list<any_part> parts) {
  std::string text;
  for (const any_part& part : parts) part.append_to(text);
  return text;
}

template <class... Parts>
std::string concat(Parts... parts) {
  return join({parts...});
}

[[noreturn]] DEVSPAN_DETAIL_COLD inline void throw_joined(errc code,
                                                          std::initializer_list<any_part> parts) {
  throw error(code, join(parts));
}

[[noreturn]] DEVSPAN_DETAIL_COLD inline void throw_advised(advice given, errc code,
                                                           std::initializer_list<any_part> parts) {
  throw advised_error(code, join(parts), given);
}

/// Throws. The text is built out of line, so a check costs its caller only a branch.
template <class... Parts>
[[noreturn]] DEVSPAN_DETAIL_COLD void fail(errc code, Parts... parts) {
  throw_joined(code, {parts...});
}

/// The same, with a remedy that ends the message.
template <class... Parts>
[[noreturn]] DEVSPAN_DETAIL_COLD void fail(advice given, errc code, Parts... parts) {
  throw_advised(given, code, {parts..., given});
}

}  // namespace detail

/// `value` as a `To`, for libraries that take sizes as `int`. Throws `overflow` if it does not fit.
template <class To, class From>
[[nodiscard]] constexpr To narrow(From value) {
  static_assert(std::is_integral_v<To> && std::is_integral_v<From>,
                "devspan: narrow converts between integer types");
  const auto result = static_cast<To>(value);
  if (static_cast<From>(result) != value || (result > 0) != (value > 0)) {
    // NOLINTBEGIN(*-redundant-parentheses): they keep the macros of windows.h away
    detail::fail(errc::overflow, "expected a value from ", (std::numeric_limits<To>::min)(), " to ",
                 (std::numeric_limits<To>::max)(), ", got ", value, "; use a wider type");
    // NOLINTEND(*-redundant-parentheses)
  }
  return result;
}

DEVSPAN_DETAIL_END_SHARED
