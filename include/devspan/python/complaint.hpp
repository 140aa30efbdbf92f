// How a function bound with `python::def` refuses an argument.
#pragma once

#include "devspan/python/argument.hpp"
#include "devspan/python/record.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// The first argument that an overload did not take.
struct complaint {
  int position = -1;  ///< negative if it took them all
  PyObject* source = nullptr;
  std::exception_ptr reason;  ///< null where the binder's own caster declined, which gives none
};

/// For an argument that the binder's own caster declined.
inline std::string mismatch_of(const binding::parameter& wanted, PyObject* source) {
  if (is_instance(source, "jax.core", "Tracer")) {
    return "expected a value, got a JAX tracer; call the function through devspan.jax.op";
  }
  std::string given = concat(type_name_of{source});
  if (PyLong_CheckExact(source) || PyFloat_CheckExact(source)) given += ' ' + text_of(source);
  std::string expected = "the type in the function's signature";
  if (wanted.kind <= binding::category::floating) {
    expected = "a scalar that converts to " + wanted.type.name();
  } else if (wanted.kind != binding::category::other) {
    expected = "an array";
  }
  return concat("expected ", wanted.held_in == binding::container::list ? "a list, each item " : "",
                expected.c_str(), ", got ", given.c_str());
}

/// Where a reason's remedy starts, if that is one which the border gives for any array. A
/// producer's own, such as for a tracer, is already the best.
inline std::size_t find_general_remedy(const std::string& reason) noexcept {
  for (const char* words : {"; convert the array", "; make a contiguous copy",
                            "; move it to the GPU", "; copy it to the host"}) {
    if (const std::size_t at = reason.find(words); at != std::string::npos) return at;
  }
  return std::string::npos;
}

/// The reason for a refusal, with its remedy in the terms of the array's framework if that has one.
inline std::string in_python_terms(const error& refusal, const binding::parameter& wanted,
                                   const char* name, PyObject* source) {
  std::string reason = binding::reason_of(refusal);
  const std::size_t general = find_general_remedy(reason);
  if (wanted.needs == nullptr || general == std::string::npos) return reason;
  const std::string remedy = remedy_for(source, name, *wanted.needs, refusal.code());
  if (remedy.empty()) return reason;
  reason.resize(general);
  // What is written to a temporary copy would be lost.
  return reason + (wanted.use == binding::usage::writes
                       ? concat("; first set ", name, " = ", remedy.c_str())
                       : concat("; pass ", remedy.c_str()));
}

/// Adds a complaint to `refused`. One that is a producer's own exception is thrown on instead.
DEVSPAN_DETAIL_COLD inline void add_complaint(const record& entry, const complaint& found,
                                              binding::refusals& refused) {
  const std::string& argument = entry.names[found.position];
  const binding::parameter& wanted = entry.parameters[found.position];
  if (!found.reason) {
    return refused.add(found.position, argument, errc::dtype_mismatch,
                       mismatch_of(wanted, found.source).c_str());
  }
  try {
    std::rethrow_exception(found.reason);
  } catch (const error& refusal) {
    refused.add(found.position, argument, refusal.code(),
                in_python_terms(refusal, wanted, argument.c_str(), found.source).c_str());
  } catch (const raised& original) {
    // Its type and text are kept. From Python 3.11 on, a note says where it came from.
    original.restore();
    PyObject* parts[3] = {};
    PyErr_Fetch(&parts[0], &parts[1], &parts[2]);
    PyErr_NormalizeException(&parts[0], &parts[1], &parts[2]);
    const std::string note =
        concat("devspan: ", entry.name.c_str(), "(): argument '", argument.c_str(), "'");
    const object ignored(PyObject_CallMethod(parts[1], "add_note", "s", note.c_str()));
    PyErr_Restore(parts[0], parts[1], parts[2]);
    throw raised();
  }
}

/// Whether the binder has another overload to try on this many arguments.
inline bool has_later_overload(const record& entry) noexcept {
  const record* later = entry.next_overload;
  while (later != nullptr && later->arity != entry.arity) later = later->next_overload;
  return later != nullptr;
}

/// Throws for the last overload, with the reasons of those that came closest.
[[noreturn]] DEVSPAN_DETAIL_COLD inline void refuse_call(const record& entry,
                                                         PyObject* const* arguments,
                                                         const complaint& found) {
  binding::refusals refused(entry.name.c_str());
  for (const record* each = entry.first_overload; each != &entry; each = each->next_overload) {
    if (each->arity == entry.arity) each->explain(*each, arguments, refused);
  }
  add_complaint(entry, found, refused);
  refused.raise();
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
