// A function's docstring, from whose first line `inspect.signature` reads its parameters.
#pragma once

#include <string>

#include "devspan/python/function.hpp"
#include "devspan/python/signature.hpp"
#include "devspan/python/values.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

inline std::string type_words(const binding::parameter& type, const foreign_type* foreign) {
  constexpr const char* plain[] = {
      "bool", "int",   "float", "complex", "str",   "Stream | int | None",
      "int",  "Array", "Array", "bytes",   "object"};
  if (type.holds == category::foreign && foreign != nullptr) return foreign->cpp_name();
  std::string words =
      type.spec != nullptr ? spell(*type.spec).letters : plain[static_cast<int>(type.holds)];
  if (type.takes_address) words += " | int";
  if (type.is_list) words = "list[" + words + "]";
  return type.is_optional ? words + " | None" : words;
}

/// A default as Python's parser would read it, or "..." if it has no literal.
inline std::string literal_of(PyObject* given) {
  const object text = own(PyObject_ASCII(given));
  const object parsed(
      PyObject_CallMethod(module_named("ast").get(), "literal_eval", "O", text.get()));
  if (!parsed && !forgive(PyExc_Exception)) throw raised();
  // `inspect` reads neither a sum nor a tuple of one.
  const bool is_tuple_of_one = PyTuple_Check(given) && PyTuple_Size(given) == 1;
  const bool is_readable = parsed && !PyComplex_Check(given) && !is_tuple_of_one;
  return is_readable ? text_of(text.get()) : "...";
}

inline std::string parameter_list(const python_overload& overload, bool with_types) {
  std::string text;
  for (int at = 0; at < overload.arity; ++at) {
    text.append(at > 0 ? ", " : "").append(overload.names[at]);
    if (with_types)
      text += ": " + type_words(overload.parameters[at], overload.foreign_type_of(at));
    if (const object& given = overload.defaults[magnitude(at)]) {
      text.append(with_types ? " = " : "=").append(literal_of(given.get()));
    }
  }
  return text;
}

inline std::string result_words(const python_overload& overload) {
  std::string text;
  for (int at = 0; at < overload.result_count; ++at) {
    text.append(at > 0 ? ", " : "").append(type_words(overload.results[at], nullptr));
  }
  return overload.result_count == 0   ? "None"
         : overload.result_count == 1 ? text
                                      : "tuple[" + text + "]";
}

/// Whether Python could declare these parameters. C++ allows a name such as "from".
inline bool is_valid_python(const std::string& parameters) {
  const object tree(PyObject_CallMethod(module_named("ast").get(), "parse", "s",
                                        ("lambda " + parameters + ": 0").c_str()));
  if (!tree && !forgive(PyExc_Exception)) throw raised();
  return tree != nullptr;
}

/// The signature that all the overloads share, and then each one with its types and its text.
DEVSPAN_DETAIL_COMPACT inline std::string document(const python_function& function) {
  std::string shared = parameter_list(function.overloads.front(), false);
  std::string body;
  std::string docs;
  for (const python_overload& each : function.overloads) {
    if (parameter_list(each, false) != shared) shared = "*args, **kwargs";
    body +=
        function.own_name + '(' + parameter_list(each, true) + ") -> " + result_words(each) + '\n';
    if (docs.find(each.doc) == std::string::npos) docs += '\n' + each.doc + '\n';
  }
  if (!is_valid_python(shared)) shared = "*args, **kwargs";
  std::string text = function.own_name + '(' + shared + ")\n--\n\n" + body + docs;
  text.pop_back();
  return text;
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
