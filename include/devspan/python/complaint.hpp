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

inline bool is_jax_tracer(PyObject* value) {
  const object core = borrow(PyDict_GetItemString(PyImport_GetModuleDict(), "jax.core"));
  const object tracer = core ? optional_attribute(core.get(), "Tracer") : nullptr;
  return tracer && is_yes(PyObject_IsInstance(value, tracer.get()));
}

/// For an argument that the binder's own caster declined.
inline std::string mismatch_of(const binding::parameter& wanted, PyObject* source) {
  auto* type = reinterpret_cast<PyObject*>(Py_TYPE(source));
  std::string given = text_of(attribute(type, "__name__").get());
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

/// Adds a complaint to `refused`. One that is a producer's own exception is thrown on instead.
DEVSPAN_DETAIL_COLD inline void add_complaint(const record& entry, const complaint& found,
                                              binding::refusals& refused) {
  const std::string& argument = entry.names[found.position];
  const binding::parameter& wanted = entry.parameters[found.position];
  if (is_jax_tracer(found.source)) {
    return refused.add(found.position, argument, errc::wrong_memory,
                       "expected a value, got a JAX tracer, which has none yet; under jax.jit, "
                       "vmap or grad, call the function through devspan.jax.op");
  }
  if (!found.reason) {
    return refused.add(found.position, argument, errc::dtype_mismatch,
                       mismatch_of(wanted, found.source).c_str());
  }
  try {
    std::rethrow_exception(found.reason);
  } catch (const error& refusal) {
    refused.add(found.position, argument, refusal.code(), binding::reason_of(refusal));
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
