// devspan._runtime: the dispatcher, the readers of arrays, the XLA handler and the launcher,
// compiled once for all that `load` and `kernel` build. _runtime.pyi has each function's contract.
#include "devspan/python/function_object.hpp"
#include "kernel_object.hpp"

namespace {

using namespace devspan::detail::py;
namespace detail = devspan::detail;
using detail::runtime::kernel_object;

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

PyObject* make_kernel(PyObject* /*self*/, PyObject* compiled) noexcept {
  return guarded([&] { return kernel_object::make(compiled); });
}

PyObject* describe_kernel(PyObject* /*self*/, PyObject* launcher) noexcept {
  return guarded([&] { return kernel_object::behind(launcher).describe(); });
}

PyObject* name_kernel(PyObject* /*self*/, PyObject* arguments) noexcept {
  return guarded([&] {
    kernel_object::add_name(PyTuple_GetItem(arguments, 0), PyTuple_GetItem(arguments, 1),
                            PyTuple_GetItem(arguments, 2));
    return borrow(Py_None);
  });
}

PyObject* check_sizes(PyObject* /*self*/, PyObject* arguments) noexcept {
  PyObject* grid = nullptr;
  PyObject* block = nullptr;
  PyObject* shared_bytes = nullptr;
  if (PyArg_ParseTuple(arguments, "OOO", &grid, &block, &shared_bytes) == 0) return nullptr;
  return guarded(
      [&] { return detail::runtime::launch_sizes::read(grid, block, shared_bytes).to_bytes(); });
}

PyMethodDef methods[] = {{"define", &define, METH_VARARGS, nullptr},
                         {"element_type", &element_type, METH_O, nullptr},
                         {"cpp_types", &cpp_types, METH_NOARGS, nullptr},
                         {"make_kernel", &make_kernel, METH_O, nullptr},
                         {"describe_kernel", &describe_kernel, METH_O, nullptr},
                         {"name_kernel", &name_kernel, METH_VARARGS, nullptr},
                         {"check_sizes", &check_sizes, METH_VARARGS, nullptr},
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
