// Why a Python argument was refused, in Python's terms.
#pragma once

#include "devspan/python/producers.hpp"

#include <string>

#include "devspan/binding/dispatch.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// An argument as part of a message: its type, and its value if that is a short number.
DEVSPAN_DETAIL_COLD inline std::string words_for(PyObject* given) {
  const bool is_short = PyFloat_CheckExact(given) ||
                        (PyLong_CheckExact(given) &&
                         to_integer(call_method(given, "bit_length").get(), "a size") <= 128);
  return concat(type_name_of{given}) + (is_short ? ' ' + text_of(given) : "");
}

/// `expected` is what the parameter, or one item of it, takes. `place` says which item `given` is.
[[noreturn]] DEVSPAN_DETAIL_COLD inline void fail_mismatch(const std::string& expected,
                                                           bool is_list, PyObject* given,
                                                           const std::string& place = "") {
  if (is_instance(given, "jax.core", "Tracer")) {
    fail(errc::dtype_mismatch,
         "expected a value, got a JAX tracer; call the function through devspan.jax.op, or "
         "devspan.op");
  }
  fail(errc::dtype_mismatch, "expected ", is_list ? "a list, each item " : "", expected.c_str(),
       ", got ", words_for(given).c_str(), place.c_str());
}

/// Throws `refusal` on, with its remedy in the terms of the array's framework if that has one.
[[noreturn]] DEVSPAN_DETAIL_COLD inline void reword(const advised_error& refusal,
                                                    const binding::parameter& wanted,
                                                    const char* name, PyObject* given) {
  const std::string mend = wanted.spec != nullptr && !wanted.is_list
                               ? remedy_for(given, name, refusal.kind, wanted.spec->type)
                               : "";
  if (mend.empty()) throw refusal;  // NOLINT(*-throw-by-value*): it is this class, and no other
  std::string reason = binding::reason_of(refusal);
  reason.resize(reason.size() - refusal.advice_length);
  // What is written to a temporary copy would be lost.
  const bool is_written = wanted.use == binding::usage::writes;
  throw error(refusal.code(),
              reason + (is_written ? concat("first set ", name, " = ") : "pass ") + mend);
}

/// Throws a producer's own exception on. From Python 3.11 on, a note says where it came from.
[[noreturn]] DEVSPAN_DETAIL_COLD inline void add_note(const raised& original, const char* function,
                                                      const char* argument) {
  original.restore();
  PyObject* parts[3] = {};
  PyErr_Fetch(&parts[0], &parts[1], &parts[2]);
  PyErr_NormalizeException(&parts[0], &parts[1], &parts[2]);
  const std::string note = concat("devspan: ", function, "(): argument '", argument, "'");
  const object ignored(PyObject_CallMethod(parts[1], "add_note", "s", note.c_str()));
  PyErr_Restore(parts[0], parts[1], parts[2]);
  throw raised();
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
