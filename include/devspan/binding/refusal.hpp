// Refusals that name the function and the argument.
#pragma once

#include <cstring>
#include <string>

#include "devspan/core/error.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::binding {

/// An error's message without the "devspan: " that opens it.
inline const char* reason_of(const error& refusal) noexcept {
  return refusal.what() + std::strlen("devspan: ");
}

/// Throws an error from a function's body on, with the function's name.
[[noreturn]] DEVSPAN_DETAIL_COLD inline void fail_in(const char* function, const error& refusal) {
  fail(refusal.code(), function, "(): ", reason_of(refusal));
}

/// Gathers why each overload refused a call, and keeps the reasons of those that came closest: the
/// ones that took the most arguments, and then the next one's memory and element type.
class refusals {
 public:
  explicit refusals(const char* function) noexcept : function_(function) {}

  DEVSPAN_DETAIL_COLD void add(int position, const std::string& argument, errc code,
                               const char* reason) {
    const int checks_passed = code == errc::wrong_memory ? 0 : code == errc::dtype_mismatch ? 1 : 2;
    const int closeness = 3 * position + checks_passed;
    if (closeness < closeness_) return;
    if (closeness > closeness_) text_.clear();
    closeness_ = closeness;
    code_ = code;
    const std::string line = concat(function_, "(): argument '", argument.c_str(), "': ", reason);
    if (text_.find(line) != std::string::npos) return;
    text_.append(text_.empty() ? "" : "\nor: ").append(line);
  }

  [[noreturn]] DEVSPAN_DETAIL_COLD void raise() const { throw error(code_, text_); }

 private:
  const char* function_;
  int closeness_ = -1;
  errc code_ = errc::invalid_argument;
  std::string text_;
};

}  // namespace detail::binding
DEVSPAN_DETAIL_END
