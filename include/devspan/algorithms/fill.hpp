// `fill`: one value in every element.
#pragma once

#include <optional>
#include <type_traits>

#include "devspan/core/number.hpp"
#include "devspan/engine/elementwise.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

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

/// Sets every element to `value`, which is converted as by `convert`. Throws `overflow` if an
/// integer does not fit integer elements. The other rules are those of `transform`.
template <class Y, class Value = typename Y::value_type>
void fill(const Y& y, const Value& value, std::optional<stream_ref> stream = {}) {
  using namespace detail;
  require_writable<Y>();
  using bits = bits_of<value_of<Y>>;  // so that types of one size share their kernels
  const constant<bits> function{recast<bits>(fill_value<value_of<Y>>(value))};
  const any_view output = view_of(y);
  using engine = elementwise<numbered_from<0, bits>, type_list<>>;
  engine::template run<is_on_host<Y>>(function, stream, &output, nullptr);
}

DEVSPAN_DETAIL_END
