// The little of the CPython API that the casters need: references, the GIL, and exceptions.
#pragma once

#include <Python.h>

#include <exception>
#include <memory>
#include <string>
#include <utility>

#include "devspan/core/error.hpp"

#ifdef Py_GIL_DISABLED
#error "devspan: the casters rely on the GIL. Build for a Python that is not free-threaded."
#endif
#if defined(Py_LIMITED_API) && Py_LIMITED_API + 0 < 0x030C0000
#error "devspan: the casters need the limited API of Python 3.12. Set Py_LIMITED_API to 0x030C0000."
#endif

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// Python says that it is not initialised from the moment that other threads may no longer run.
inline bool is_shutting_down() noexcept { return Py_IsInitialized() == 0; }

/// Whether this thread holds the GIL. The limited API can only say whether Python knows the thread.
inline bool may_hold_gil() noexcept {
#ifdef Py_LIMITED_API
  return PyGILState_GetThisThreadState() != nullptr;
#else
  return PyGILState_Check() != 0;
#endif
}

/// Holds the GIL, whether or not the thread already did.
class gil {
 public:
  gil() noexcept : state_(PyGILState_Ensure()) {}
  ~gil() { PyGILState_Release(state_); }
  gil(const gil&) = delete;
  gil& operator=(const gil&) = delete;

 private:
  PyGILState_STATE state_;
};

/// Runs something that may wait for the GPU, whose host callbacks may in turn wait for the GIL.
template <class Wait>
void without_gil(const Wait& wait) {
  if (!may_hold_gil()) return wait();
  const gil lock;
  struct released {
    ~released() { PyEval_RestoreThread(state); }
    PyThreadState* state;
  } const meanwhile{PyEval_SaveThread()};
  wait();
}

struct decref {
  void operator()(PyObject* value) const noexcept { Py_DECREF(value); }
};

/// A reference, for code that holds the GIL.
using object = std::unique_ptr<PyObject, decref>;

inline object borrow(PyObject* value) noexcept {
  Py_XINCREF(value);
  return object(value);
}

inline PyObject* type_of(PyObject* value) noexcept {
  return reinterpret_cast<PyObject*>(Py_TYPE(value));
}

/// Deletes, from any thread, something that holds references. At shutdown it leaks instead.
struct delete_with_gil {
  template <class T>
  void operator()(T* holder) const noexcept {
    if (is_shutting_down()) return;
    const gil lock;
    delete holder;
  }
};

/// The exception that was being raised in Python, on its way through C++.
class raised : public std::exception {
 public:
  raised() : parts_(new parts, delete_with_gil{}) {
    PyObject* fetched[3] = {};
    PyErr_Fetch(&fetched[0], &fetched[1], &fetched[2]);
    *parts_ = {object(fetched[0]), object(fetched[1]), object(fetched[2])};
  }

  [[nodiscard]] const char* what() const noexcept override {
    return "devspan: a call into Python raised an exception";
  }

  [[nodiscard]] bool is(PyObject* type) const noexcept {
    return PyErr_GivenExceptionMatches(parts_->type.get(), type) != 0;
  }

  /// Whether the exception's type or message has these words.
  [[nodiscard]] bool mentions(const char* words) const;

  void restore() const noexcept {
    PyErr_Restore(borrow(parts_->type.get()).release(), borrow(parts_->value.get()).release(),
                  borrow(parts_->traceback.get()).release());
  }

 private:
  struct parts {
    object type;
    object value;
    object traceback;
  };

  std::shared_ptr<parts> parts_;
};

/// Takes the result of a call into Python, and throws if the call failed.
inline object own(PyObject* result) {
  if (result == nullptr) throw raised();
  return object(result);
}

/// Whether the pending exception is a `type`; if so, it is cleared.
inline bool forgive(PyObject* type) noexcept {
  if (PyErr_ExceptionMatches(type) == 0) return false;
  PyErr_Clear();
  return true;
}

/// Raises one of the library's own exceptions in Python. Any other is thrown on.
inline void translate(const std::exception_ptr& exception) {
  try {
    if (exception) std::rethrow_exception(exception);
  } catch (const raised& original) {
    original.restore();
  } catch (const error& refusal) {
    const errc code = refusal.code();
    const bool is_type =
        code == errc::dtype_mismatch || code == errc::rank_mismatch || code == errc::wrong_memory;
    PyErr_SetString(is_type              ? PyExc_TypeError
                    : code == errc::cuda ? PyExc_RuntimeError
                                         : PyExc_ValueError,
                    refusal.what());
  }
}

/// For functions that Python calls: the result of `body`, or null with its exception raised.
template <class Body>
PyObject* guarded(const Body& body) noexcept {
  try {
    try {
      return body().release();
    } catch (...) {
      translate(std::current_exception());
    }
  } catch (const std::exception& other) {
    PyErr_SetString(PyExc_RuntimeError, other.what());
  }
  return nullptr;
}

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

/// A property or a method of no arguments, for calls that come at every array. Where the last type
/// seen has it in C, it is reached without a look-up. Declared `static`, and guarded by the GIL.
class quick_member {
 public:
  constexpr explicit quick_member(const char* text) noexcept : key_(text) {}

  object get(PyObject* owner) {
    if (!is_of_kind(owner, &PyGetSetDescr_Type)) return attribute(owner, key_);
#ifdef Py_LIMITED_API
    const auto read =
        reinterpret_cast<descrgetfunc>(PyType_GetSlot(&PyGetSetDescr_Type, Py_tp_descr_get));
#else
    const descrgetfunc read = PyGetSetDescr_Type.tp_descr_get;
#endif
    return own(read(descriptor_, owner, type_));
  }

  object call(PyObject* owner) {
    if (!is_of_kind(owner, &PyMethodDescr_Type)) return call_method(owner, key_);
    return own(PyObject_Vectorcall(descriptor_, &owner, 1, nullptr));
  }

 private:
  bool is_of_kind(PyObject* owner, PyTypeObject* kind) {
    if (type_of(owner) != type_) remember(type_of(owner));
    return descriptor_ != nullptr && Py_TYPE(descriptor_) == kind;
  }

  void remember(PyObject* type) {
    object found = optional_attribute(type, key_.get());
    const object old_descriptor(std::exchange(descriptor_, found.release()));
    const object old_type(std::exchange(type_, borrow(type).release()));
  }

  name key_;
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

inline bool is_true(const object& value) {
  return value.get() != Py_False && is_yes(PyObject_IsTrue(value.get()));
}

inline std::string text_of(PyObject* value) {
  const object text = own(PyObject_Str(value));
  const object bytes = own(PyUnicode_AsEncodedString(text.get(), "ascii", "backslashreplace"));
  return PyBytes_AsString(bytes.get());
}

inline bool raised::mentions(const char* words) const {
  const std::string type = text_of(parts_->type.get());
  const std::string message = parts_->value ? text_of(parts_->value.get()) : "";
  return (type + message).find(words) != std::string::npos;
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
