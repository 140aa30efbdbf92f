// Dispatch from a run-time element type to a compile-time one.
#pragma once

#include <initializer_list>
#include <string>
#include <utility>

#include "devspan/views/any_view.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED

/// Carries a type into a generic lambda, such as the one that `visit` takes.
template <class T>
struct type_tag {
  using type = T;  ///< the type that is carried
};

DEVSPAN_DETAIL_END_SHARED

DEVSPAN_DETAIL_BEGIN
namespace detail {

inline void require_dtype_among(const any_view& view, std::initializer_list<dtype> accepted) {
  for (const dtype type : accepted) {
    if (type == view.dtype()) return;
  }
  std::string names;
  for (const dtype& type : accepted) {
    if (!names.empty()) names += &type + 1 == accepted.end() ? " or " : ", ";
    names += type.name();
  }
  fail(about(view, nullptr, remedy::convert, "convert the array"), errc::dtype_mismatch,
       "expected ", names.c_str(), " elements, got ", type_name{view.dtype()}, " ", summary{view});
}

template <class T, class... Rest, class Function>
decltype(auto) dispatch(dtype type, Function& function) {
  if constexpr (sizeof...(Rest) > 0) {
    if (type != dtype_of<T>) return dispatch<Rest...>(type, function);
  }
  return function(type_tag<T>{});
}

}  // namespace detail

/// Returns `function(type_tag<T>{})` for the first of `Ts` that is the view's element type.
/// Throws `dtype_mismatch` if none is.
///
///     visit<float, double>(x, [&](auto tag) { using T = typename decltype(tag)::type; ... });
template <class... Ts, class Function>
decltype(auto) visit(const any_view& view, Function&& function) {
  static_assert(sizeof...(Ts) > 0, "devspan: list the types to accept: visit<float, double>(...)");
  detail::require_dtype_among(view, {dtype_of<Ts>...});
  return detail::dispatch<Ts...>(view.dtype(), function);
}

DEVSPAN_DETAIL_END
