// Describing a Python array by one of the three protocols, whoever made it.
#pragma once

#include "devspan/binding/value.hpp"
#include "devspan/python/array_interface.hpp"
#include "devspan/python/capsule.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// Which memory a parameter can take.
enum class side : std::uint8_t { device, host, either };

/// What a parameter asks of an array, and what is known of the array's type.
struct import_options {
  side memory = side::either;
  bool is_fresh = false;  ///< the framework has just allocated it for us, so it hides nothing
  const DLPackExchangeAPI* exchange = nullptr;
};

/// An array as its producer describes it, before any check against the driver.
struct imported_array : binding::array_value {
  imported_array(const any_view& described, object memory_owner = {},
                 object stream_owner = {}) noexcept
      : array_value(described), support(std::move(memory_owner)), stream(std::move(stream_owner)) {}

  object support;        ///< what keeps the memory alive besides the array, such as a capsule
  object stream;         ///< what keeps the view's stream alive, if anything needs to
  void* home = nullptr;  ///< in a call through the dispatcher, the `held_array` that it is part of
};

/// The C table that a type offers, or null.
inline const DLPackExchangeAPI* find_exchange(PyObject* type) {
  const object table = optional_attribute(type, "__dlpack_c_exchange_api__");
  if (!table || PyCapsule_IsValid(table.get(), "dlpack_exchange_api") == 0) return nullptr;
  auto* header = static_cast<DLPackExchangeAPIHeader*>(
      PyCapsule_GetPointer(table.get(), "dlpack_exchange_api"));
  while (header != nullptr && header->version.major != DLPACK_MAJOR_VERSION) {
    header = header->prev_api;
  }
  return reinterpret_cast<const DLPackExchangeAPI*>(header);
}

/// Passes on the failure of a function in the C table.
inline void check_exchange(int status) {
  if (status == 0) return;
  if (PyErr_Occurred() == nullptr) {
    PyErr_SetString(PyExc_BufferError, "the array refused to export");
  }
  throw raised();
}

/// The C table orders nothing, so a view takes the producer's current stream.
inline stream_ref current_stream(const DLPackExchangeAPI& table, const DLDevice& device) {
  void* stream = nullptr;
  if (const int type = device_type_of(device); type == kDLCUDA || type == kDLCUDAManaged) {
    check_exchange(table.current_work_stream(device.device_type, device.device_id, &stream));
  }
  return static_cast<CUstream>(stream);
}

inline imported_array read_exchange(PyObject* array, const DLPackExchangeAPI& table) {
  DLManagedTensorVersioned* tensor = nullptr;
  check_exchange(table.managed_tensor_from_py_object_no_sync(array, &tensor));
  object capsule = make_capsule(dlpack_ptr<DLManagedTensorVersioned>(tensor));
  const any_view view = describe_tensor(tensor, {});
  return {view.on(current_stream(table, tensor->dl_tensor.device)), std::move(capsule), nullptr};
}

[[noreturn]] inline void fail_on_host(PyObject* value) {
  fail(advice{remedy::move_to_gpu, "move it to the GPU, or use a host_view"}, errc::wrong_memory,
       "expected GPU memory, got data on the host (", type_name_of(value), ")");
}

/// Through `__dlpack__`. The producer is asked to make `stream` wait, which the view then takes.
inline imported_array read_dlpack(PyObject* array, side wanted,
                                  stream_ref stream = stream_ref::legacy()) {
  const placement where = ask_placement(array, stream);
  if (!where.for_device && wanted == side::device) fail_on_host(array);
  object capsule = ask_capsule(attribute(array, "__dlpack__"), where);
  const any_view view = read_capsule(capsule.get(), where.stream);
  return {view, shield(std::move(capsule)), nullptr};
}

[[noreturn]] inline void fail_not_an_array(PyObject* value, side wanted) {
  if (is_index(value) && wanted != side::host) {
    fail(errc::wrong_memory,
         "expected an array, got an integer, which has no type, shape or stream; ",
         "pass the array itself, or take a device_address and call make_span");
  }
  const bool holds_data =
      PyList_Check(value) || PyTuple_Check(value) || PyObject_CheckBuffer(value) != 0;
  if (holds_data && wanted == side::device) fail_on_host(value);
  fail(errc::wrong_memory, "expected an array with __dlpack__",
       wanted == side::host ? "" : " or __cuda_array_interface__", ", got ", type_name_of(value),
       "; convert it to an array");
}

/// By the best protocol that the array has. A refusal is passed on, never retried by a laxer one.
inline imported_array read_by_protocol(PyObject* array, const import_options& wanted) {
  if (wanted.exchange != nullptr) return read_exchange(array, *wanted.exchange);
  if (optional_attribute(array, "__dlpack__")) return read_dlpack(array, wanted.memory);
  const object entries = optional_attribute(array, "__cuda_array_interface__");
  if (!entries) fail_not_an_array(array, wanted.memory);
  const any_view view = read_interface(entries.get());
  return {view, nullptr, borrow(is_real(view.stream()) ? array : nullptr)};
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
