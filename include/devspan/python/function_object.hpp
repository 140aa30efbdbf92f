// The Python object of a bound function.
//
// It is a built-in function, so that `inspect`, `help` and the stub generators all understand it.
// Its `__self__` is a handle to the `python_function`.
#pragma once

#include <exception>
#include <new>
#include <stdexcept>
#include <string>

#include "devspan/python/call.hpp"
#include "devspan/python/documentation.hpp"
#include "devspan/python/library.hpp"
#include "devspan/python/record.hpp"

#ifdef __GLIBCXX__
#include <cxxabi.h>
#endif

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

template <class... Kinds>
bool is_any_of(const std::exception& failure) noexcept {
  return ((dynamic_cast<const Kinds*>(&failure) != nullptr) || ...);
}

/// Raises what a function threw as the binders would, for a function that has none.
DEVSPAN_DETAIL_COLD inline void raise_without_binder(const std::exception_ptr& thrown) noexcept {
  try {
    translate(thrown);
  } catch (const std::exception& failure) {
    PyObject* type = PyExc_RuntimeError;
    if (is_any_of<std::bad_alloc>(failure)) type = PyExc_MemoryError;
    if (is_any_of<std::out_of_range>(failure)) type = PyExc_IndexError;
    if (is_any_of<std::overflow_error>(failure)) type = PyExc_OverflowError;
    if (is_any_of<std::invalid_argument, std::domain_error, std::length_error, std::range_error>(
            failure)) {
      type = PyExc_ValueError;
    }
    PyErr_SetString(type, failure.what());
  } catch (...) {
    PyErr_SetString(PyExc_SystemError, "devspan: the function threw an unknown exception");
  }
}

/// Raises what a function threw through the module's own translators, by throwing it again inside
/// a function of the binder's.
DEVSPAN_DETAIL_COLD inline void raise_through(const binder_hooks& binder,
                                              std::exception_ptr thrown) {
  static std::exception_ptr pending;  // the GIL guards it
  const object thrower(
      binder.make_callable([] { std::rethrow_exception(std::exchange(pending, nullptr)); }));
  pending = std::move(thrown);
  const object no_result(try_call(thrower.get()));
}

/// The result of a vectorcall, or null with an exception raised.
inline PyObject* call_from_python(const python_function& function, PyObject* const* arguments,
                                  Py_ssize_t positional, PyObject* keywords,
                                  const void* kernels_grid = nullptr) {
  try {
    return python_call(function, arguments, static_cast<int>(positional), keywords)
        .run(kernels_grid)
        .release();
#ifdef __GLIBCXX__
  } catch (const __cxxabiv1::__forced_unwind&) {
    throw;  // Python is ending this thread, at shutdown
#endif
  } catch (...) {
    function.binder != nullptr ? raise_through(*function.binder, std::current_exception())
                               : raise_without_binder(std::current_exception());
    return nullptr;
  }
}

class function_handle {
 public:
  static object make(python_function& function) {
    if (type() == nullptr) type() = make_type().release();
    object result = own(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type()), 0));
    reinterpret_cast<instance*>(result.get())->function = &function;
    return result;
  }

  static python_function& function_in(PyObject* self) noexcept {
    return *reinterpret_cast<instance*>(self)->function;
  }

  /// What Python calls.
  static PyObject* call(PyObject* self, PyObject* const* arguments, Py_ssize_t positional,
                        PyObject* keywords) {
    return call_from_python(function_in(self), arguments, positional, keywords);
  }

 private:
  struct instance {
    PyObject head;
    python_function* function;
  };

  static PyObject*& type() noexcept {
    static PyObject* made = nullptr;
    return made;
  }

  /// A built-in function is pickled as an attribute of its `__self__`, so this stands for the
  /// module. One from `devspan.load` says itself how to get it again.
  static PyObject* reduce(PyObject* self, PyObject* /*none*/) noexcept {
    return guarded([&] {
      PyObject* const module = function_in(self).module;
      if (object recipe = optional_attribute(module, "__devspan_recipe__")) return recipe;
      return build("(O(O))", attribute(module_named("importlib").get(), "import_module").get(),
                   attribute(module, "__name__").get());
    });
  }

  /// Lets XLA's calls find the function by another name.
  static PyObject* add_name(PyObject* self, PyObject* name) noexcept {
    return guarded([&] {
      function_names::add(text_of(name), function_in(self));
      return borrow(Py_None);
    });
  }

  static object make_type() {
    static PyMethodDef methods[] = {{"__reduce__", &reduce, METH_NOARGS, nullptr},
                                    {"add_name", &add_name, METH_O, nullptr},
                                    {}};
    PyType_Slot slots[] = {
        {Py_tp_methods, methods}, {Py_tp_new, reinterpret_cast<void*>(&refuse_new)}, {}};
    PyType_Spec spec{"devspan.Function", sizeof(instance), 0, Py_TPFLAGS_DEFAULT, slots};
    return own(PyType_FromSpec(&spec));
  }
};

/// The function that this library has bound as `module.name`, or null.
inline python_function* find_function(PyObject* module, const char* name) {
  const std::string full_name = text_of(attribute(module, "__name__").get()) + '.' + name;
  const python_function* found = function_names::find(full_name);
  return found != nullptr && found->module == module ? const_cast<python_function*>(found)
                                                     : nullptr;
}

/// A function with no overloads yet. It is not put into the module.
DEVSPAN_DETAIL_COMPACT inline python_function& make_function(PyObject* module, const char* name,
                                                             const binder_hooks* binder) {
  const object module_name = attribute(module, "__name__");
  python_function& function = *new python_function;
  function.own_name = name;
  function.name = function.own_name.c_str();
  function.full_name = text_of(module_name.get()) + '.' + name;
  function.module = borrow(module).release();
  function.binder = binder;
  function.method = {
      function.name,
      reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(&function_handle::call)),
      METH_FASTCALL | METH_KEYWORDS, nullptr};
  function.builtin = own(PyCFunction_NewEx(&function.method, function_handle::make(function).get(),
                                           module_name.get()))
                         .release();
  function_names::add(function.full_name, function);
  return function;
}

/// Puts an overload last in the function's list.
DEVSPAN_DETAIL_COMPACT inline const python_overload& link_overload(python_function& function,
                                                                   python_overload&& given) {
  python_overload* const previous =
      function.overloads.empty() ? nullptr : &function.overloads.back();
  python_overload& added = function.overloads.emplace_back(std::move(given));
  added.complete();
  for (int at = 0; at < added.arity; ++at) {
    const side memory = side_of(added.parameters[at].spec);
    if (!added.parameters[at].is_array()) continue;
    function.takes_host_arrays = function.takes_host_arrays || memory != side::device;
    function.takes_device_arrays = function.takes_device_arrays || memory != side::host;
  }
  (previous != nullptr ? previous->next : function.first) = &added;
  return added;
}

/// The same, and brings the documentation and the module's records up to date.
DEVSPAN_DETAIL_COMPACT inline void add_overload(python_function& function, python_overload given) {
  const python_overload& added = link_overload(function, std::move(given));
  function.documentation = document(function);
  function.method.ml_doc = function.documentation.c_str();
  const object handle = attribute(function.builtin, "__self__");
  append_to(records_of(function.module, function.name),
            describe_record(function, added, attribute(handle.get(), "add_name").get()));
}

/// Adds a function of a library from `devspan.load` to its module.
DEVSPAN_DETAIL_COMPACT inline void add_declared(PyObject* module, const declaration& declared,
                                                python_overload overload,
                                                const binder_hooks* binder) {
  overload.takes_positional_names = declared.are_names_from_source;
  for (const declared_parameter& each : declared.parameters) {
    overload.own_names.emplace_back(each.name);
    overload.defaults.emplace_back();
    try {
      if (each.give_default != nullptr) overload.defaults.back() = object_from(each.give_default);
    } catch (const error&) {  // NOLINT(bugprone-empty-catch): the argument is then required
    }
  }
  if (declared.parameters.size() != 0 && declared.parameters.size() != magnitude(overload.arity)) {
    fail(errc::invalid_argument, declared.name, "(): expected one name for each of its ",
         overload.arity, " parameters, got ", declared.parameters.size());
  }
  python_function* function = find_function(module, declared.name);
  if (function == nullptr) function = &make_function(module, declared.name, binder);
  add_overload(*function, std::move(overload));
  is_yes(PyObject_SetAttrString(module, declared.name, function->builtin));
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
