// The Python object that a returned array becomes.
#pragma once

#include "devspan/python/array_interface.hpp"
#include "devspan/python/dlpack_method.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

class array_object {
 public:
  static object make(const any_array& array) {
    auto held = std::make_unique<any_array>(with_its_stream(array));
    if (type() == nullptr) type() = make_type().release();
    object result = own(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type()), 0));
    reinterpret_cast<instance*>(result.get())->array = held.release();
    return result;
  }

  /// Null unless `value` is one of this module's.
  static const any_array* find(PyObject* value) noexcept {
    return type_of(value) == type() ? &array_in(value) : nullptr;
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

  static PyObject* dlpack(PyObject* self, PyObject* arguments, PyObject* keywords) noexcept {
    static const char* keys[] = {"stream", "max_version", "dl_device", "copy", nullptr};
    PyObject* given[] = {Py_None, Py_None, Py_None, Py_None};
    if (PyArg_ParseTupleAndKeywords(arguments, keywords, "|$OOOO:__dlpack__",
                                    const_cast<char**>(keys), &given[0], &given[1], &given[2],
                                    &given[3]) == 0) {
      return nullptr;
    }
    return guarded(
        [&] { return export_capsule(array_in(self), {given[0], given[1], given[2], given[3]}); });
  }

  static PyObject* dlpack_device(PyObject* self, PyObject* /*none*/) noexcept {
    return guarded([&] { return dlpack_device_pair(array_in(self).view()); });
  }

  static PyObject* array_interface(PyObject* self, void* /*closure*/) noexcept {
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
    if (!is_shutting_down()) {
      shared_resource owner = owner_of(array_in(self));
      delete &array_in(self);
      drop_as_consumer(owner);
    }
    const object its_type(type_of(self));
    PyObject_Free(self);
  }

  static object make_type() {
    static PyMethodDef methods[] = {
        {"__dlpack__", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(&dlpack)),
         METH_VARARGS | METH_KEYWORDS, "A DLPack capsule. The consumer's stream is made to wait."},
        {"__dlpack_device__", &dlpack_device, METH_NOARGS, "DLPack's device type and ordinal."},
        {}};
    static PyGetSetDef properties[] = {
        {"__cuda_array_interface__", &array_interface, nullptr, nullptr, nullptr},
        {"shape", &shape, nullptr, nullptr, nullptr},
        {}};
    PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void*>(&destroy)},
                           {Py_tp_repr, reinterpret_cast<void*>(&repr)},
                           {Py_tp_new, reinterpret_cast<void*>(&refuse_new)},
                           {Py_tp_methods, methods},
                           {Py_tp_getset, properties},
                           {}};
    PyType_Spec spec{"devspan.Array", sizeof(instance), 0, Py_TPFLAGS_DEFAULT, slots};
    return own(PyType_FromSpec(&spec));
  }
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
