// Python's exceptions on their way through C++, and devspan's on their way to Python.
#pragma once

#include "devspan/python/reference.hpp"

#include <exception>
#include <memory>
#include <string>

#include "devspan/core/error.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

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

  /// The exception's type and message.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool mentions(const char* words) const {
    return text().find(words) != std::string::npos;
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

/// Calls `release`, which may run Python code, with any pending exception set aside.
template <class Release>
void sparing_exception(const Release& release) noexcept {
  PyObject* pending[3] = {};
  PyErr_Fetch(&pending[0], &pending[1], &pending[2]);
  release();
  PyErr_Restore(pending[0], pending[1], pending[2]);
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
  } catch (const index_error& found) {
    PyErr_SetString(PyExc_IndexError, found.what());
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

inline std::string text_of(PyObject* value) {
  const object text = own(PyObject_Str(value));
  const object bytes = own(PyUnicode_AsEncodedString(text.get(), "ascii", "backslashreplace"));
  return PyBytes_AsString(bytes.get());
}

inline std::string raised::text() const {
  const std::string type = text_of(parts_->type.get());
  return parts_->value ? type + ": " + text_of(parts_->value.get()) : type;
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
