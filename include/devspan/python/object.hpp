// The little of the CPython API that the casters need: references, the GIL, and exceptions.
#pragma once

#include <Python.h>

#include <exception>
#include <memory>
#include <string>
#include <utility>

#include "devspan/core/error.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

inline bool is_shutting_down() noexcept {
#if PY_VERSION_HEX >= 0x030D0000
  return Py_IsInitialized() == 0 || Py_IsFinalizing() != 0;
#else
  return Py_IsInitialized() == 0 || _Py_IsFinalizing() != 0;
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

/// Runs a release that may wait for the GPU, whose host callbacks may in turn wait for the GIL. At
/// shutdown it leaks instead.
template <class Release>
void release_without_gil(const Release& release) noexcept {
  if (is_shutting_down()) return;
  PyThreadState* state = PyGILState_Check() != 0 ? PyEval_SaveThread() : nullptr;
  release();
  if (state != nullptr) PyEval_RestoreThread(state);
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
  return own(PyObject_CallMethodNoArgs(owner, key.get()));
}

inline object call(const object& function, const object& arguments, const object& keywords = {}) {
  return own(PyObject_Call(function.get(), arguments.get(), keywords.get()));
}

/// `Py_BuildValue`.
template <class... Values>
object build(const char* format, Values... values) {
  return own(Py_BuildValue(format, values...));
}

inline object module_named(const char* module) { return own(PyImport_ImportModule(module)); }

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

inline const char* type_name_of(PyObject* value) noexcept { return Py_TYPE(value)->tp_name; }

}  // namespace detail::py
DEVSPAN_DETAIL_END
