// devspan._runtime: the dispatcher, the readers of arrays and the XLA handler, compiled once for
// all the libraries that `load` builds.
#include "devspan/python/function_object.hpp"

namespace {

using namespace devspan::detail::py;
namespace detail = devspan::detail;

void add(void* module, const declaration& declared, const detail::binding::overload& described) {
  python_overload overload;
  static_cast<detail::binding::overload&>(overload) = described;
  add_declared(static_cast<PyObject*>(module), declared, std::move(overload), nullptr);
}

PyObject* define(PyObject* /*self*/, PyObject* arguments) noexcept {
  PyObject* module = nullptr;
  unsigned long long entry = 0;
  if (PyArg_ParseTuple(arguments, "O!K", &PyModule_Type, &module, &entry) == 0) return nullptr;
  return guarded([&] {
    const runtime_interface runtime{&own_services, &detail::reclaim_own_memory, &add, module};
    reinterpret_cast<void (*)(const runtime_interface&)>(entry)(runtime);
    return borrow(Py_None);
  });
}

PyObject* element_type(PyObject* /*self*/, PyObject* given) noexcept {
  return guarded(
      [&] { return build("s", python_array(given, {}).imported.view.dtype().name().c_str()); });
}

PyObject* cpp_types(PyObject* /*self*/, PyObject* /*none*/) noexcept {
  return guarded([] {
    object table = build("{}");
    for (const detail::dtype_names& row : detail::element_types()) {
      if (row.cpp == nullptr) continue;
      is_yes(PyDict_SetItemString(table.get(), row.type.name().c_str(), build("s", row.cpp).get()));
    }
    return table;
  });
}

PyMethodDef methods[] = {
    {"define", &define, METH_VARARGS,
     "Adds to a module the functions of the library with this entry point."},
    {"element_type", &element_type, METH_O, "The name of an array's element type."},
    {"cpp_types", &cpp_types, METH_NOARGS, "The C++ spelling of each element type, by its name."},
    {}};

PyModuleDef definition{PyModuleDef_HEAD_INIT,
                       "devspan._runtime",
                       nullptr,
                       -1,
                       methods,
                       nullptr,
                       nullptr,
                       nullptr,
                       nullptr};

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier): Python's name for the entry point
PyMODINIT_FUNC PyInit__runtime() { return PyModule_Create(&definition); }
