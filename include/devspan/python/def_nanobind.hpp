// `python::def` for nanobind. nanobind.hpp includes this, after its casters.
#pragma once

#include <nanobind/nanobind.h>

#include "devspan/python/def.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

struct nanobind_binder {
  template <class Parameter>
  class loaded final : public binding::foreign_value {
    using cast_type = nanobind::detail::cast_t<Parameter>;

   public:
    loaded() = default;
    ~loaded() override { cleanup_.release(); }
    loaded(const loaded&) = delete;
    loaded& operator=(const loaded&) = delete;

    bool load(PyObject* given, bool may_convert) {
      if (given == Py_None && std::is_pointer_v<std::decay_t<Parameter>>) return false;
      const auto flags = static_cast<nanobind_flags>(
          may_convert ? static_cast<int>(nanobind::detail::cast_flags::convert) : 0);
      last_refusal() = nullptr;
      if (caster_.from_python(given, flags, &cleanup_) && caster_.template can_cast<Parameter>())
        return true;
      if (last_refusal()) std::rethrow_exception(std::exchange(last_refusal(), nullptr));
      return false;
    }

    cast_type take() { return caster_.operator cast_type(); }

   private:
    nanobind::detail::cleanup_list cleanup_{nullptr};
    nanobind::detail::make_caster<Parameter> caster_;
  };

  template <class Result>
  static object cast(Result&& result) {
    nanobind::detail::cleanup_list cleanup{nullptr};
    object made(nanobind::detail::make_caster<Result>::from_cpp(
                    std::forward<Result>(result), nanobind::rv_policy::automatic, &cleanup)
                    .ptr());
    cleanup.release();
    return made;
  }

  static PyObject* make_callable(void (*body)()) {
    return nanobind::cpp_function(body).release().ptr();
  }

  static void define(PyObject* module, python_function& function) {
    nanobind::borrow<nanobind::module_>(module).def(
        function.name,
        [&function](const nanobind::args& positional, const nanobind::kwargs& named) {
          object result = pass_on(function, positional.ptr(), named.ptr());
          if (!result) throw nanobind::next_overload();
          return nanobind::steal(result.release());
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
void def(nanobind::module_& module, const char* name, Function function,
         const Annotations&... annotations) {
  register_errors(module);
  detail::py::def<detail::py::nanobind_binder>(module.ptr(), name, std::move(function),
                                               annotations...);
}

}  // namespace python
DEVSPAN_DETAIL_END
