// pybind11 casters for the views, the arrays, `stream_ref` and `device_address`.
// For `std::optional` and `std::vector` of them, include <pybind11/stl.h> as usual.
#pragma once

#include <pybind11/pybind11.h>

#include "devspan/python/results.hpp"
#include "devspan/python/signature.hpp"

#if PYBIND11_VERSION_MAJOR * 100 + PYBIND11_VERSION_MINOR < 211
#error "devspan: the casters need pybind11 2.11 or later."
#endif

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

inline void register_pybind11_errors() {
  static bool done = false;  // the GIL guards it
  if (std::exchange(done, true)) return;
  pybind11::register_local_exception_translator(
      [](std::exception_ptr thrown) { translate(thrown); });  // NOLINT(*-value-param): as required
}

template <class T>
class pybind11_caster {
 public:
  static constexpr auto name = pybind11::detail::const_name(signature_of<T>::text);

  template <class U>
  using cast_op_type = pybind11::detail::movable_cast_op_type<U>;

  /// Declines quietly in the no-convert pass, so that another overload may be tried.
  bool load(pybind11::handle source, bool convert) {
    register_pybind11_errors();
    try {
      const object holder = argument_.load(source.ptr(), !convert);
      if (argument_.is_declined()) return false;
      if (holder) keep_for_call(holder);
      return true;
    } catch (const error&) {
      if (convert) throw;
    } catch (const raised&) {
      if (convert) throw;
    }
    return false;
  }

  static pybind11::handle cast(const T& value, pybind11::return_value_policy /*policy*/,
                               pybind11::handle /*parent*/) {
    register_pybind11_errors();
    return to_python(value).release();
  }

  operator T*() { return &argument_.take(); }
  operator T&() { return argument_.take(); }
  operator T&&() && { return std::move(argument_.take()); }

 private:
  /// Outside a bound function nothing can be kept, which only a view cannot do without.
  static void keep_for_call(const object& holder) {
    try {
      pybind11::detail::loader_life_support::add_patient(holder.get());
    } catch (const pybind11::cast_error&) {
      if (is_operand<T>) throw;
    }
  }

  argument<T> argument_;
};

}  // namespace detail::py

namespace python {

/// Makes `devspan::error` raise `TypeError`, `ValueError` or `RuntimeError`. The first use of any
/// caster does this too, so only a module with functions that use none needs the call.
inline void register_errors(const pybind11::module_& /*module*/) {
  detail::py::register_pybind11_errors();
}

}  // namespace python
DEVSPAN_DETAIL_END

namespace PYBIND11_NAMESPACE {
namespace detail {

#define DEVSPAN_DETAIL_CASTER(parameters, type) \
  template <DEVSPAN_DETAIL_UNWRAP parameters>   \
  class type_caster<DEVSPAN_DETAIL_UNWRAP type> \
      : public devspan::detail::py::pybind11_caster<DEVSPAN_DETAIL_UNWRAP type> {};
DEVSPAN_DETAIL_PYTHON_TYPES(DEVSPAN_DETAIL_CASTER)
#undef DEVSPAN_DETAIL_CASTER

}  // namespace detail
}  // namespace PYBIND11_NAMESPACE

#include "devspan/python/def_pybind11.hpp"
