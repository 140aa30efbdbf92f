// The module's `__devspan__`, from which the Python package makes PyTorch's and JAX's ops.
#pragma once

#include <string>

#include "devspan/python/function.hpp"
#include "devspan/python/values.hpp"
#include "devspan/xla/handler.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

inline const binding::function& function_for_xla(const ffi::frame& call) {
  const auto* name = static_cast<const ffi::text*>(
      ffi::find_attribute(call, "devspan.function", ffi::string_attribute));
  if (const auto* found =
          name != nullptr ? function_names::find({name->letters, name->size}) : nullptr) {
    return *found;
  }
  fail(errc::invalid_argument,
       "expected a call that names one of this module's functions, got another; call it through "
       "devspan.jax.op");
}

/// One handler serves all of a library's functions: an attribute of the call says which is meant.
template <std::uint32_t Traits>
object xla_handler() {
  void* (*handler)(const ffi::frame*) = [](const ffi::frame* call) {
    return ffi::serve(*call, Traits, function_for_xla);
  };
  return own(PyCapsule_New(reinterpret_cast<void*>(handler), nullptr, nullptr));
}

/// (kind, container, usage), in the words that the Python package reads.
inline object describe_type(const binding::parameter& type) {
  constexpr const char* kinds[] = {"bool",  "int",  "float", "complex", "str",  "other",
                                   "other", "view", "array", "other",   "other"};
  constexpr const char* containers[] = {"none", "optional", "list", "optional list"};
  constexpr const char* usages[] = {"reads", "writes", "unknown"};
  return build("(sss)", kinds[static_cast<int>(type.holds)],
               containers[(type.is_list ? 2 : 0) + (type.is_optional ? 1 : 0)],
               usages[static_cast<int>(type.use)]);
}

/// A number's element type, or the C++ type of what no op can pass.
inline std::string type_detail(const python_overload& overload, int position) {
  const binding::parameter& type = overload.parameters[position];
  if (type.holds == category::foreign) return overload.foreign_type_of(position)->cpp_name();
  if (type.holds == category::stream) return "devspan::stream_ref";
  if (type.holds == category::address) return "devspan::device_address";
  if (type.holds == category::bytes) return "a struct";
  return type.is_number() ? type.type.name() : "";
}

/// (element type, lanes, rank, layout, alignment) of a typed view, else `None`. With several lanes,
/// the type is that of one. A free type is empty, and a free rank is `None`.
inline object describe_view(const view_spec* wanted) {
  if (wanted == nullptr) return borrow(Py_None);
  constexpr const char* layouts[] = {"span", "contiguous", "strided", "host"};
  const bool is_vector = wanted->named_type().lanes > 1 && wanted->lane().bits >= 8;
  const dtype element = is_vector ? wanted->lane() : wanted->type;
  const object rank = wanted->takes_any_rank() ? borrow(Py_None) : build("i", wanted->rank);
  return build("(sIOsK)", element.bits == 0 ? "" : element.name().c_str(),
               is_vector ? wanted->vector.lanes : 1U, rank.get(),
               layouts[static_cast<int>(wanted->kind)],
               static_cast<unsigned long long>(wanted->alignment));
}

/// Modules outlive the release that built them, so a key may be added here but never changed. The
/// records of release 0.2 have no "revision", and none of the keys after it.
DEVSPAN_DETAIL_COMPACT inline object describe_record(const python_function& function,
                                                     const python_overload& overload,
                                                     PyObject* add_name) {
  const object names = build("[]");
  const object parameters = build("[]");
  const object details = build("[]");
  const object views = build("[]");
  const object defaults = build("{}");
  for (int at = 0; at < overload.arity; ++at) {
    append_to(names, build("s", overload.names[at]));
    append_to(parameters, describe_type(overload.parameters[at]));
    append_to(details, build("s", type_detail(overload, at).c_str()));
    append_to(views, describe_view(overload.parameters[at].spec));
    if (const object& given = overload.defaults[magnitude(at)]) {
      is_yes(PyDict_SetItemString(defaults.get(), overload.names[at], given.get()));
    }
  }
  const object results = build("[]");
  for (int at = 0; at < overload.result_count; ++at)
    append_to(results, describe_type(overload.results[at]));
  return build("{s:s,s:O,s:O,s:O,s:O,s:O,s:i,s:O,s:O,s:O,s:O,s:O}", "full_name",
               function.full_name.c_str(), "names", names.get(), "parameters", parameters.get(),
               "results", results.get(), "handler", xla_handler<0>().get(), "capturable_handler",
               xla_handler<ffi::capturable>().get(), "revision", 2, "details", details.get(),
               "views", views.get(), "defaults", defaults.get(), "takes_positional_names",
               overload.takes_positional_names ? Py_True : Py_False, "add_name", add_name);
}

/// The list `module.__devspan__[name]`, which is made if need be.
inline object records_of(PyObject* module, const char* name) {
  const object key = build("s", "__devspan__");
  const object functions =
      call_method(PyModule_GetDict(module), "setdefault", key.get(), build("{}").get());
  return call_method(functions.get(), "setdefault", build("s", name).get(), build("[]").get());
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
