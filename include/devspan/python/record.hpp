// What `python::def` remembers of a function: in C++, for its refusals and for XLA, and in the
// module's `__devspan__`, from which the Python package makes PyTorch's and JAX's ops.
#pragma once

#include "devspan/python/object.hpp"

#include <atomic>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "devspan/xla/handler.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// One overload of a bound function. It is never freed, since XLA may call it at any time.
struct record {
  std::string name;
  std::string full_name;  ///< with the module's
  int arity = 0;
  const binding::parameter* parameters = nullptr;
  const std::string* names = nullptr;

  /// Adds why this overload refuses these arguments.
  void (*explain)(const record&, PyObject* const* arguments, binding::refusals&) = nullptr;
  /// `ffi::try_call`, or null if XLA cannot call the function.
  bool (*try_xla_call)(const record&, const ffi::frame&, const placement&,
                       binding::refusals&) = nullptr;

  record* older = nullptr;  ///< the library's previous record, of any function
  record* first_overload = this;
  record* next_overload = nullptr;
};

/// The head of this library's list of records.
inline std::atomic<record*>& newest_record() noexcept {
  static std::atomic<record*> newest{nullptr};
  return newest;
}

/// The module's name may be left out of `wanted`, where the library has only one module.
inline record* find_record(std::string_view wanted) noexcept {
  record* found = newest_record().load();
  while (found != nullptr && found->full_name != wanted && found->name != wanted) {
    found = found->older;
  }
  return found;
}

inline void call_for_xla(const ffi::frame& call, const placement& where) {
  const auto* name = static_cast<const ffi::text*>(
      ffi::find_attribute(call, "devspan.function", ffi::string_attribute));
  const record* found = name == nullptr ? nullptr : find_record({name->letters, name->size});
  if (found == nullptr || found->try_xla_call == nullptr) {
    fail(errc::invalid_argument,
         "expected a call that names one of this module's functions, got another; call it through "
         "devspan.jax.op");
  }
  binding::refusals refused(found->name.c_str());
  for (const record* each = found->first_overload; each != nullptr; each = each->next_overload) {
    if (each->try_xla_call != nullptr && each->try_xla_call(*each, call, where, refused)) return;
  }
  refused.raise();
}

/// One handler serves all of a library's functions: an attribute of the call says which is meant.
template <std::uint32_t Traits>
object xla_handler() {
  void* (*handler)(const ffi::frame*) = [](const ffi::frame* call) {
    return ffi::serve(*call, Traits, call_for_xla);
  };
  return own(PyCapsule_New(reinterpret_cast<void*>(handler), nullptr, nullptr));
}

/// (kind, container, usage), in the words that the Python package reads.
inline object describe_type(const binding::parameter& type) {
  constexpr const char* kinds[] = {"bool", "int", "float", "view", "array", "other"};
  constexpr const char* containers[] = {"none", "optional", "list"};
  constexpr const char* usages[] = {"reads", "writes", "unknown"};
  return build("(sss)", kinds[static_cast<int>(type.kind)],
               containers[static_cast<int>(type.held_in)], usages[static_cast<int>(type.use)]);
}

/// A function's results: none, one, or the members of a tuple.
template <class... Types>
struct type_list {
  static constexpr int size = sizeof...(Types);
  static constexpr binding::parameter types[] = {binding::classify<Types>()..., {}};
};
template <class Result>
struct results_of : type_list<Result> {};
template <>
struct results_of<void> : type_list<> {};
template <class... Types>
struct results_of<std::tuple<Types...>> : type_list<Types...> {};
template <class First, class Second>
struct results_of<std::pair<First, Second>> : type_list<First, Second> {};

inline void append_to(const object& list, const object& item) {
  is_yes(PyList_Append(list.get(), item.get()));
}

/// Modules outlive the release that built them, so a key may be added here but never changed. The
/// records of release 0.2 have no "revision".
inline object describe_record(const record& entry, const binding::parameter* results, int count) {
  const object names = build("[]");
  const object parameters = build("[]");
  for (int at = 0; at < entry.arity; ++at) {
    append_to(names, build("s", entry.names[at].c_str()));
    append_to(parameters, describe_type(entry.parameters[at]));
  }
  const object returned = build("[]");
  for (int at = 0; at < count; ++at) append_to(returned, describe_type(results[at]));
  return build("{s:i,s:s,s:O,s:O,s:O,s:O,s:O}", "revision", 2, "full_name", entry.full_name.c_str(),
               "names", names.get(), "parameters", parameters.get(), "results", returned.get(),
               "handler", xla_handler<0>().get(), "capturable_handler",
               xla_handler<ffi::capturable>().get());
}

/// Adds `entry` to this library's records, and to the overloads in `module.__devspan__[name]`.
DEVSPAN_DETAIL_COMPACT inline void publish(PyObject* module, record& entry,
                                           const binding::parameter* results, int count) {
  entry.full_name = text_of(attribute(module, "__name__").get()) + '.' + entry.name;
  object functions = optional_attribute(module, "__devspan__");
  if (!functions) {
    functions = build("{}");
    is_yes(PyObject_SetAttrString(module, "__devspan__", functions.get()));
  }
  const object overloads =
      call(attribute(functions.get(), "setdefault"), build("(s[])", entry.name.c_str()));
  if (record* previous = is_true(overloads) ? find_record(entry.full_name) : nullptr) {
    entry.first_overload = previous->first_overload;
    previous->next_overload = &entry;
  }
  entry.older = newest_record().load();
  newest_record().store(&entry);
  append_to(overloads, describe_record(entry, results, count));
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
