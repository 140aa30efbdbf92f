// The Python object that a returned array becomes.
#pragma once

#include "devspan/python/array_interface.hpp"
#include "devspan/python/capsule.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

class array_object {
 public:
  static object make(any_array array) {
    auto held = std::make_unique<any_array>(std::move(array));
    if (type() == nullptr) type() = make_type().release();
    object result = own(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type()), 0));
    reinterpret_cast<instance*>(result.get())->array = held.release();
    return result;
  }

  /// Null unless `value` is one of this module's.
  static const any_array* find(PyObject* value) noexcept {
    return reinterpret_cast<PyObject*>(Py_TYPE(value)) == type() ? &array_in(value) : nullptr;
  }

 private:
  struct instance {
    PyObject head;
    any_array* array;
  };

  static PyObject*& type() noexcept {
    static PyObject* made = nullptr;
    return made;
  }

  static const any_array& array_in(PyObject* self) noexcept {
    return *reinterpret_cast<instance*>(self)->array;
  }

  [[noreturn]] static void refuse_export(const char* reason) {
    PyErr_Format(PyExc_BufferError, "devspan: cannot export through DLPack: %s", reason);
    throw raised();
  }

  static object device_of(const any_array& array) {
    const DLDevice device = dlpack_device_of(array.view());
    return build("(ii)", static_cast<int>(device.device_type), device.device_id);
  }

  template <class Managed>
  static object wrap(dlpack_ptr<Managed> tensor) {
    tensor->deleter = [](Managed* self) {
      release_without_gil([&] { exported<Managed>::destroy(self); });
    };
    return make_capsule(std::move(tensor));
  }

  static object export_capsule(const any_array& array, PyObject* stream, PyObject* max_version,
                               PyObject* device, PyObject* copy) {
    const any_view& view = array.view();
    const bool is_versioned =
        max_version != Py_None &&
        to_integer(item(to_pair(max_version, "max_version"), 0), "a version") > 0;
    if (is_true(borrow(copy))) refuse_export("a copy was asked for; copy after importing");
    if (device != Py_None &&
        !is_true(own(PyObject_RichCompare(device, device_of(array).get(), Py_EQ)))) {
      refuse_export("the array is on another device; move it after importing");
    }
    if (view.read_only() && !is_versioned) {
      refuse_export("the array is read-only, which a consumer of legacy DLPack cannot be told");
    }
    for (int axis = 0; !view.empty() && axis < view.rank(); ++axis) {
      if (view.stride(axis) >= 0 || view.extent(axis) == 1) continue;
      refuse_export(
          "negative strides abort PyTorch; return a copy, or use __cuda_array_interface__");
    }
    const stream_ref consumer = stream_from_handle(stream);
    if (const participant producer(view); producer.has_memory && !consumer.is_unordered()) {
      work_scope({producer}, consumer, devices::any).finish();
    }
    return is_versioned ? wrap(to_dlpack(array)) : wrap(to_dlpack_legacy(array));
  }

  static PyObject* dlpack(PyObject* self, PyObject* arguments, PyObject* keywords) noexcept {
    static const char* keys[] = {"stream", "max_version", "dl_device", "copy", nullptr};
    PyObject* given[] = {Py_None, Py_None, Py_None, Py_None};
    if (PyArg_ParseTupleAndKeywords(arguments, keywords, "|$OOOO:__dlpack__",
                                    const_cast<char**>(keys), &given[0], &given[1], &given[2],
                                    &given[3]) == 0) {
      return nullptr;
    }
    return guarded(
        [&] { return export_capsule(array_in(self), given[0], given[1], given[2], given[3]); });
  }

  static PyObject* dlpack_device(PyObject* self, PyObject* /*none*/) noexcept {
    return guarded([&] { return device_of(array_in(self)); });
  }

  static PyObject* interface(PyObject* self, void* /*closure*/) noexcept {
    return guarded([&] { return write_interface(array_in(self)); });
  }

  static PyObject* shape(PyObject* self, void* /*closure*/) noexcept {
    return guarded([&] { return from_dims(array_in(self).shape()); });
  }

  static PyObject* repr(PyObject* self) noexcept {
    const any_view& view = array_in(self).view();
    return guarded([&] {
      return build(
          "s",
          concat("<devspan.Array of ", type_name{view.dtype()}, " ", summary{view}, ">").c_str());
    });
  }

  static void destroy(PyObject* self) noexcept {
    release_without_gil([&] { delete &array_in(self); });
    const object its_type(reinterpret_cast<PyObject*>(Py_TYPE(self)));
    PyObject_Free(self);
  }

  static object make_type() {
    static PyMethodDef methods[] = {
        {"__dlpack__", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(&dlpack)),
         METH_VARARGS | METH_KEYWORDS, "A DLPack capsule. The consumer's stream is made to wait."},
        {"__dlpack_device__", &dlpack_device, METH_NOARGS, "DLPack's device type and ordinal."},
        {}};
    static PyGetSetDef properties[] = {
        {"__cuda_array_interface__", &interface, nullptr, nullptr, nullptr},
        {"shape", &shape, nullptr, nullptr, nullptr},
        {}};
    PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void*>(&destroy)},
                           {Py_tp_repr, reinterpret_cast<void*>(&repr)},
                           {Py_tp_methods, methods},
                           {Py_tp_getset, properties},
                           {}};
    PyType_Spec spec{"devspan.Array", sizeof(instance), 0, Py_TPFLAGS_DEFAULT, slots};
    object result = own(PyType_FromSpec(&spec));
    reinterpret_cast<PyTypeObject*>(result.get())->tp_new = nullptr;  // only C++ makes one
    return result;
  }
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
