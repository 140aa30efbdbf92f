// Integers, lists of them, addresses and streams, from Python objects.
#pragma once

#include "devspan/python/object.hpp"

#include "devspan/driver/pointer.hpp"
#include "devspan/views/describe.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

inline bool is_index(PyObject* value) noexcept {
  return PyIndex_Check(value) != 0 && !PyBool_Check(value);
}

/// `what` names the value in messages.
inline index_t to_integer(PyObject* value, const char* what) {
  if (!PyLong_CheckExact(value) && !is_index(value)) {
    fail(errc::dtype_mismatch, "expected an integer for ", what, ", got ", type_name_of(value),
         PyFloat_Check(value) ? ", which may have lost its low digits; keep it as an int" : "");
  }
  int overflow = 0;
  const long long result = PyLong_AsLongLongAndOverflow(value, &overflow);
  if (result == -1 && PyErr_Occurred() != nullptr) throw raised();
  if (overflow != 0)
    fail(errc::overflow, "expected ", what, " below 2^63 in size, got a larger one");
  return result;
}

inline std::uintptr_t to_address(PyObject* value) {
  const index_t address = to_integer(value, "an address");
  if (address >= 0) return static_cast<std::uintptr_t>(address);
  if (address >= INT32_MIN) fail_unknown(static_cast<std::uintptr_t>(address));  // says "truncated"
  fail(errc::invalid_argument, "expected an address, got the negative number ", address);
}

/// A copy of a tuple's or list's items, which Python code that runs meanwhile cannot change.
inline object to_tuple(PyObject* sequence, const char* what) {
  if (PyTuple_CheckExact(sequence)) return borrow(sequence);
  if (!PyTuple_Check(sequence) && !PyList_Check(sequence)) {
    fail(errc::invalid_argument, "expected a tuple for ", what, ", got ", type_name_of(sequence));
  }
  return own(PySequence_Tuple(sequence));
}

inline object to_pair(PyObject* sequence, const char* what) {
  object pair = to_tuple(sequence, what);
  if (const index_t size = PyTuple_Size(pair.get()); size != 2) {
    fail(errc::invalid_argument, "expected two items for ", what, ", got ", size);
  }
  return pair;
}

inline PyObject* item(const object& tuple, Py_ssize_t index) noexcept {
#ifdef Py_LIMITED_API
  return PyTuple_GetItem(tuple.get(), index);
#else
  return PyTuple_GET_ITEM(tuple.get(), index);
#endif
}

/// Reads one integer for each axis, and returns the rank.
inline int to_dims(PyObject* sequence, const char* what, index_t (&values)[max_rank]) {
  const object tuple = to_tuple(sequence, what);
  const Py_ssize_t rank = PyTuple_Size(tuple.get());
  require_rank(rank);
  for (Py_ssize_t axis = 0; axis < rank; ++axis) values[axis] = to_integer(item(tuple, axis), what);
  return static_cast<int>(rank);
}

inline object from_dims(dims_ref values, index_t unit = 1) {
  object tuple = own(PyTuple_New(values.size()));
  for (int axis = 0; axis < values.size(); ++axis) {
    PyTuple_SetItem(tuple.get(), axis,
                    own(PyLong_FromLongLong(wrapping_product(values[axis], unit))).release());
  }
  return tuple;
}

/// A stream from its handle, or from `None`.
inline stream_ref stream_from_handle(PyObject* handle) {
  const index_t value = handle == Py_None ? 0 : to_integer(handle, "a stream's handle");
  if (value < -1) fail(errc::invalid_argument, "expected a stream's handle, got ", value);
  return stream_ref::from_handle(value);
}

/// A stream from its handle, `None`, or any framework's stream object.
inline stream_ref to_stream(PyObject* value) {
  if (value == Py_None || is_index(value)) return stream_from_handle(value);
  if (object protocol = optional_attribute(value, "__cuda_stream__")) {
    if (PyCallable_Check(protocol.get()) != 0) protocol = call(protocol, build("()"));
    return stream_from_handle(item(to_pair(protocol.get(), "__cuda_stream__"), 1));
  }
  for (const char* key : {"ptr", "cuda_stream", "handle"}) {
    object handle = optional_attribute(value, key);
    if (!handle || optional_attribute(value, "shape")) continue;  // an array has a `ptr` too
    if (!PyLong_Check(handle.get()) && !PyFloat_Check(handle.get())) {
      // A ctypes pointer has a value; cuda.bindings' handles convert with int().
      object inner = optional_attribute(handle.get(), "value");
      if (inner || PyNumber_Check(handle.get()) != 0) {
        handle = inner ? std::move(inner) : own(PyNumber_Long(handle.get()));
      }
    }
    return stream_from_handle(handle.get());
  }
  fail(errc::dtype_mismatch, "expected a CUDA stream, an integer handle or None, got ",
       type_name_of(value));
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
