// How each argument of `launch` becomes its kernel's parameter.
#pragma once

#include <optional>
#include <type_traits>

#include "devspan/driver/participants.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The view that a kernel's parameter or argument is or holds, or `void`.
template <class T, class = void>
struct view_within {
  using type = void;
};
template <class T>
struct view_within<T, std::enable_if_t<is_operand<T>>> {
  using type = view_type_of<T>;
};
template <class T>
struct view_within<std::optional<T>> : view_within<T> {};

/// Whether a kernel can write through an argument. Its parameter decides, if that is a view or a
/// pointer.
template <class Parameter, class Argument>
constexpr bool is_written() noexcept {
  using taken = typename view_within<Parameter>::type;
  using view = conditional<is_same<taken, void>, typename view_within<Argument>::type, taken>;
  if constexpr (std::is_pointer_v<Parameter>) {
    return !is_const<std::remove_pointer_t<Parameter>>;
  } else if constexpr (view_traits<view>::is_view) {
    return !is_const<typename view::element_type>;
  } else {
    return false;
  }
}

/// A view whose type promises less than the parameter's, once it has passed the checks.
template <class Parameter, class View>
Parameter checked_as(const View& view) {
  if constexpr (view_traits<View>::is_view) {
    using element = typename View::element_type;
    using taken = typename Parameter::element_type;
    constexpr view_spec wanted = view_spec_of<Parameter>;
    constexpr bool holds_lanes = wanted.has_lanes() && wanted.lane() == dtype_of<element>;
    static_assert(is_one_of<taken, element, const element> ||
                      (holds_lanes && (is_const<taken> || !is_const<element>)),
                  "devspan: the kernel takes another element type, or writes to a const view");
  }
  return any_view(view).as<Parameter>();
}

/// The first element of a view, once it has passed the checks of a span. `void` takes any type.
template <class T, class View>
T* checked_pointer(const View& view) {
  if constexpr (std::is_void_v<T>) {
    constexpr view_spec wanted{
        flavor::span, {dtype_kind::opaque, 0}, 1, 1, !is_const<T>, false, {}};
    require_viewable(view, wanted);
    return reinterpret_cast<T*>(view.address());
  } else {
    return checked_as<device_span<std::remove_volatile_t<T>>>(view).data();
  }
}

template <class Parameter, class Argument>
Parameter to_parameter(const Argument& argument) {
  if constexpr (is_integer<Parameter> && is_integer<Argument>) {
    return narrow<Parameter>(argument);
  } else if constexpr (std::is_floating_point_v<Parameter> && std::is_arithmetic_v<Argument>) {
    return static_cast<Parameter>(argument);
  } else if constexpr (is_optional<Argument> && holds_operands<Argument>) {
    return argument ? to_parameter<Parameter>(*argument) : Parameter{};
  } else if constexpr (is_operand<Argument> && is_optional<Parameter>) {
    return to_parameter<typename Parameter::value_type>(argument);
  } else if constexpr (is_operand<Argument> && view_traits<Parameter>::is_view) {
    static_assert(view_traits<Parameter>::rank != any_rank,
                  "devspan: a kernel takes a fixed rank; give it one, and pass fold<N>()");
    if constexpr (std::is_convertible_v<view_type_of<Argument>, Parameter>) {
      return view_of(argument);
    } else {
      return checked_as<Parameter>(view_of(argument));
    }
  } else if constexpr (is_operand<Argument> && std::is_pointer_v<Parameter>) {
    return checked_pointer<std::remove_pointer_t<Parameter>>(view_of(argument));
  } else {
    static_assert(std::is_convertible_v<const Argument&, Parameter>,
                  "devspan: an argument of launch does not convert to the kernel's parameter");
    return argument;
  }
}

}  // namespace detail
DEVSPAN_DETAIL_END
