// Describes the array of any producer, by the route that is right and fastest for its type.
// A framework is never imported here: one that the array came from already is.
#pragma once

#include "devspan/python/array_object.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

enum class framework : std::uint8_t { unknown, torch, cupy, jax, numba, pycuda, devspan };

/// An array as its producer describes it, before any check against the driver.
struct offer {
  any_view view;
  framework origin;
  object support;  ///< what the view needs besides the array: a capsule, or CuPy's stream
};

/// Which memory a parameter can take.
enum class side : std::uint8_t { device, host, either };

struct route {
  framework origin = framework::unknown;
  const DLPackExchangeAPI* exchange = nullptr;
};

inline bool is_instance(PyObject* value, const char* module, const char* type) {
  const object loaded = borrow(PyDict_GetItemString(PyImport_GetModuleDict(), module));
  const object found = loaded ? optional_attribute(loaded.get(), type) : nullptr;
  return found && PyType_Check(found.get()) && is_yes(PyObject_IsInstance(value, found.get()));
}

inline route choose_route(PyObject* value) {
  auto* type = reinterpret_cast<PyObject*>(Py_TYPE(value));
  route result;
  result.origin = is_instance(value, "torch", "Tensor")               ? framework::torch
                  : is_instance(value, "cupy", "ndarray")             ? framework::cupy
                  : is_instance(value, "jax", "Array")                ? framework::jax
                  : is_instance(value, "pycuda.gpuarray", "GPUArray") ? framework::pycuda
                  : optional_attribute(type, "__cuda_ndarray__")      ? framework::numba
                                                                      : framework::unknown;
  const object table = optional_attribute(type, "__dlpack_c_exchange_api__");
  if (!table || PyCapsule_IsValid(table.get(), "dlpack_exchange_api") == 0) return result;
  auto* header = static_cast<DLPackExchangeAPIHeader*>(
      PyCapsule_GetPointer(table.get(), "dlpack_exchange_api"));
  while (header != nullptr && header->version.major != DLPACK_MAJOR_VERSION)
    header = header->prev_api;
  result.exchange = reinterpret_cast<const DLPackExchangeAPI*>(header);
  return result;
}

/// The routes of the last few types are remembered. The GIL guards them.
inline route route_of(PyObject* value) {
  constexpr std::size_t capacity = 16;
  static PyObject* types[capacity] = {};
  static route routes[capacity];
  static std::size_t next = 0;
  auto* type = reinterpret_cast<PyObject*>(Py_TYPE(value));
  for (std::size_t at = 0; at < capacity; ++at) {
    if (types[at] == type) return routes[at];
  }
  const route chosen = choose_route(value);
  const std::size_t at = next++ % capacity;
  routes[at] = chosen;
  const object evicted(std::exchange(types[at], borrow(type).release()));
  return chosen;
}

// No one of PyTorch's routes checks all of the following.

inline void require_untracked(PyObject* tensor) {
  static name requires_grad{"requires_grad"};
  static name is_grad_enabled{"is_grad_enabled"};
  if (is_true(attribute(tensor, requires_grad)) &&
      is_true(call_method(module_named("torch").get(), is_grad_enabled))) {
    fail(errc::unsupported,
         "expected a tensor that autograd is not tracking, got one that requires ",
         "grad; call under torch.no_grad(), or wrap the call in a torch.autograd.Function");
  }
}

inline void require_resolved(PyObject* tensor, bool may_be_complex) {
  static name is_conj{"is_conj"};
  static name is_neg{"is_neg"};
  if (may_be_complex && is_true(call_method(tensor, is_conj))) {
    fail(errc::unsupported,
         "expected stored values, got a lazily conjugated tensor; call resolve_conj()");
  }
  if (is_true(call_method(tensor, is_neg))) {
    fail(errc::unsupported,
         "expected stored values, got a lazily negated tensor; call resolve_neg()");
  }
}

/// Passes a producer's failure on, but for a tensor that is not strided names the real cause.
[[noreturn]] inline void fail_exchange(PyObject* value, framework origin) {
  if (PyErr_Occurred() == nullptr)
    PyErr_SetString(PyExc_BufferError, "the array refused to export");
  const raised original;
  if (origin == framework::torch) {
    if (const std::string layout = text_of(attribute(value, "layout").get());
        layout != "torch.strided") {
      fail(errc::unsupported, "expected a strided tensor, got layout ", layout.c_str(),
           "; call to_dense()");
    }
  }
  throw raised(original);
}

/// DLPack's C table orders nothing, so the view takes the producer's current stream.
inline offer read_exchange(PyObject* value, const route& way) {
  const DLPackExchangeAPI& table = *way.exchange;
  const auto current_stream = [&](const DLDevice& device) {
    void* stream = nullptr;
    const int type = device_type_of(device);
    if ((type == kDLCUDA || type == kDLCUDAManaged) &&
        table.current_work_stream(device.device_type, device.device_id, &stream) != 0) {
      fail_exchange(value, way.origin);
    }
    return stream_ref(static_cast<CUstream>(stream));
  };
  // The bare tensor has no read-only flag, which PyTorch alone is known not to need.
  if (way.origin == framework::torch && table.dltensor_from_py_object_no_sync != nullptr) {
    DLTensor tensor;
    if (table.dltensor_from_py_object_no_sync(value, &tensor) != 0)
      fail_exchange(value, way.origin);
    require_resolved(value, tensor.dtype.code == kDLComplex);
    return {describe_tensor(tensor, current_stream(tensor.device)), way.origin, nullptr};
  }
  if (way.origin == framework::torch) require_resolved(value, true);
  DLManagedTensorVersioned* tensor = nullptr;
  if (table.managed_tensor_from_py_object_no_sync(value, &tensor) != 0)
    fail_exchange(value, way.origin);
  object capsule = make_capsule(dlpack_ptr<DLManagedTensorVersioned>(tensor));
  const any_view view = describe_tensor(tensor, {});
  return {view.on(current_stream(tensor->dl_tensor.device)), way.origin, std::move(capsule)};
}

/// The last `numpy.dtype` is remembered, since reading its name is slow.
inline dtype dtype_from_numpy(object type) {
  static PyObject* last_type = nullptr;
  static dtype last_result;
  if (type.get() == last_type) return last_result;
  const std::string spelled = text_of(type.get());
  dtype result;
  for (const dtype extra : {dtype{dtype_kind::bfloat, 16}, dtype{dtype_kind::float8_e4m3, 8},
                            dtype{dtype_kind::float8_e5m2, 8}}) {
    if (spelled == extra.name()) result = extra;
  }
  if (result == dtype{}) result = dtype_from_typestr(text_of(attribute(type.get(), "str").get()));
  last_result = result;
  type.reset(std::exchange(last_type, type.release()));
  return result;
}

/// CuPy's attributes are quicker than either of its protocols.
inline offer read_cupy(PyObject* array) {
  static name data{"data"};
  static name ptr{"ptr"};
  static name device_id{"device_id"};
  static name type{"dtype"};
  static name shape{"shape"};
  static name strides{"strides"};
  static name is_dense{"_c_contiguous"};  // private, so only ever a way to skip `strides`
  static PyObject* current_stream = nullptr;
  if (current_stream == nullptr) {
    current_stream = attribute(module_named("cupy.cuda").get(), "get_current_stream").release();
  }
  const object memory = attribute(array, data);
  const object device = attribute(memory.get(), device_id);
  PyObject* found = PyObject_CallOneArg(current_stream, device.get());
  if (found == nullptr && forgive(PyExc_TypeError)) found = PyObject_CallNoArgs(current_stream);
  object stream = own(found);

  description source;
  source.address = to_address(attribute(memory.get(), ptr).get());
  source.type = dtype_from_numpy(attribute(array, type));
  source.where = on_device(memory_kind::device, narrow<int>(to_integer(device.get(), "a device")),
                           stream_from_handle(attribute(stream.get(), ptr).get()));
  const object steps = optional_attribute(array, is_dense.get()).get() == Py_True
                           ? nullptr
                           : attribute(array, strides);
  return {describe_tuples(source, attribute(array, shape).get(), steps.get()), framework::cupy,
          std::move(stream)};
}

[[noreturn]] inline void fail_on_host(PyObject* value) {
  fail(errc::wrong_memory, "expected GPU memory, got data on the host (", type_name_of(value),
       "); move it to the GPU, or use a host_view");
}

/// A producer that has no current stream is asked to make the legacy one wait.
inline offer read_dlpack(PyObject* value, object method, framework origin, side wanted) {
  placement where = ask_placement(value, stream_ref::legacy());
  if (!where.for_device && wanted == side::device) fail_on_host(value);
  if (origin == framework::torch) {  // one from before the exchange table
    require_resolved(value, true);
    method = attribute(call(attribute(value, "detach"), build("()")).get(), "__dlpack__");
    if (where.kind == memory_kind::device) {
      where.stream = to_stream(call(attribute(module_named("torch.cuda").get(), "current_stream"),
                                    build("(i)", where.device))
                                   .get());
    }
  }
  object capsule = ask_capsule(method, where);
  const any_view view = read_capsule(capsule.get(), where.stream);
  return {any_view(access{}, view.address(), view.dtype(), view.shape(), view.strides(),
                   view.read_only() || origin == framework::jax, access::where(view)),
          origin, std::move(capsule)};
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

/// A refusal is passed on, and never retried by a laxer route.
inline offer read_array(PyObject* value, side wanted) {
  if (const any_array* ours = array_object::find(value))
    return {ours->view(), framework::devspan, nullptr};
  if (PyCapsule_CheckExact(value)) return {read_capsule(value, {}), framework::unknown, nullptr};

  const route way = route_of(value);
  if (way.origin == framework::torch) require_untracked(value);
  if (way.exchange != nullptr) return read_exchange(value, way);
  if (way.origin == framework::cupy) return read_cupy(value);
  if (object method = optional_attribute(value, "__dlpack__")) {
    return read_dlpack(value, std::move(method), way.origin, wanted);
  }
  const object interface = optional_attribute(value, "__cuda_array_interface__");
  if (!interface) fail_not_an_array(value, wanted);
  // Numba's interface calls a broadcast array dense.
  object strides = way.origin == framework::numba ? attribute(value, "strides") : nullptr;
  return {read_interface(interface.get(), std::move(strides)), way.origin, nullptr};
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
