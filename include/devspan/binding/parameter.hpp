// What a function's signature says about its parameters, for the callers that go by it.
#pragma once

#include <optional>
#include <type_traits>
#include <vector>

#include "devspan/views/any_view.hpp"
#include "devspan/views/operand.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::binding {

enum class category : std::uint8_t { boolean, integer, floating, view, array, other };
enum class container : std::uint8_t { none, optional, list };

/// What a function does with an array. `any_view` does not say.
enum class usage : std::uint8_t { reads, writes, unknown };

struct parameter {
  category kind = category::other;
  container held_in = container::none;
  usage use = usage::reads;
  dtype type;                        ///< of a scalar
  const view_spec* needs = nullptr;  ///< of a typed view or array
};

/// Looks through `std::optional` and `std::vector`.
template <class T>
struct contents {
  using type = T;
  static constexpr container held_in = container::none;
};
template <class T>
struct contents<std::optional<T>> {
  using type = T;
  static constexpr container held_in = container::optional;
};
template <class T>
struct contents<std::vector<T>> {
  using type = T;
  static constexpr container held_in = container::list;
};

template <class Parameter>
constexpr parameter classify() noexcept {
  using held = contents<std::decay_t<Parameter>>;
  using T = typename unwrapped<typename held::type>::type;
  parameter result;
  result.held_in = held::held_in;
  if constexpr (std::is_arithmetic_v<T>) {
    result.kind = std::is_same_v<T, bool> ? category::boolean
                  : std::is_integral_v<T> ? category::integer
                                          : category::floating;
    result.type = dtype_of<T>;
  } else if constexpr (is_array<T>) {
    result = classify<typename T::view_type>();
    result.kind = category::array;
    result.held_in = held::held_in;
  } else if constexpr (std::is_same_v<T, any_view>) {
    result.kind = category::view;
    result.use = usage::unknown;
  } else if constexpr (view_traits<T>::is_view) {
    result.kind = category::view;
    result.use = std::is_const_v<typename T::element_type> ? usage::reads : usage::writes;
    result.needs = &view_spec_of<T>;
  }
  return result;
}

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

/// The names of a function's `Count` parameters: those given, or else "arg0", "arg1" and so on.
template <std::size_t Count>
class name_list {
 public:
  template <class... Names>
  explicit name_list(const Names&... given) {
    static_assert(sizeof...(Names) == 0 || sizeof...(Names) == Count,
                  "devspan: give one name for each of the function's parameters, or none");
    static_assert((std::is_convertible_v<const Names&, const char*> && ...),
                  "devspan: a parameter's name is a string, such as \"x\"");
    const char* const texts[Count + 1] = {given...};
    for (std::size_t at = 0; at != Count; ++at) {
      names_[at] = sizeof...(Names) == 0 ? concat("arg", at) : texts[at];
    }
  }

  [[nodiscard]] const std::string* data() const noexcept { return names_; }

 private:
  std::string names_[Count + 1];  // one more, since an array cannot be empty
};

}  // namespace detail::binding
DEVSPAN_DETAIL_END
