// Pairs a Python call's arguments with an overload's parameters, by position and by name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "devspan/python/function.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// A keyword as part of a message. Its `repr` is plain text, whatever characters it has.
struct quoted {
  PyObject* keyword;
};

DEVSPAN_DETAIL_COLD inline void append(std::string& text, quoted part) {
  text += text_of(own(PyObject_Repr(part.keyword)).get());
}

class pairing {
 public:
  static constexpr int left_out = -1;

  /// The arguments are as in a vectorcall: those with a name come last, and `keywords` names them.
  pairing(PyObject* const* arguments, int positional, PyObject* keywords) noexcept
      : arguments_(arguments),
        keywords_(keywords),
        positional_(positional),
        count_(positional + (keywords != nullptr ? static_cast<int>(PyTuple_Size(keywords)) : 0)) {}

  [[nodiscard]] PyObject* argument(int index) const noexcept { return arguments_[index]; }
  [[nodiscard]] const void* place_of(int index) const noexcept { return &arguments_[index]; }

  /// Whether every argument has a parameter, and every parameter an argument or a default. If not,
  /// and `reason` is given, it says why.
  bool pair_with(const python_overload& candidate, std::string* reason = nullptr) {
    if (positional_ == candidate.arity && count_ == positional_) return true;
    return pair_by_name(candidate, reason);
  }

  /// Which argument a parameter got in the last pairing.
  [[nodiscard]] int index_for(int position) const noexcept {
    return position < positional_ ? position : indices_[magnitude(position)];
  }

 private:
  DEVSPAN_DETAIL_OUTLINED bool pair_by_name(const python_overload& candidate, std::string* reason) {
    const auto refuse = [&](auto... parts) {
      if (reason != nullptr) *reason = concat(parts...);
      return false;
    };
    if (positional_ > candidate.arity) {
      const char* const noun = candidate.arity == 1 ? " argument" : " arguments";
      return refuse("expected at most ", candidate.arity, noun, ", got ", count_);
    }
    indices_.assign(magnitude(candidate.arity), left_out);
    for (int index = positional_; index < count_; ++index) {
      PyObject* const key = PyTuple_GetItem(keywords_, index - positional_);
      const int position = position_named(candidate, key);
      if (position == left_out) return refuse("got an unexpected keyword argument ", quoted{key});
      if (index_for(position) != left_out)
        return refuse("got multiple values for argument ", quoted{key});
      indices_[magnitude(position)] = index;
    }
    for (int position = positional_; position < candidate.arity; ++position) {
      if (index_for(position) != left_out || candidate.defaults[magnitude(position)]) continue;
      return refuse("missing a required argument: '", candidate.names[position], "'");
    }
    return true;
  }

  static int position_named(const python_overload& candidate, PyObject* keyword) {
    Py_ssize_t size = 0;
    const char* const text = PyUnicode_AsUTF8AndSize(keyword, &size);
    if (text == nullptr && forgive(PyExc_UnicodeEncodeError)) return left_out;
    if (text == nullptr) throw raised();
    const std::string_view key(text, magnitude(size));
    for (int position = 0; position < candidate.arity; ++position) {
      if (key == candidate.names[position]) return position;
    }
    for (int position = 0; candidate.takes_positional_names && position < candidate.arity;
         ++position) {
      if (key == binding::positional_name(position)) return position;
    }
    return left_out;
  }

  PyObject* const* arguments_;
  PyObject* keywords_;
  int positional_;
  int count_;
  std::vector<int> indices_;
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
