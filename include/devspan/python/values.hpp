// Python's numbers and strings as values, and values as Python objects.
#pragma once

#include <vector>

#include "devspan/python/results.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

using binding::category;
using binding::form;
using binding::value;

inline value mismatch() noexcept { return binding::value_of_form(form::mismatch); }

inline value read_integer(PyObject* number, const binding::parameter& wanted) {
  int overflow = 0;
  const long long narrow = PyLong_AsLongLongAndOverflow(number, &overflow);
  if (overflow == 0) return binding::signed_value(narrow);
  const value large = wanted.holds == category::integer
                          ? binding::unsigned_value(PyLong_AsUnsignedLongLong(number))
                          : binding::float_value(PyLong_AsDouble(number));
  return PyErr_Occurred() != nullptr && forgive(PyExc_OverflowError) ? mismatch() : large;
}

/// `unread` for an object of any other class.
inline value read_builtin_number(PyObject* given, const binding::parameter& wanted) {
  if (PyBool_Check(given)) return binding::bool_value(given == Py_True);
  if (PyLong_Check(given)) return read_integer(given, wanted);
  if (PyFloat_Check(given)) return binding::float_value(PyFloat_AsDouble(given));
  if (!PyComplex_Check(given)) return binding::value_of_form(form::unread);
  return binding::float_value(PyComplex_RealAsDouble(given), form::complex,
                              PyComplex_ImagAsDouble(given));
}

/// The Python number that an object of another class stands for, or null. A class that has
/// `__float__` is not taken for an integer by its `__int__`, which would drop a fraction.
DEVSPAN_DETAIL_COMPACT inline object convert_to_number(PyObject* given,
                                                       const binding::parameter& wanted) {
  const auto has = [&](const char* method) {
    return optional_attribute(type_of(given), method) != nullptr;
  };
  const auto attempt = [&](const char* method) {
    PyObject* result = has(method) ? PyObject_CallMethod(given, method, nullptr) : nullptr;
    if (result == nullptr && PyErr_Occurred() != nullptr && !forgive(PyExc_Exception))
      throw raised();
    return object(result);
  };
  if (wanted.is_enum && is_instance(given, "enum", "Enum")) return attribute(given, "value");
  if (wanted.holds == category::boolean) return nullptr;
  // NumPy's `__float__` would drop the imaginary part.
  if (is_instance(given, "numpy", "complexfloating")) return attempt("__complex__");
  object number = attempt("__index__");
  if (!number && wanted.holds == category::complex) number = attempt("__complex__");
  if (!number && wanted.holds != category::integer) number = attempt("__float__");
  if (!number && !has("__float__")) number = attempt("__int__");
  return number;
}

/// NumPy's scalars count as Python's. Other classes are converted only if `may_convert`.
inline value read_number(PyObject* given, const binding::parameter& wanted, bool may_convert) {
  const value builtin = read_builtin_number(given, wanted);
  if (builtin.is != form::unread) return builtin;
  object number = is_instance(given, "numpy", "generic") ? call_method(given, "item") : nullptr;
  if (!number || type_of(number.get()) == type_of(given)) {  // a long double is its own item
    if (!may_convert) return builtin;
    number = convert_to_number(given, wanted);
  }
  const value converted = number ? read_builtin_number(number.get(), wanted) : mismatch();
  return converted.is == form::unread ? mismatch() : converted;
}

/// The value borrows the string's own UTF-8.
inline value read_string(PyObject* given) {
  if (!PyUnicode_Check(given)) return mismatch();
  Py_ssize_t size = 0;
  const char* const text = PyUnicode_AsUTF8AndSize(given, &size);
  if (text == nullptr) throw raised();
  return binding::string_value(text, size);
}

/// Builds the Python object for a result, as its parts arrive.
class result_builder {
 public:
  void put(const value& part) {
    if (part.is == form::list || part.is == form::tuple) {
      open_.push_back({build("[]"), part.size, part.is == form::tuple});
    } else {
      add(to_object(part));
    }
    while (!open_.empty() && open_.back().missing == 0) {
      const sequence whole = std::move(open_.back());
      open_.pop_back();
      add(whole.is_tuple ? own(PyList_AsTuple(whole.items.get())) : borrow(whole.items.get()));
    }
  }

  /// `None` if there was no result.
  object take() noexcept { return result_ ? std::move(result_) : borrow(Py_None); }

 private:
  struct sequence {
    object items;
    index_t missing;
    bool is_tuple;
  };

  static object to_object(const value& part) {
    switch (part.is) {
      case form::boolean: return borrow(part.integer != 0 ? Py_True : Py_False);
      case form::integer: return own(PyLong_FromLongLong(part.integer));
      case form::large_integer: return own(PyLong_FromUnsignedLongLong(part.bits));
      case form::floating: return own(PyFloat_FromDouble(part.real));
      case form::complex: return own(PyComplex_FromDoubles(part.real, part.imaginary));
      case form::string: return own(PyUnicode_FromStringAndSize(part.text, part.size));
      case form::array: return array_to_python(part.array->view, *part.array->results_owner);
      case form::foreign: return object(static_cast<PyObject*>(part.foreign_result));
      default: return borrow(Py_None);
    }
  }

  void add(object item) {
    if (open_.empty()) {
      result_ = std::move(item);
    } else {
      append_to(open_.back().items, item);
      --open_.back().missing;
    }
  }

  object result_;
  std::vector<sequence> open_;
};

/// The Python object for whatever `give(sink)` puts.
template <class Give>
object object_from(const Give& give) {
  struct sink final : binding::result_sink {
    void put(const value& part) override { builder.put(part); }
    result_builder builder;
  } made;
  give(made);
  return made.builder.take();
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
