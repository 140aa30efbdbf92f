// References to Python objects, and the GIL that guards them.
#pragma once

#include <Python.h>

#include <memory>

#include "devspan/core/config.hpp"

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

}  // namespace detail::py
DEVSPAN_DETAIL_END
