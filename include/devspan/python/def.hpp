// `python::def`, but for each binder's own conventions.
//
// Each parameter is wrapped in a `slot`, which runs the binder's usual caster and keeps a failure
// instead of reporting it. The bound function then knows which argument failed, and can name it.
//
// A `Binder` has:
//   slot<Parameter>        with `source`, `is_loaded`, `load(source)`, `reason()` and `take()`
//   name_for<Parameter>()  the binder's annotation that names a parameter
//   try_next_overload()    which throws what the binder takes as that request
#pragma once

#include "devspan/binding/not_a_kernel.hpp"
#include "devspan/python/complaint.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

template <class... Slots>
DEVSPAN_DETAIL_COMPACT complaint first_complaint(Slots&... slots) {
  complaint found;
  [[maybe_unused]] int position = 0;
  [[maybe_unused]] const auto is_fine = [&](auto& slot) {
    if (!slot.is_loaded) found = {position, slot.source, slot.reason()};
    ++position;
    return slot.is_loaded;
  };
  static_cast<void>((is_fine(slots) && ...));
  return found;
}

template <class Binder, class Function, class Prototype = binding::prototype<Function>>
class bound_function;

template <class Binder, class Function, class Result, class... Parameters>
class bound_function<Binder, Function, Result (*)(Parameters...)> : public record {
  template <class Parameter>
  using slot = typename Binder::template slot<Parameter>;
  using prototype = Result (*)(Parameters...);

 public:
  template <class... Names>
  bound_function(const char* function_name, Function function, const Names&... given)
      : function_(std::move(function)), names_(given...) {
    name = function_name;
    arity = sizeof...(Parameters);
    parameters = type_list<Parameters...>::types;
    names = names_.data();
    explain = explain_refusal;
    if constexpr (ffi::is_callable<prototype>) try_xla_call = call_from_xla;
  }

  template <class Module>
  void add_to(Module& module) {
    using results = results_of<std::decay_t<Result>>;
    publish(module.ptr(), *this, results::types, results::size);
    bind(module, std::index_sequence_for<Parameters...>{});
  }

 private:
  template <class Module, std::size_t... I>
  void bind(Module& module, std::index_sequence<I...> /*positions*/) const {
    module.def(
        name.c_str(), [this](slot<Parameters>&... slots) -> Result { return invoke(slots...); },
        Binder::template name_for<Parameters>(names[I].c_str())...);
  }

  Result invoke(slot<Parameters>&... slots) const {
    if (!(slots.is_loaded && ...)) {
      if (has_later_overload(*this)) Binder::try_next_overload();
      PyObject* const arguments[] = {slots.source..., nullptr};
      refuse_call(*this, arguments, first_complaint(slots...));
    }
    try {
      return function_(slots.take()...);
    } catch (const error& refusal) {
      binding::fail_in(name.c_str(), refusal);
    }
  }

  DEVSPAN_DETAIL_COMPACT static void explain_refusal(const record& self, PyObject* const* arguments,
                                                     binding::refusals& refused) {
    const auto load = [&](auto&&... slots) {
      (slots.load(*arguments++), ...);
      return first_complaint(slots...);
    };
    const complaint found = load(slot<Parameters>{}...);
    if (found.position >= 0) add_complaint(self, found, refused);
  }

  static bool call_from_xla(const record& self, const ffi::frame& call, const placement& where,
                            binding::refusals& refused) {
    return ffi::try_call(call, where, static_cast<const bound_function&>(self).function_,
                         static_cast<prototype>(nullptr), self.name.c_str(), self.names, refused);
  }

  Function function_;
  binding::name_list<sizeof...(Parameters)> names_;
};

template <class Binder, class Module, class Function, class... Names>
void def(Module& module, const char* name, Function function, const Names&... names) {
  if constexpr (binding::may_be_kernel<Function>) {
    def<Binder>(module, name, binding::refusing_a_kernel(function), names...);
  } else {
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): the library's list of records keeps it
    (new bound_function<Binder, Function>(name, std::move(function), names...))->add_to(module);
  }
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
