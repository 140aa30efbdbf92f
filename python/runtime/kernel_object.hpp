// A kernel from NVRTC, as the functions that `_kernel.py` wraps. _runtime.pyi has their contracts.
#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "devspan/python/function_object.hpp"
#include "kernel_launch.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::runtime {

/// Converts each item of a Python list or tuple.
template <class Convert>
auto read_each(PyObject* sequence, const Convert& convert) {
  const py::object items = py::to_tuple(sequence, "a kernel's description");
  std::vector<decltype(convert(sequence))> result;
  const Py_ssize_t count = PyTuple_Size(items.get());
  result.reserve(static_cast<std::size_t>(count));
  for (Py_ssize_t at = 0; at < count; ++at) result.push_back(convert(py::item(items, at)));
  return result;
}

inline std::vector<index_t> read_integers(PyObject* sequence) {
  return read_each(sequence, [](PyObject* each) -> index_t { return PyLong_AsLongLong(each); });
}

inline std::string read_bytes(PyObject* bytes) {
  char* first = nullptr;
  Py_ssize_t size = 0;
  py::is_yes(PyBytes_AsStringAndSize(bytes, &first, &size));
  return {first, magnitude(size)};
}

class kernel_object {
 public:
  /// Returns the built-in function that launches the kernel. Its `__self__` owns this object.
  static py::object make(PyObject* compiled) {
    static PyMethodDef method{"launch",
                              reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(&launch)),
                              METH_FASTCALL | METH_KEYWORDS, nullptr};
    auto kernel = std::make_unique<kernel_object>(compiled);
    const py::object owner = py::own(PyCapsule_New(kernel.get(), nullptr, &destroy));
    kernel.release();  // NOLINT(*-unused-return-value): the capsule has it
    unload_unused();
    return py::own(PyCFunction_NewEx(&method, owner.get(), nullptr));
  }

  static kernel_object& behind(PyObject* launcher) {
    return owned_by(py::attribute(launcher, "__self__").get());
  }

  explicit kernel_object(PyObject* compiled)
      : code_(read_each(py::attribute(compiled, "images").get(), read_bytes),
              read_each(py::attribute(compiled, "overloads").get(), symbol_of),
              py::text_of(py::attribute(compiled, "advice").get())) {
    function_.own_name = py::text_of(py::attribute(compiled, "name").get());
    function_.name = function_.own_name.c_str();
    for (const auto& each : read_each(py::attribute(compiled, "overloads").get(), py::borrow)) {
      add_overload(each.get());
    }
  }

  /// The documentation, and the record of each overload.
  [[nodiscard]] py::object describe() const {
    const py::object records = py::build("[]");
    for (const py::python_overload& each : function_.overloads) {
      py::append_to(records, py::describe_record(function_, each, Py_None));
    }
    return py::build("(sO)", py::document(function_).c_str(), records.get());
  }

  /// Lets XLA's calls find the kernel, with these sizes, by a name. It is then kept for good.
  static void add_name(PyObject* launcher, PyObject* sizes, PyObject* name) {
    auto* const named = new py::python_function;
    static_cast<binding::function&>(*named) = behind(launcher).function_;
    named->builtin = py::borrow(launcher).release();
    named->setting = py::borrow(sizes).release();
    py::function_names::add(py::text_of(name), *named);
  }

 private:
  static kernel_object& owned_by(PyObject* capsule) noexcept {
    return *static_cast<kernel_object*>(PyCapsule_GetPointer(capsule, nullptr));
  }

  /// The first argument is the sizes, and the rest are the kernel's.
  static PyObject* launch(PyObject* self, PyObject* const* arguments, Py_ssize_t positional,
                          PyObject* keywords) {
    return py::call_from_python(owned_by(self).function_, arguments + 1, positional - 1, keywords,
                                arguments[0]);
  }

  static void destroy(PyObject* capsule) noexcept {
    delete &owned_by(capsule);
    py::sparing_exception(unload_unused);
  }

  static void unload_unused() noexcept {
    if (loaded_module::has_unused() && !py::is_shutting_down()) {
      py::without_gil(loaded_module::unload_unused);
    }
  }

  static std::string symbol_of(PyObject* overload) {
    return py::text_of(py::attribute(overload, "symbol").get());
  }

  void add_overload(PyObject* given) {
    py::python_overload overload;
    overload.own_names = read_each(py::attribute(given, "names").get(), py::text_of);
    kernel_overload& kernel =
        kernels_.emplace_back(kernel_overload{&code_, kernels_.size(), {}, {}});
    read_parameters(py::attribute(given, "facts").get(), overload.own_names, kernel);

    const auto defaults = read_each(py::attribute(given, "defaults").get(), py::borrow);
    for (std::size_t at = 0; at < kernel.parameters.size(); ++at) {
      const kernel_parameter& parameter = kernel.parameters[at];
      py::object& value = overload.defaults.emplace_back();
      if (defaults.at(at).get() != Py_None) {
        value = py::object_from([&](binding::result_sink& sink) {
          parameter.give_default(read_integers(defaults[at].get()), sink);
        });
      }
      binding::parameter& described = kernel.described.emplace_back(parameter.describe());
      described.is_optional = described.is_optional || value.get() == Py_None;
    }
    overload.arity = static_cast<int>(kernel.described.size());
    overload.parameters = kernel.described.data();
    overload.thunk = &kernel_launch::run;
    overload.callable = &kernel;
    py::link_overload(function_, std::move(overload));
  }

  void read_parameters(PyObject* facts, const std::vector<std::string>& names,
                       kernel_overload& kernel) const {
    for (const std::vector<index_t>& numbers : read_each(facts, read_integers)) {
      rtc::facts each;
      std::memcpy(static_cast<void*>(&each), numbers.data(),
                  smaller(sizeof each, numbers.size() * sizeof(index_t)));
      try {
        kernel.parameters.emplace_back(each);
      } catch (const error& refusal) {
        fail(refusal.code(), function_.name, "(): parameter '",
             names.at(kernel.parameters.size()).c_str(), "': ", binding::reason_of(refusal));
      }
    }
  }

  kernel_code code_;
  std::list<kernel_overload> kernels_;
  py::python_function function_;
};

}  // namespace detail::runtime
DEVSPAN_DETAIL_END
