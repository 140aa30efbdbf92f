// `python::def` for nanobind. nanobind.hpp includes this, after its casters.
#pragma once

#include <nanobind/nanobind.h>

#include "devspan/python/def.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

inline constexpr auto may_convert =
    static_cast<nanobind_flags>(nanobind::detail::cast_flags::convert);

template <class Parameter>
struct nanobind_slot {
  using cast_type = nanobind::detail::cast_t<Parameter>;

  void load(PyObject* given, nanobind_flags flags = may_convert,
            nanobind::detail::cleanup_list* cleanup = nullptr) noexcept {
    source = given;
    is_accepted = caster.from_python(given, flags, cleanup);
    is_loaded = is_accepted && caster.template can_cast<Parameter>();
  }

  cast_type take() { return caster.operator cast_type(); }

  /// A caster that accepts what it cannot cast throws the reason when asked for the value.
  std::exception_ptr reason() noexcept {
    try {
      if (is_accepted) static_cast<void>(take());
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

  nanobind::detail::make_caster<Parameter> caster;
  PyObject* source = nullptr;
  bool is_accepted = false;
  bool is_loaded = false;
};

struct nanobind_binder {
  template <class Parameter>
  using slot = nanobind_slot<Parameter>;

  template <class Parameter>
  static auto name_for(const char* name) {
    using type = std::decay_t<Parameter>;
    if constexpr (std::is_same_v<type, stream_ref> ||
                  binding::contents<type>::held_in == binding::container::optional) {
      return nanobind::arg(name).none();
    } else {
      return nanobind::arg(name);
    }
  }

  [[noreturn]] static void try_next_overload() { throw nanobind::next_overload(); }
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
void def(nanobind::module_& module, const char* name, Function function, const Names&... names) {
  register_errors(module);
  detail::py::def<detail::py::nanobind_binder>(module, name, std::move(function), names...);
}

}  // namespace python
DEVSPAN_DETAIL_END

NAMESPACE_BEGIN(NB_NAMESPACE)
namespace detail {

template <class Parameter>
struct type_caster<devspan::detail::py::nanobind_slot<Parameter>> {
  using Value = devspan::detail::py::nanobind_slot<Parameter>;
  template <class>
  using Cast = Value&;
  // nanobind adds "| None" itself, to a parameter that takes it.
  static constexpr auto Name = make_caster<remove_opt_mono_t<intrinsic_t<Parameter>>>::Name;

  /// Declines only in the no-convert pass, so that another overload may be tried.
  bool from_python(handle source, devspan::detail::py::nanobind_flags flags,
                   cleanup_list* cleanup) noexcept {
    value.load(source.ptr(), flags, cleanup);
    return value.is_loaded || (flags & devspan::detail::py::may_convert) != 0;
  }

  explicit operator Value&() noexcept { return value; }

  Value value;
};

}  // namespace detail
NAMESPACE_END(NB_NAMESPACE)
