// An operand is a view, or an array that stands for its view.
#pragma once

#include <type_traits>
#include <utility>

#include "devspan/core/placement.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class T, class = void>
inline constexpr bool is_array = false;
template <class T>
inline constexpr bool is_array<T, std::void_t<typename T::view_type>> =
    std::is_base_of_v<placed, typename T::view_type>;

template <class T>
inline constexpr bool is_operand = is_array<T> || std::is_base_of_v<placed, T>;

template <class... Types>
inline constexpr bool are_operands = (is_operand<Types> && ...);

template <class T>
inline constexpr bool is_unowned_view = is_operand<T> && !is_array<T>;

/// `T`, or what it wraps if it is a class such as `python::detached`.
template <class T, class = void>
struct unwrapped {
  using type = T;
};
template <class T>
struct unwrapped<T, std::void_t<typename T::wrapped_type>> {
  using type = typename T::wrapped_type;
};

struct view_getter {
  template <class T>
  const auto& operator()(const T& operand) const noexcept {
    if constexpr (is_array<T>) {
      return operand.view();
    } else {
      return static_cast<const typename unwrapped<T>::type&>(operand);
    }
  }
};

/// The view of an array, or a view itself. It is an object so that a call never finds a function
/// of that name beside a user's element type.
inline constexpr view_getter view_of{};

template <class T>
using view_type_of = std::decay_t<decltype(view_of(std::declval<const T&>()))>;

}  // namespace detail
DEVSPAN_DETAIL_END
