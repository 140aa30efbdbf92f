// `python::def`, but for each binder's own conventions.
//
// The dispatcher reads the types that it knows. The binder converts any other, and also gets a say
// about the classes and enums that a module may have registered with it. A `Binder` has:
//
//   loaded<Parameter>   a `foreign_value`, with `bool load(given, may_convert)` and `take()`
//   cast(result)        the Python object, or null
//   hooks               its `binder_hooks`
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "devspan/binding/not_a_kernel.hpp"
#include "devspan/python/annotations.hpp"
#include "devspan/python/shared_names.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// A type as the compiler spells it.
template <class T>
DEVSPAN_DETAIL_COLD std::string cpp_name() {
#ifdef __GNUC__
  const std::string whole = __PRETTY_FUNCTION__;
  const std::size_t first = whole.find("T = ") + 4;
  return whole.substr(first, smaller(whole.find(';', first), whole.size() - 1) - first);
#else
  return typeid(T).name();
#endif
}

/// The types that mean the same with a binder as without one.
template <class T>
struct is_plain_result
    : std::bool_constant<!binding::is_character<T> &&
                         (std::is_arithmetic_v<T> || binding::is_own_operand<T> ||
                          is_one_of<T, stream_ref, device_address, dims_ref, any_dims>)> {};

/// A module may have registered such a vector as a class of its own.
template <class T>
inline constexpr bool is_vector_of_numbers = false;
template <class T>
inline constexpr bool is_vector_of_numbers<std::vector<T>> = std::is_arithmetic_v<T>;

template <class Parameter>
constexpr bool needs_binder() noexcept {
  using T = std::decay_t<Parameter>;
  constexpr binding::parameter type = binding::classify<Parameter>();
  const bool is_lenient = type.holds == category::boolean;  // pybind11 takes 0 and 1
  return is_lenient || type.holds == category::foreign || (type.is_list && !type.is_array()) ||
         !binding::all_within<is_plain_result, T>::value;
}

/// The thunk's conversions, where there is a binder.
template <class Binder>
struct binder_types {
  template <class Parameter>
  static decltype(auto) take(const value& given) {
    return static_cast<typename Binder::template loaded<Parameter>*>(given.foreign)->take();
  }

  template <class Parameter>
  struct foreign_argument {
    explicit foreign_argument(const value& from) noexcept : given(from) {}
    decltype(auto) get() { return take<Parameter>(given); }
    const value& given;
  };

  /// A reference may be to an object of Python's, which the function is then free to change.
  template <class Parameter, class T = std::decay_t<Parameter>>
  class either_argument {
   public:
    explicit either_argument(const value& given) {
      if (given.is != form::foreign) {
        held_ = &own_.emplace(binding::from_value<T>(given));
      } else if constexpr (std::is_lvalue_reference_v<Parameter> &&
                           std::is_lvalue_reference_v<decltype(take<Parameter>(given))>) {
        held_ = &take<Parameter>(given);
      } else {
        held_ = &own_.emplace(take<Parameter>(given));
      }
    }
    Parameter&& get() noexcept { return static_cast<Parameter&&>(*held_); }

   private:
    std::optional<T> own_;
    std::remove_reference_t<Parameter>* held_;
  };

  template <class Parameter>
  using argument = conditional<binding::classify<Parameter>().holds == category::foreign,
                               foreign_argument<Parameter>,
                               conditional<needs_binder<Parameter>(), either_argument<Parameter>,
                                           binding::native_types::argument<Parameter>>>;

  template <class Result, class T = std::decay_t<Result>>
  static void put(binding::result_sink& sink, Result&& result) {
    if constexpr (binding::all_within<is_plain_result, T>::value && binding::is_native_result<T> &&
                  !is_vector_of_numbers<T>) {
      binding::put_result<T>(sink, result);
    } else if constexpr (binding::is_native_result<T>) {
      if (object made = Binder::cast(static_cast<const T&>(result)))
        return put_object(sink, std::move(made));
      PyErr_Clear();
      binding::put_result<T>(sink, result);
    } else {
      if (object made = Binder::cast(std::forward<Result>(result)))
        return put_object(sink, std::move(made));
      if (PyErr_Occurred() != nullptr && !forgive(PyExc_TypeError)) throw raised();
      fail(errc::dtype_mismatch, "expected a result that Python can take, got the C++ type ",
           cpp_name<T>().c_str(), "; include its caster, or bind its class");
    }
  }

  template <class Parameter>
  static constexpr foreign_type foreign_type_for() noexcept {
    if constexpr (needs_binder<Parameter>()) {
      return {&load<Parameter>, &cpp_name<std::decay_t<Parameter>>};
    } else {
      return {};
    }
  }

  template <class Result, class... Parameters>
  static const foreign_type* foreign_types(Result (* /*prototype*/)(Parameters...)) noexcept {
    static constexpr foreign_type table[] = {foreign_type_for<Parameters>()..., {}};
    return table;
  }

 private:
  template <class Parameter>
  static std::unique_ptr<binding::foreign_value> load(PyObject* given, bool may_convert) {
    auto loaded = std::make_unique<typename Binder::template loaded<Parameter>>();
    if (!loaded->load(given, may_convert)) return nullptr;
    return loaded;
  }

  static void put_object(binding::result_sink& sink, object made) {
    value part = binding::value_of_form(form::foreign);
    part.foreign_result = made.release();
    sink.put(part);
  }
};

inline void annotate_name(python_overload& overload, const char* name,
                          object default_value = nullptr) {
  overload.own_names.emplace_back(name);
  overload.defaults.push_back(std::move(default_value));
}

template <class Annotation>
inline constexpr bool has_default = false;
template <class T>
inline constexpr bool has_default<arg_with_default<T>> = true;

template <class Binder, class Annotation>
void annotate(python_overload& overload, const Annotation& given) {
  if constexpr (is_same<Annotation, python::doc>) {
    overload.doc = given.text();
  } else if constexpr (is_same<Annotation, python::arg>) {
    annotate_name(overload, given.name());
  } else if constexpr (has_default<Annotation>) {
    if constexpr (is_one_of<decltype(given.value), std::nullopt_t, std::nullptr_t>) {
      annotate_name(overload, given.name, borrow(Py_None));
    } else {
      const auto give = [&](binding::result_sink& sink) {
        binder_types<Binder>::put(sink, given.value);
      };
      annotate_name(overload, given.name, object_from(give));
    }
  } else {
    static_assert(std::is_convertible_v<const Annotation&, const char*>,
                  "devspan: a parameter's name is a string, such as \"x\", or a python::arg");
    annotate_name(overload, given);
  }
}

/// The description of `function`, which is kept for good.
template <class Binder, class Function>
python_overload overload_for(Function function) {
  if constexpr (binding::may_be_kernel<Function>) {
    return overload_for<Binder>(binding::refusing_a_kernel(function));
  } else {
    python_overload overload;
    static_cast<binding::overload&>(overload) =
        binding::describe_overload<binder_types<Binder>>(*new Function(std::move(function)));
    overload.foreign_types =
        binder_types<Binder>::foreign_types(binding::prototype<Function>(nullptr));
    return overload;
  }
}

/// In place of `runtime_library`, for a source of `devspan.load` that needs a binder.
template <class Binder>
struct binder_library {
  PyObject* module;

  template <class Function>
  void add(const declaration& declared, Function* function) const {
    add_declared(module, declared, py::overload_for<Binder>(function), &Binder::hooks);
  }

  template <class T>
  static void give(binding::result_sink& sink, const T& default_value) {
    if constexpr (binding::all_within<binding::is_owning, T>::value) {
      binder_types<Binder>::put(sink, default_value);
    } else {
      binding::put_result(sink, default_value);
    }
  }
};

template <class Binder, class Function, class... Annotations>
void def(PyObject* module, const char* name, Function function, const Annotations&... annotations) {
  constexpr int names = (0 + ... + (is_same<Annotations, python::doc> ? 0 : 1));
  binding::require_names<binding::arity_of<Function>, names>();
  python_overload overload = py::overload_for<Binder>(std::move(function));
  (annotate<Binder>(overload, annotations), ...);
  add_overload(open_function(module, name, Binder::hooks), std::move(overload));
}

template <class Binder, class... Functions, class... Annotations>
void def(PyObject* module, const char* name, instances<Functions...> functions,
         const Annotations&... annotations) {
  std::apply([&](auto... each) { (py::def<Binder>(module, name, each, annotations...), ...); },
             functions.all);
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
