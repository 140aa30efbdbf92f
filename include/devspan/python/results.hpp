// Arrays on their way back to Python.
#pragma once

#include "devspan/python/argument.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

inline python_resource* python_owner_of(const any_array& array) noexcept {
  return dynamic_cast<python_resource*>(owner_of(array).get());
}

/// A new array from PyTorch's or CuPy's allocator, on the device of `like`.
inline object ask_to_allocate(PyObject* like, framework origin, dtype type, dims_ref shape) {
  const std::string spelled = type.name();
  const object extents = from_dims(shape);
  if (origin == framework::torch) {
    const object torch_type = optional_attribute(module_named("torch").get(), spelled.c_str());
    if (!torch_type) fail(errc::dtype_mismatch, "PyTorch has no ", type_name{type}, " elements");
    return call(attribute(like, "new_empty"), build("(O)", extents.get()),
                build("{s:O}", "dtype", torch_type.get()));
  }
  const object device = attribute(like, "device");
  const object empty = attribute(module_named("cupy").get(), "empty");
  const object arguments = build("(Os)", extents.get(), spelled.c_str());
  call(attribute(device.get(), "__enter__"), build("()"));
  object result(PyObject_Call(empty.get(), arguments.get(), nullptr));
  const raised failure;
  call(attribute(device.get(), "__exit__"), build("(OOO)", Py_None, Py_None, Py_None));
  if (!result) throw raised(failure);
  return result;
}

inline any_array make_result(const any_array& like, dtype type, dims_ref shape) {
  require_device_access(like.view());
  require_count(shape, type.size_bytes());
  const python_resource* model = python_owner_of(like);
  if (model != nullptr && (model->origin == framework::torch || model->origin == framework::cupy)) {
    const gil lock;
    argument<any_array> made;
    made.load(ask_to_allocate(model->python->source.get(), model->origin, type, shape).get());
    python_owner_of(made.take())->is_result = true;
    return made.take();
  }
  const placement& where = access::where(like.view());
  owned_view made = allocate(type, shape, place_on(resolve(where.stream, where)));
  if (model == nullptr) return {access{}, made.view, std::move(made.owner)};

  // The result's stream may belong to the model, which must then last as long.
  const gil lock;
  auto* owner = new python_resource(
      made.view, model->origin,
      {nullptr, borrow(is_real(where.stream) ? model->python->holder.get() : nullptr)});
  owner->allocation = std::move(made.owner);
  owner->is_result = true;
  return {access{}, made.view, shared_resource(owner)};
}

/// Our array as one of a framework's.
inline object convert_to(framework origin, const any_array& array) {
  object ours = array_object::make(array);
  const auto through = [&](const char* module, const char* function) {
    return call(attribute(module_named(module).get(), function), build("(O)", ours.get()));
  };
  switch (origin) {
    case framework::torch: return through("torch", "from_dlpack");
    case framework::cupy: return through("cupy", "from_dlpack");
    case framework::jax: return through("jax.dlpack", "from_dlpack");
    case framework::numba: return through("numba.cuda", "as_cuda_array");
    case framework::pycuda:
      owner_of(array)->mark_exported();
      return call(attribute(module_named("pycuda.gpuarray").get(), "GPUArray"),
                  build("(Os)", from_dims(array.shape()).get(), array.dtype().name().c_str()),
                  build("{s:K,s:O,s:O}", "gpudata", array.device_ptr(), "base", ours.get(),
                        "strides", from_dims(array.strides(), array.dtype().size_bytes()).get()));
    default: return ours;
  }
}

/// What a C++ function's result becomes.
template <class T>
object to_python(const T& value) {
  if constexpr (is_same<T, stream_ref>) {
    return own(PyLong_FromLongLong(static_cast<index_t>(value.handle())));
  } else if constexpr (is_same<T, device_address>) {
    return own(PyLong_FromUnsignedLongLong(value.value()));
  } else {
    static_assert(is_array<T>,
                  "devspan: a view owns nothing, so Python cannot keep it; return an array");
    const any_array& array = value;
    const python_resource* owner = python_owner_of(array);
    if (owner == nullptr || !owner->is_result) return array_object::make(array);
    const any_view& made = owner->view;
    const bool is_unchanged = made.address() == array.address() && made.dtype() == array.dtype() &&
                              made.shape() == array.shape() && made.strides() == array.strides();
    if (is_unchanged && owner->python->source) return borrow(owner->python->source.get());
    return convert_to(owner->origin, array);
  }
}

}  // namespace detail::py

namespace python {

/// An uninitialised row-major array on the device of `like`. Returned to Python, it becomes the
/// kind of array that `like` was; for PyTorch and CuPy it comes from their allocator. Takes the
/// GIL.
template <class T, int N>
[[nodiscard]] device_array<T, N> empty(const any_array& like, const dims<N>& shape) {
  return detail::py::make_result(like, dtype_of<T>, shape).template as<device_array<T, N>>();
}

/// The same, with the shape and element type of `like`.
template <class T, int N>
[[nodiscard]] device_array<std::remove_const_t<T>, N> empty_like(const device_array<T, N>& like) {
  return empty<std::remove_const_t<T>, N>(like, like.shape());
}

[[nodiscard]] inline any_array empty_like(const any_array& like) {
  return detail::py::make_result(like, like.dtype(), like.shape());
}

}  // namespace python
DEVSPAN_DETAIL_END
