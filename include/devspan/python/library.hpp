// How a library from `devspan.load` hands its functions to the package's runtime.
//
// It needs no Python.h. Both sides are always built from the same headers, so this interface is
// private. They may have different compilers, so it holds no type of the standard library's that
// has more than one layout.
#pragma once

#include <initializer_list>
#include <type_traits>
#include <utility>

#include "devspan/binding/thunk.hpp"
#include "devspan/python/detached.hpp"
#include "devspan/python/empty.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

struct declared_parameter {
  const char* name;
  void (*give_default)(binding::result_sink& sink);  ///< null if it has none
};

/// What the source, or the call of `load`, says of a function beyond its type.
struct declaration {
  const char* name;
  std::initializer_list<declared_parameter> parameters;  ///< empty if they have no names
  bool are_names_from_source;
};

/// What the runtime passes to a library's entry point.
struct runtime_interface {
  const services* python;
  void (*reclaim)();
  void (*add)(void* module, const declaration& declared, const binding::overload& described);
  void* module;
};

template <class Result, class... Parameters>
constexpr bool needs_no_binder(Result (* /*function*/)(Parameters...)) noexcept {
  constexpr bool are_known =
      ((binding::classify<Parameters>().holds != binding::category::foreign) && ...);
  constexpr bool are_native = (binding::is_native_result<std::decay_t<Parameters>> && ...);
  if constexpr (std::is_void_v<Result>) {
    return are_known && are_native;
  } else {
    return are_known && are_native && binding::is_native_result<std::decay_t<Result>>;
  }
}

class runtime_library {
 public:
  explicit runtime_library(const runtime_interface& runtime) noexcept : runtime_(runtime) {
    install(*runtime.python);
    reclaim_in_runtime = runtime.reclaim;
  }

  template <class Function>
  void add(const declaration& declared, Function* function) const {
    constexpr bool is_native = py::needs_no_binder(static_cast<Function*>(nullptr));
    static_assert(is_native,
                  "devspan: only nanobind can pass this function's types, and that needs Python.h");
    if constexpr (is_native) {
      runtime_.add(runtime_.module, declared,
                   binding::describe_overload<binding::native_types>(*new Function*(function)));
    }
  }

  template <class T>
  static void give(binding::result_sink& sink, const T& default_value) {
    if constexpr (binding::is_native_result<T>) binding::put_result(sink, default_value);
  }

 private:
  const runtime_interface& runtime_;
};

/// In place of those, while nvcc compiles for the GPU. It must still see each function named, or a
/// template's kernels would not be compiled.
struct no_library {
  template <class Function>
  void add(const declaration& /*declared*/, Function* /*function*/) const noexcept {}
  template <class T>
  static void give(binding::result_sink& /*sink*/, const T& /*default_value*/) noexcept {}
};

/// The type of the function, among several of one name, that has the parameters of `Shape`. `Call`
/// calls that name. nvcc refuses such a call of a kernel.
template <class Shape, class Call>
struct pointer_like;
template <class... Parameters, class Call>
struct pointer_like<void (*)(Parameters...), Call> {
  using type = decltype(std::declval<Call>()(std::declval<Parameters>()...)) (*)(Parameters...);
};

/// Compiles that call for a function whose declaration was not found.
template <class Call, class Result, class... Parameters>
void require_callable(Call /*call*/, Result (* /*function*/)(Parameters...)) noexcept {
  static_assert(std::is_pointer_v<typename pointer_like<void (*)(Parameters...), Call>::type>);
}
void require_callable(...);  // spares an unknown name a second error

}  // namespace detail::py
DEVSPAN_DETAIL_END
