// The exception that devspan throws, and how its message is put together.
#pragma once

#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "devspan/core/config.hpp"

DEVSPAN_DETAIL_BEGIN

/// Why a call was refused.
enum class errc : std::uint8_t {
  dtype_mismatch = 1,
  rank_mismatch,
  shape_mismatch,
  not_contiguous,
  misaligned,
  read_only,
  wrong_memory,
  out_of_bounds,
  overflow,
  overlap,
  device_mismatch,
  invalid_argument,
  unsupported,
  cuda,
};

/// Every failure. `what()` says what was expected, what arrived and what to do.
class error : public std::runtime_error {
 public:
  error(errc code, const std::string& message)
      : std::runtime_error("devspan: " + message), code_(code) {}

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

template <class... Parts>
DEVSPAN_DETAIL_COLD std::string concat(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

/// Throws. The text is built here, out of line, so a check costs its caller only a branch.
template <class... Parts>
[[noreturn]] DEVSPAN_DETAIL_COLD void fail(errc code, Parts... parts) {
  throw error(code, concat(parts...));
}

}  // namespace detail

/// `value` as a `To`, for libraries that take sizes as `int`. Throws `overflow` if it does not fit.
template <class To, class From>
[[nodiscard]] constexpr To narrow(From value) {
  static_assert(std::is_integral_v<To> && std::is_integral_v<From>,
                "devspan: narrow converts between integer types");
  const auto result = static_cast<To>(value);
  if (static_cast<From>(result) != value || (result > 0) != (value > 0)) {
    detail::fail(errc::overflow, "expected a value from ", std::numeric_limits<To>::min(), " to ",
                 std::numeric_limits<To>::max(), ", got ", value, "; use a wider type");
  }
  return result;
}

DEVSPAN_DETAIL_END
