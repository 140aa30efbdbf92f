// Values as C++ types, and C++ types as values. The dispatcher has already checked the former.
#pragma once

#include "devspan/binding/classify.hpp"
#include "devspan/binding/value.hpp"
#include "devspan/core/number.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::binding {

template <class T>
T number_from(const value& given) noexcept {
  if constexpr (is_complex<T>) {
    using part = part_of<T>;
    const double imaginary = given.is == form::complex ? given.imaginary : 0;
    return recast<T>(complex_number<part>{number_from<part>(given), static_cast<part>(imaginary)});
  } else {
    const auto as_t = [](auto number) {
      if constexpr (is_one_of<T, __half, __nv_bfloat16>) {
        return devspan::round_to<T>(number);
      } else {
        return static_cast<T>(number);
      }
    };
    if constexpr (is_real_number<T>) {
      if (given.is >= form::floating) return as_t(given.real);
    }
    return given.is == form::large_integer ? as_t(given.bits) : as_t(given.integer);
  }
}

template <class T>
T array_from(const array_value& given) {
  using plain = typename unwrapped<T>::type;
  using view = view_type_of<plain>;
  if constexpr (is_same<plain, any_view>) {
    return given.view;
  } else if constexpr (is_same<plain, any_array>) {
    return any_array(access{}, given.view, given.owner);
  } else if constexpr (is_array<plain>) {
    return plain(access{}, assume<view>(given.view), given.owner);
  } else {
    return assume<view>(given.view);
  }
}

template <class T>
T from_value(const value& given);

template <class List, std::size_t... I>
List fixed_list_from([[maybe_unused]] const value& given, std::index_sequence<I...> /*positions*/) {
  return List{binding::from_value<typename list_traits<List>::item>(given.items[I])...};
}

template <class List, class Traits = list_traits<List>>
List list_from(const value& given) {
  if constexpr (is_same<List, along>) {
    return along(list_from<any_dims>(given));
  } else if constexpr (Traits::least == Traits::most) {
    return fixed_list_from<List>(given, std::make_index_sequence<std::size_t{Traits::most}>{});
  } else {
    List list;
    if constexpr (!is_same<List, any_dims>) list.reserve(magnitude(given.size));
    for (index_t at = 0; at < given.size; ++at) {
      list.push_back(binding::from_value<typename Traits::item>(given.items[at]));
    }
    return list;
  }
}

template <class T>
T from_value(const value& given) {
  if constexpr (is_optional<T>) {
    if (given.is == form::none) return std::nullopt;
    return binding::from_value<typename T::value_type>(given);
  } else if constexpr (is_list_type<T>) {
    return list_from<T>(given);
  } else if constexpr (is_own_operand<T>) {
    return array_from<T>(*given.array);
  } else if constexpr (is_same<T, const char*>) {
    return given.text;
  } else if constexpr (is_string<T>) {
    return T(given.text, magnitude(given.size));
  } else if constexpr (is_same<T, stream_ref>) {
    return stream_ref::from_handle(given.bits);
  } else if constexpr (is_same<T, device_address>) {
    return given.bits;
  } else {
    return number_from<T>(given);
  }
}

template <class T>
inline constexpr bool is_tuple_type = false;
template <class... Types>
inline constexpr bool is_tuple_type<std::tuple<Types...>> = true;
template <class First, class Second>
inline constexpr bool is_tuple_type<std::pair<First, Second>> = true;

/// Whether `Test<U>::value` holds for every type that `T` has inside its optionals, lists and
/// tuples.
template <template <class> class Test, class T>
struct all_within : Test<T> {};
template <template <class> class Test, class T>
struct all_within<Test, std::optional<T>> : all_within<Test, T> {};
template <template <class> class Test, class T>
struct all_within<Test, std::vector<T>> : all_within<Test, T> {};
template <template <class> class Test, class T, std::size_t N>
struct all_within<Test, std::array<T, N>> : all_within<Test, T> {};
template <template <class> class Test, class... Types>
struct all_within<Test, std::tuple<Types...>>
    : std::conjunction<all_within<Test, std::decay_t<Types>>...> {};
template <template <class> class Test, class First, class Second>
struct all_within<Test, std::pair<First, Second>> : all_within<Test, std::tuple<First, Second>> {};

template <class T>
struct is_native
    : std::bool_constant<is_same<T, dims_ref> ||
                         (classify<T>().holds != category::foreign && !is_character<T>)> {};
template <class T>
struct is_owning : std::bool_constant<!is_own_operand<T> || is_array<T>> {};

/// Whether `put_result` can take a `T`.
template <class T>
inline constexpr bool is_native_result = all_within<is_native, T>::value;

template <class T>
value value_of_item(const T& item) noexcept {
  if constexpr (is_same<T, bool>) {
    return bool_value(item);
  } else if constexpr (std::is_enum_v<T>) {
    return value_of_item(+static_cast<std::underlying_type_t<T>>(item));
  } else if constexpr (std::is_signed_v<T> && std::is_integral_v<T>) {
    return signed_value(item);
  } else if constexpr (std::is_integral_v<T>) {
    return unsigned_value(item);
  } else if constexpr (is_complex<T>) {
    return float_value(devspan::widen(item).re, form::complex, devspan::widen(item).im);
  } else if constexpr (is_real_number<T>) {
    return float_value(static_cast<double>(devspan::widen(item)));
  } else if constexpr (is_same<T, const char*>) {
    return item == nullptr ? value_of_form(form::none) : value_of_item(std::string_view(item));
  } else if constexpr (is_string<T>) {
    return string_value(item.data(), static_cast<index_t>(item.size()));
  } else if constexpr (is_same<T, stream_ref>) {
    return signed_value(static_cast<index_t>(item.handle()));
  } else {
    return unsigned_value(item.value());  // an address
  }
}

/// Shapes become tuples, and other lists become lists.
template <class T>
void put_result(result_sink& sink, const T& result) {
  if constexpr (is_optional<T>) {
    result ? binding::put_result(sink, *result) : sink.put(value_of_form(form::none));
  } else if constexpr (is_tuple_type<T>) {
    sink.put(list_value(nullptr, std::tuple_size_v<T>, form::tuple));
    std::apply([&](const auto&... each) { (binding::put_result(sink, each), ...); }, result);
  } else if constexpr (is_same<T, along>) {
    binding::put_result(sink, result.axes());
  } else if constexpr (is_same<T, dims_ref> || is_list_type<T>) {
    const form kind = std::is_convertible_v<const T&, dims_ref> ? form::tuple : form::list;
    sink.put(list_value(nullptr, static_cast<index_t>(result.size()), kind));
    for (const auto& item : result) binding::put_result(sink, item);
  } else if constexpr (is_own_operand<T>) {
    static_assert(is_array<T>,
                  "devspan: a view owns nothing, so Python cannot keep it; return an array");
    array_value array(view_of(result));
    if constexpr (is_array<T>) array.results_owner = &owner_of(result);
    sink.put(value_of_array(array));
  } else {
    sink.put(binding::value_of_item(result));
  }
}

}  // namespace detail::binding
DEVSPAN_DETAIL_END
