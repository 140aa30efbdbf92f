// `python::def` for pybind11. pybind11.hpp includes this, after its casters.
#pragma once

#include <pybind11/pybind11.h>

#include "devspan/python/def.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

template <class Parameter>
struct pybind11_slot {
  void load(PyObject* given, bool convert = true) {
    source = given;
    try {
      is_loaded = caster.load(given, convert);
    } catch (const error&) {
      thrown = std::current_exception();
    } catch (const raised&) {
      thrown = std::current_exception();
    }
  }

  decltype(auto) take() { return pybind11::detail::cast_op<Parameter>(std::move(caster)); }

  [[nodiscard]] std::exception_ptr reason() const noexcept { return thrown; }

  pybind11::detail::make_caster<Parameter> caster;
  PyObject* source = nullptr;
  std::exception_ptr thrown;
  bool is_loaded = false;
};

struct pybind11_binder {
  template <class Parameter>
  using slot = pybind11_slot<Parameter>;

  template <class Parameter>
  static pybind11::arg name_for(const char* name) {
    return pybind11::arg(name);
  }

  [[noreturn]] static void try_next_overload() { throw pybind11::reference_cast_error(); }
};

}  // namespace detail::py

namespace python {

/// Binds `function`, a function or a lambda, as `module.name`. `names` are those of its parameters:
/// one for each, or none for "arg0", "arg1" and so on.
///
/// Unlike `module.def`, it names the function and the argument in a refusal, and records the
/// signature for `devspan.torch.op` and `devspan.jax.op`. Calls with the same `name` make
/// overloads, which are tried in order. Under JAX, `function` runs without the GIL.
template <class Function, class... Names>
void def(pybind11::module_& module, const char* name, Function function, const Names&... names) {
  register_errors(module);
  detail::py::def<detail::py::pybind11_binder>(module, name, std::move(function), names...);
}

}  // namespace python
DEVSPAN_DETAIL_END

namespace PYBIND11_NAMESPACE {
namespace detail {

template <class Parameter>
class type_caster<devspan::detail::py::pybind11_slot<Parameter>> {
  using slot = devspan::detail::py::pybind11_slot<Parameter>;

 public:
  static constexpr auto name = make_caster<Parameter>::name;
  template <class>
  using cast_op_type = slot&;

  /// Declines only in the no-convert pass, so that another overload may be tried.
  bool load(handle source, bool convert) {
    slot_.load(source.ptr(), convert);
    return slot_.is_loaded || convert;
  }

  operator slot&() noexcept { return slot_; }

 private:
  slot slot_;
};

}  // namespace detail
}  // namespace PYBIND11_NAMESPACE
