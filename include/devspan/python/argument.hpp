// A Python object as a C++ parameter: all of a caster but the binder's own conventions.
#pragma once

#include <new>

#include "devspan/binding/convert.hpp"
#include "devspan/binding/fit.hpp"
#include "devspan/python/detached.hpp"
#include "devspan/python/python_array.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// `T` is a view, an array, a `stream_ref` or a `device_address`.
template <class T>
class argument : public argument_hold {
 public:
  /// Returns what the binder must keep alive until the call ends, which may be nothing. Where
  /// other overloads may follow, a mismatch is declined, which spares an exception.
  object load(PyObject* source, bool may_decline = false) {
    if constexpr (is_same<T, stream_ref>) {
      value_ = to_stream(source);
      return is_real(value_) && !is_index(source) ? lend_for_call(value_, source) : nullptr;
    } else if constexpr (is_same<T, device_address>) {
      value_ = to_address(source);
      return nullptr;
    } else {
      return load_array(source, may_decline);
    }
  }

  [[nodiscard]] bool is_declined() const noexcept { return is_declined_; }

  /// Called once every argument has loaded.
  T& take() {
    commit();
    return value_;
  }

 private:
  object load_array(PyObject* source, bool may_decline) {
    constexpr binding::parameter wanted = binding::classify<T>();
    python_array array(source, {side_of(wanted.spec)});
    imported_array& imported = array.imported;
    const binding::fit found = binding::fit_of_item(value_of_array(imported), wanted);
    is_declined_ = found != binding::fit::exact && may_decline;
    if (is_declined_) return nullptr;
    if (found == binding::fit::none) explain_array(array, wanted);

    pointer_info answer;
    array.locate_for(wanted.spec, answer);
    object holder;
    if constexpr (is_array<T>) {
      imported.owner = hold_array(array);
    } else {
      holder = hold_view(array);
    }
    value_.~T();
    new (&value_) T(binding::array_from<T>(imported));  // assigning would copy the axes again
    return holder;
  }

  bool is_declined_ = false;
  T value_;
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
