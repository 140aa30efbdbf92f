// `python::def` for pybind11. pybind11.hpp includes this, after its casters.
#pragma once

#include <pybind11/pybind11.h>

#include "devspan/python/def.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

struct pybind11_binder {
  template <class Parameter>
  class loaded final : public binding::foreign_value {
   public:
    bool load(PyObject* given, bool may_convert) {
      // A class's caster takes None as a null pointer, which no reference can be.
      constexpr bool is_class =
          std::is_base_of_v<pybind11::detail::type_caster_generic, decltype(caster_)>;
      if (given == Py_None && is_class && !std::is_pointer_v<std::decay_t<Parameter>>) return false;
      try {
        return caster_.load(given, may_convert);
      } catch (pybind11::error_already_set& theirs) {
        if (!theirs.matches(PyExc_Exception)) throw;
        theirs.restore();
        throw raised();  // which the dispatcher knows, so that it tries the other overloads
      }
    }

    decltype(auto) take() { return pybind11::detail::cast_op<Parameter>(std::move(caster_)); }

   private:
    pybind11::detail::loader_life_support life_support_;
    pybind11::detail::make_caster<Parameter> caster_;
  };

  template <class Result>
  static object cast(Result&& result) {
    const auto policy = pybind11::detail::return_value_policy_override<Result>::policy(
        pybind11::return_value_policy::automatic);
    return object(
        pybind11::detail::make_caster<Result>::cast(std::forward<Result>(result), policy, {})
            .ptr());
  }

  static PyObject* make_callable(void (*body)()) {
    return pybind11::cpp_function(body).release().ptr();
  }

  static void define(PyObject* module, python_function& function) {
    pybind11::reinterpret_borrow<pybind11::module_>(module).def(
        function.name,
        [&function](const pybind11::args& positional, const pybind11::kwargs& named) {
          object result = pass_on(function, positional.ptr(), named.ptr());
          if (!result) throw pybind11::reference_cast_error();
          return pybind11::reinterpret_steal<pybind11::object>(result.release());
        });
  }

  static constexpr binder_hooks hooks{&make_callable, &define};
};

}  // namespace detail::py

namespace python {

/// Binds `function`, which is a function, a lambda or `DEVSPAN_INSTANCES`, as `module.name`.
///
/// `annotations` name its parameters, as strings or with `python::arg`: one for each, or none for
/// "arg0", "arg1" and so on. They may also include one `python::doc`.
///
/// Unlike `module.def`, it names the function and the argument in a refusal, gives the call a
/// stream and an allocator, and records the signature for all three kinds of op.
/// Calls with the same `name` make overloads. Under JAX, `function` runs without the GIL.
template <class Function, class... Annotations>
void def(pybind11::module_& module, const char* name, Function function,
         const Annotations&... annotations) {
  register_errors(module);
  detail::py::def<detail::py::pybind11_binder>(module.ptr(), name, std::move(function),
                                               annotations...);
}

}  // namespace python
DEVSPAN_DETAIL_END
