// `convert` and `fill`: elements of a given type from other values.
#pragma once

#include <type_traits>

#include "devspan/algorithms/transform.hpp"
#include "devspan/engine/elements/arithmetic.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class To>
struct conversion {
  template <class From>
  DEVSPAN_DETAIL_INLINE To operator()(const From& value) const noexcept {
    if constexpr (is_same<From, To>) {
      return value;
    } else {
      return devspan::round_to<To>(value);
    }
  }
};

template <class Bits>
struct constant {
  Bits value;
  DEVSPAN_DETAIL_INLINE Bits operator()() const noexcept { return value; }
};

/// The built-in number that an enumerator or a wrapper, such as `std::ref(x)`, stands for.
template <class Value, class = void>
struct promoted {
  using type = void;
};
template <class Value>
struct promoted<Value, std::enable_if_t<std::is_convertible_v<const Value&, long double>,
                                        decltype(void(+std::declval<const Value&>()))>> {
  using type = std::decay_t<decltype(+std::declval<const Value&>())>;
};

template <class T, class Value>
T fill_value(const Value& value) {
  using plain = typename promoted<Value>::type;
  if constexpr (is_integral<T> && (is_number<Value> || !std::is_void_v<plain>)) {
    static_assert(std::is_integral_v<plain>,
                  "devspan: integer data needs an integer value; round it first");
    if constexpr (is_same<Value, bool>) {
      return static_cast<T>(devspan::widen(value));
    } else if constexpr (is_integer<T>) {
      return narrow<T>(+value);
    } else {
      return static_cast<T>(+value);
    }
  } else if constexpr (is_number<T> && is_scalar_number<Value> && !is_same<T, Value>) {
    return devspan::round_to<T>(value);
  } else {
    return value;
  }
}

}  // namespace detail

/// `y = x`, in `y`'s element type. Values are rounded once, to nearest with ties to even. Into
/// integers and fp8 they saturate; into integers NaN becomes 0; into bool, non-zero is true.
/// Complex to real does not compile.
template <class X, class Y>
void convert(const X& x, const Y& y, detail::optional_stream stream = {}) {
  detail::apply<detail::written>(detail::conversion<detail::value_of<Y>>{}, stream,
                                 detail::no_scalars(), y, x);
}

/// Sets every element to `value`. Throws `overflow` if an integer does not fit integer elements.
template <class Y, class Value = detail::value_of<Y>>
void fill(const Y& y, const Value& value, detail::optional_stream stream = {}) {
  using namespace detail;
  require_writable<Y>();
  using bits = bits_of<value_of<Y>>;
  const constant<bits> function{recast<bits>(fill_value<value_of<Y>>(value))};
  elementwise<bits>::template run<is_on_host<Y>>(function, stream, no_scalars(), view_of(y));
}

DEVSPAN_DETAIL_END
