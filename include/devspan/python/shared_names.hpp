// Lets `python::def` and the binder's own `def` give overloads to one name.
//
// A binder adds an overload to whatever it finds under the name, and that must be a function of its
// own. So while a module's definition runs, looking up a name from `python::def` gives a binder's
// function that passes its arguments on. If the binder extends that, it stores the result itself.
// The first look-up from any other code ends this.
#pragma once

#include <vector>

#include "devspan/python/function_object.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

class module_in_definition {
 public:
  /// Notes that the code which is running now is defining `module`.
  static void begin(PyObject* module) {
    if (!PyModule_CheckExact(module)) return;  // it has begun, or has a class of the user's
    static PyObject* const type = make_type().release();
    is_yes(PyDict_SetItem(frames(), module, current_frame()));
    is_yes(PyObject_SetAttrString(module, "__class__", type));
  }

 private:
  /// For each such module, the Python frame that called its definition.
  static PyObject* frames() {
    static PyObject* const all = build("{}").release();
    return all;
  }

  static PyObject* current_frame() noexcept {
    auto* const frame = reinterpret_cast<PyObject*>(PyEval_GetFrame());
    return frame != nullptr ? frame : Py_None;
  }

  static PyObject* look_up(PyObject* module, PyObject* key) noexcept {
    return guarded([&] {
      if (PyDict_GetItem(frames(), module) != current_frame()) {
        is_yes(PyObject_SetAttrString(module, "__class__",
                                      reinterpret_cast<PyObject*>(&PyModule_Type)));
        is_yes(PyDict_DelItem(frames(), module));
        return own(PyObject_GetAttr(module, key));
      }
      object found = own(PyObject_GenericGetAttr(module, key));
      python_function* const ours =
          PyCFunction_Check(found.get()) ? find_function(module, text_of(key).c_str()) : nullptr;
      return ours != nullptr && ours->builtin == found.get() ? as_binders_function(*ours)
                                                             : std::move(found);
    });
  }

  static object as_binders_function(python_function& function) {
    PyObject* const members = PyModule_GetDict(function.module);
    is_yes(PyDict_DelItemString(members, function.name));
    function.binder->define(function.module, function);
    object defined = borrow(PyDict_GetItemString(members, function.name));
    is_yes(PyDict_SetItemString(members, function.name, function.builtin));
    return defined;
  }

  static object make_type() {
    PyType_Slot slots[] = {{Py_tp_getattro, reinterpret_cast<void*>(&look_up)}, {}};
    PyType_Spec spec{"devspan.ModuleInDefinition", 0, 0, Py_TPFLAGS_DEFAULT, slots};
    return own(PyType_FromSpecWithBases(&spec, build("(O)", &PyModule_Type).get()));
  }
};

/// The body of the binder's function that passes its arguments on. Returns null if `function`
/// refused them, and the binder has overloads of its own to try.
inline object pass_on(const python_function& function, PyObject* positional, PyObject* named) {
  const object keywords = own(PySequence_Tuple(named));
  std::vector<PyObject*> arguments;
  arguments.reserve(magnitude(PyTuple_Size(positional) + PyTuple_Size(keywords.get())));
  for (Py_ssize_t at = 0; at < PyTuple_Size(positional); ++at)
    arguments.push_back(PyTuple_GetItem(positional, at));
  for (Py_ssize_t at = 0; at < PyTuple_Size(keywords.get()); ++at)
    arguments.push_back(PyDict_GetItem(named, item(keywords, at)));

  python_call call(function, arguments.data(), static_cast<int>(PyTuple_Size(positional)),
                   keywords.get());
  try {
    return call.run();
  } catch (const error&) {
    const bool is_shared =
        PyDict_GetItemString(PyModule_GetDict(function.module), function.name) != function.builtin;
    if (is_shared && call.chosen == nullptr) return nullptr;
    throw;
  }
}

/// The function for another overload from `python::def`, which is put into the module if it is new.
DEVSPAN_DETAIL_COMPACT inline python_function& open_function(PyObject* module, const char* name,
                                                             const binder_hooks& binder) {
  if (python_function* known = find_function(module, name)) return *known;
  python_function& function = make_function(module, name, &binder);
  PyObject* const members = PyModule_GetDict(module);
  if (PyDict_GetItemString(members, name) != nullptr) {
    binder.define(module, function);
  } else {
    is_yes(PyDict_SetItemString(members, name, function.builtin));
    module_in_definition::begin(module);
  }
  return function;
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
