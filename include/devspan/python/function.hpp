// A bound function, with what Python knows of it beyond the description.
#pragma once

#include "devspan/python/object.hpp"

#include <atomic>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "devspan/binding/thunk.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// How a binder converts one parameter's type.
struct foreign_type {
  /// Null if the caster declines. It may throw its reason instead.
  std::unique_ptr<binding::foreign_value> (*load)(PyObject* given, bool may_convert) = nullptr;
  std::string (*cpp_name)() = nullptr;
};

struct python_overload : binding::overload {
  std::vector<std::string> own_names;
  std::vector<const char*> name_pointers;
  bool takes_positional_names = false;  ///< "arg0" and so on, besides the names from the source
  std::vector<object> defaults;         ///< null where a parameter has none
  const foreign_type* foreign_types = nullptr;  ///< one for each parameter, if there is a binder
  std::string doc;

  [[nodiscard]] const foreign_type* foreign_type_of(int position) const noexcept {
    const bool has_one = foreign_types != nullptr && foreign_types[position].load != nullptr;
    return has_one ? &foreign_types[position] : nullptr;
  }

  /// Completes the names and the defaults. An optional at the end defaults to `None`.
  void complete() {
    for (int at = static_cast<int>(own_names.size()); at < arity; ++at) {
      own_names.push_back(binding::positional_name(at));
    }
    for (const std::string& each : own_names) name_pointers.push_back(each.c_str());
    names = name_pointers.data();
    defaults.resize(magnitude(arity));
    for (int at = arity - 1; at >= 0; --at) {
      object& given = defaults[magnitude(at)];
      if (!given && !parameters[at].is_optional) break;
      if (!given) given = borrow(Py_None);
    }
  }
};

inline const python_overload& as_python(const binding::overload& any) noexcept {
  return static_cast<const python_overload&>(any);
}

/// What a function needs of pybind11 or nanobind, if it was bound in one of their modules.
struct binder_hooks {
  /// A new function of the binder's that calls `body`.
  PyObject* (*make_callable)(void (*body)());
  /// Binds, with the binder's `def`, a function that passes its arguments on to `function`.
  void (*define)(PyObject* module, struct python_function& function);
};

/// Once it has a name in `function_names` it is never freed, since XLA may call it at any time.
struct python_function : binding::function {
  std::string own_name;
  std::string full_name;  ///< with the module's
  PyObject* module = nullptr;
  const binder_hooks* binder = nullptr;
  std::list<python_overload> overloads;
  bool takes_host_arrays = false;
  bool takes_device_arrays = false;

  std::string documentation;
  PyMethodDef method{};
  PyObject* builtin = nullptr;  ///< what Python calls
};

/// The names by which XLA's calls find this library's functions. XLA reads it without the GIL.
class function_names {
 public:
  static void add(std::string name, const python_function& function) {
    newest() = new entry{std::move(name), &function, newest().load()};
  }

  static const python_function* find(std::string_view name) noexcept {
    const entry* found = newest().load();
    while (found != nullptr && found->name != name) found = found->older;
    return found != nullptr ? found->function : nullptr;
  }

 private:
  struct entry {
    std::string name;
    const python_function* function;
    const entry* older;
  };

  static std::atomic<const entry*>& newest() noexcept {
    static std::atomic<const entry*> head{nullptr};
    return head;
  }
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
