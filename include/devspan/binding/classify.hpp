// What a C++ type says about a parameter or a result.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "devspan/binding/description.hpp"
#include "devspan/core/along.hpp"
#include "devspan/driver/address.hpp"
#include "devspan/memory/array.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::binding {

/// The lists: each has an `item` type, and a length from `least` to `most`.
template <class T>
struct list_traits {
  using item = void;
};
template <class Item, index_t Least, index_t Most>
struct list_of_items {
  using item = Item;
  static constexpr index_t least = Least;
  static constexpr index_t most = Most;
};
template <class T>
struct list_traits<std::vector<T>> : list_of_items<T, 0, max_list_items> {};
template <class T, std::size_t N>
struct list_traits<std::array<T, N>> : list_of_items<T, index_t{N}, index_t{N}> {};
template <int N>
struct list_traits<dims<N>> : list_of_items<index_t, N, N> {};
template <>
struct list_traits<any_dims> : list_of_items<index_t, 0, max_rank> {};
template <>
struct list_traits<along> : list_traits<any_dims> {};

template <class T>
inline constexpr bool is_list_type = !is_same<typename list_traits<T>::item, void>;

template <class T>
inline constexpr bool is_string = is_one_of<T, std::string, std::string_view, const char*>;

/// The binders take these as strings of one letter.
template <class T>
inline constexpr bool is_character = is_one_of<T, char, wchar_t, char16_t, char32_t>;

template <class T>
inline constexpr bool is_real_number =
    std::is_floating_point_v<T> || is_one_of<T, __half, __nv_bfloat16>;

template <class T>
constexpr parameter classify_array() noexcept {
  using plain = typename unwrapped<T>::type;
  parameter result;
  result.holds = is_array<plain> ? category::array : category::view;
  result.takes_tracked = !is_same<T, plain>;
  if constexpr (is_same<view_type_of<plain>, any_view>) {
    result.use = usage::unknown;
  } else {
    result.use = is_const<typename plain::element_type> ? usage::reads : usage::writes;
    result.spec = &view_spec_of<plain>;
  }
  return result;
}

/// Whether `T` is one of devspan's views or arrays, and not a user's class that derives from one.
template <class T, class Plain = typename unwrapped<T>::type>
inline constexpr bool is_own_operand =
    view_traits<Plain>::is_view || is_one_of<Plain, any_view, any_array>;
template <class T, class Element, int N>
inline constexpr bool is_own_operand<T, device_array<Element, N>> = true;

template <class T>
constexpr parameter classify_item() noexcept {
  parameter result;
  if constexpr (is_own_operand<T>) {
    result = classify_array<T>();
  } else if constexpr (std::is_enum_v<T>) {
    result.holds = category::integer;
    result.type = dtype_of<std::underlying_type_t<T>>;
    result.is_enum = true;
  } else if constexpr (std::is_integral_v<T>) {
    if (sizeof(T) <= 8) result.holds = is_same<T, bool> ? category::boolean : category::integer;
    result.type = dtype_of<T>;
  } else if constexpr (is_real_number<T> || is_complex<T>) {
    result.holds = is_complex<T> ? category::complex : category::floating;
    result.type = builtin_dtype<conditional<is_same<T, long double>, double, T>>();
  } else if constexpr (is_string<T>) {
    result.holds = category::string;
  } else if constexpr (is_one_of<T, stream_ref, device_address>) {
    result.holds = is_same<T, stream_ref> ? category::stream : category::address;
  }
  return result;
}

/// `Type` may be const or a reference.
template <class Type, class T = std::decay_t<Type>>
constexpr parameter classify() noexcept {
  if constexpr (is_optional<T>) {
    parameter result = classify<typename T::value_type>();
    if (result.is_optional) result.holds = category::foreign;
    result.is_optional = true;
    return result;
  } else if constexpr (is_list_type<T>) {
    parameter result = classify_item<typename list_traits<T>::item>();
    result.is_list = true;
    result.least_items = list_traits<T>::least;
    result.most_items = list_traits<T>::most;
    return result;
  } else {
    return classify_item<T>();
  }
}

/// A table of descriptions. It has one more, since an array cannot be empty.
template <class... Types>
struct table_of {
  static constexpr int size = sizeof...(Types);
  static constexpr parameter entries[] = {classify<Types>()..., {}};
};

template <class Result>
struct results_of : table_of<Result> {};
template <>
struct results_of<void> : table_of<> {};
template <>
struct results_of<dims_ref> : table_of<any_dims> {};
template <class... Types>
struct results_of<std::tuple<Types...>>
    : table_of<conditional<is_same<Types, dims_ref>, any_dims, Types>...> {};
template <class First, class Second>
struct results_of<std::pair<First, Second>> : results_of<std::tuple<First, Second>> {};

/// The plain function type of a function pointer or a lambda, as a pointer.
template <class Function>
struct prototype_of : prototype_of<decltype(&Function::operator())> {};
template <class Result, class... Parameters, bool NoExcept>
struct prototype_of<Result (*)(Parameters...) noexcept(NoExcept)> {
  using type = Result (*)(Parameters...);
};
template <class Class, class Result, class... Parameters, bool NoExcept>
struct prototype_of<Result (Class::*)(Parameters...) const noexcept(NoExcept)> {
  using type = Result (*)(Parameters...);
};
template <class Function>
using prototype = typename prototype_of<std::decay_t<Function>>::type;

}  // namespace detail::binding
DEVSPAN_DETAIL_END
