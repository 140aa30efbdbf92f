// Attributes, calls and modules: the little of the CPython API that the casters need.
#pragma once

#include "devspan/python/exception.hpp"

#include <memory>
#include <string>
#include <utility>

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// An attribute's name. Declared `static`, it is interned once, on first use, and needs no lock.
class name {
 public:
  constexpr explicit name(const char* text) noexcept : text_(text) {}

  [[nodiscard]] PyObject* get() {
    if (interned_ == nullptr) interned_ = own(PyUnicode_InternFromString(text_)).release();
    return interned_;
  }

 private:
  const char* text_;
  PyObject* interned_ = nullptr;
};

inline object attribute(PyObject* owner, name& key) {
  return own(PyObject_GetAttr(owner, key.get()));
}
inline object attribute(PyObject* owner, const char* key) {
  return own(PyObject_GetAttrString(owner, key));
}

/// Null if there is no such attribute.
inline object optional_attribute(PyObject* owner, PyObject* key) {
  PyObject* value = PyObject_GetAttr(owner, key);
  return value == nullptr && forgive(PyExc_AttributeError) ? nullptr : own(value);
}
inline object optional_attribute(PyObject* owner, const char* key) {
  return optional_attribute(owner, own(PyUnicode_FromString(key)).get());
}

inline object call_method(PyObject* owner, name& key) {
  return own(PyObject_VectorcallMethod(key.get(), &owner, 1, nullptr));
}

/// A property, for calls that come at every array. Where the last type seen has it in C, it is
/// reached without a look-up. Declared `static`, and guarded by the GIL.
class quick_member {
 public:
  constexpr explicit quick_member(const char* text) noexcept : key_(text) {}

  object get(PyObject* owner) {
    if (type_of(owner) != type_) remember(type_of(owner));
    return read_ != nullptr ? own(read_(descriptor_, owner, type_)) : attribute(owner, key_);
  }

 private:
  DEVSPAN_DETAIL_OUTLINED void remember(PyObject* type) {
    object found = optional_attribute(type, key_.get());
    read_ = found && Py_TYPE(found.get()) == &PyGetSetDescr_Type ? reader_of_getsets() : nullptr;
    const object old_descriptor(std::exchange(descriptor_, found.release()));
    const object old_type(std::exchange(type_, borrow(type).release()));
  }

  static descrgetfunc reader_of_getsets() noexcept {
#ifdef Py_LIMITED_API
    return reinterpret_cast<descrgetfunc>(PyType_GetSlot(&PyGetSetDescr_Type, Py_tp_descr_get));
#else
    return PyGetSetDescr_Type.tp_descr_get;
#endif
  }

  name key_;
  descrgetfunc read_ = nullptr;
  PyObject* type_ = nullptr;
  PyObject* descriptor_ = nullptr;
};

/// `function(arguments...)`, or null with the exception pending.
template <class... Arguments>
PyObject* try_call(PyObject* function, Arguments*... arguments) noexcept {
  PyObject* const list[] = {arguments..., nullptr};
  return PyObject_Vectorcall(function, list, sizeof...(Arguments), nullptr);
}

template <class... Arguments>
object call_method(PyObject* owner, const char* key, Arguments*... arguments) {
  return own(try_call(attribute(owner, key).get(), arguments...));
}

inline object call(const object& function, const object& arguments, const object& keywords = {}) {
  return own(PyObject_Call(function.get(), arguments.get(), keywords.get()));
}

/// A Python object that owns a C++ one, for a binder to keep until the call ends.
template <class T>
object as_object(std::unique_ptr<T> held) {
  object capsule = own(PyCapsule_New(held.get(), nullptr, [](PyObject* self) {
    delete static_cast<T*>(PyCapsule_GetPointer(self, nullptr));
  }));
  held.release();  // NOLINT(*-unused-return-value): the capsule has it
  return capsule;
}

/// The `tp_new` of a type that Python cannot make.
inline PyObject* refuse_new(PyTypeObject* type, PyObject* /*arguments*/,
                            PyObject* /*keywords*/) noexcept {
  return PyErr_Format(PyExc_TypeError, "devspan: only C++ can make an object of %R", type);
}

/// `Py_BuildValue`.
template <class... Values>
object build(const char* format, Values... values) {
  return own(Py_BuildValue(format, values...));
}

inline object module_named(const char* module) { return own(PyImport_ImportModule(module)); }

/// Null unless someone else has imported it.
inline object loaded_module(const char* module) noexcept {
  return borrow(PyDict_GetItemString(PyImport_GetModuleDict(), module));
}

/// Takes an answer that is negative on failure.
inline bool is_yes(int answer) {
  if (answer < 0) throw raised();
  return answer != 0;
}

inline void append_to(const object& list, const object& item) {
  is_yes(PyList_Append(list.get(), item.get()));
}

inline bool is_true(const object& value) {
  return value.get() != Py_False && is_yes(PyObject_IsTrue(value.get()));
}

/// An object's type, as part of a message.
struct type_name_of {
  explicit type_name_of(PyObject* object_of_it) noexcept : value(object_of_it) {}
  PyObject* value;
};

DEVSPAN_DETAIL_COLD inline void append(std::string& text, type_name_of part) {
  const object module = optional_attribute(type_of(part.value), "__module__");
  const std::string home = module ? text_of(module.get()) : "builtins";
  if (home != "builtins") text += home + '.';
  text += text_of(attribute(type_of(part.value), "__name__").get());
}

/// Whether `value` is an instance of `module.type`. The module is never imported for this.
inline bool is_instance(PyObject* value, const char* module, const char* type) {
  const object loaded = loaded_module(module);
  const object found = loaded ? optional_attribute(loaded.get(), type) : nullptr;
  return found && PyType_Check(found.get()) && is_yes(PyObject_IsInstance(value, found.get()));
}

/// Returns `body()`, called as in `with manager:`.
template <class Body>
auto within(const object& manager, const Body& body) {
  call_method(manager.get(), "__enter__");
  struct leave {
    ~leave() {
      const object left(PyObject_CallMethod(manager, "__exit__", "OOO", Py_None, Py_None, Py_None));
      if (!left) PyErr_WriteUnraisable(manager);
    }
    PyObject* manager;
  } const afterwards{manager.get()};
  return body();
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
