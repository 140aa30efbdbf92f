// The only way in which the engine calls a user's code.
//
// nvcc merely warns when `__host__ __device__` code calls a function of the wrong side, and then
// drops the call. So shared code is marked EITHER_SIDE, which silences that, and takes `on_cpu` or
// `on_gpu` as an argument. Those are code of one side alone, where a wrong call is an error.
#pragma once

#include <type_traits>

#include "devspan/core/number.hpp"
#include "devspan/engine/elements/operand_types.hpp"

#ifdef __NVCC__
#define DEVSPAN_DETAIL_EITHER_SIDE _Pragma("nv_exec_check_disable")
#else
#define DEVSPAN_DETAIL_EITHER_SIDE
#endif

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// How a function's result becomes an output's element. Only numbers can be rounded.
enum class narrowing : bool { cast, round };

// `call` calls a function, and `take_apart` turns what it returned into one element for each
// output.
// NOLINTBEGIN(bugprone-macro-parentheses): `where` is a list of specifiers
#define DEVSPAN_DETAIL_SIDE(name, where)                                            \
  struct name {                                                                     \
    template <class Function, class... Elements>                                    \
    where static decltype(auto) call(Function& function, Elements&&... elements) {  \
      return function(static_cast<Elements&&>(elements)...);                        \
    }                                                                               \
                                                                                    \
    template <narrowing How, class... Out, class Result>                            \
    where static results<Out...> take_apart(Result&& result) {                      \
      if constexpr (sizeof...(Out) == 4) {                                          \
        const auto& [a, b, c, d] = result;                                          \
        return collect<How, Out...>(a, b, c, d);                                    \
      } else if constexpr (sizeof...(Out) == 3) {                                   \
        const auto& [a, b, c] = result;                                             \
        return collect<How, Out...>(a, b, c);                                       \
      } else if constexpr (sizeof...(Out) == 2) {                                   \
        const auto& [a, b] = result;                                                \
        return collect<How, Out...>(a, b);                                          \
      } else if constexpr ((is_tuple_of_one<Result, typename Out::value> && ...)) { \
        const auto& [a] = result;                                                   \
        return collect<How, Out...>(a);                                             \
      } else {                                                                      \
        return collect<How, Out...>(static_cast<Result&&>(result));                 \
      }                                                                             \
    }                                                                               \
                                                                                    \
    template <narrowing How, class T, class Value>                                  \
    where static T narrow_to(Value&& value) {                                       \
      if constexpr (How == narrowing::round && is_number<T> &&                      \
                    is_scalar_number<std::decay_t<Value>>) {                        \
        return devspan::round_to<T>(value);                                         \
      } else {                                                                      \
        return static_cast<T>(static_cast<Value&&>(value));                         \
      }                                                                             \
    }                                                                               \
                                                                                    \
    template <narrowing How, class... Out, class... Values>                         \
    where static results<Out...> collect(Values&&... values) {                      \
      return {{detail::bytes_of<typename Out::bits>(                                \
          narrow_to<How, typename Out::value>(static_cast<Values&&>(values)))}...}; \
    }                                                                               \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// Whether a result for one output is a tuple around its element, as `auto [y] =` would have it.
template <class Result, class T, class = void>
inline constexpr bool is_tuple_of_one = false;
template <class Result, class T>
inline constexpr bool
    is_tuple_of_one<Result, T, decltype(void(sizeof(std::tuple_size<std::decay_t<Result>>)))> =
        std::tuple_size_v<std::decay_t<Result>> == 1 && !std::is_constructible_v<T, Result>;

DEVSPAN_DETAIL_SIDE(on_cpu, inline);
#ifdef __CUDACC__
DEVSPAN_DETAIL_SIDE(on_gpu, __device__ __forceinline__);
#else
// Work on device views is refused elsewhere, with a better message than a missing name would give.
using on_gpu = on_cpu;
#endif
#undef DEVSPAN_DETAIL_SIDE

template <bool OnHost>
using side_for = conditional<OnHost, on_cpu, on_gpu>;

/// A user's elementwise function, as the action that a walker runs.
template <class Side, class Function, class Outputs, narrowing How = narrowing::cast>
struct elementwise_action;

template <class Side, class Function, class... Out, narrowing How>
struct elementwise_action<Side, Function, type_list<Out...>, How> {
  Function& function;

  DEVSPAN_DETAIL_EITHER_SIDE
  template <class... Elements>
  DEVSPAN_DETAIL_INLINE results<Out...> operator()(Elements&&... elements) const {
    return Side::template take_apart<How, Out...>(
        Side::call(function, detail::as_argument(static_cast<Elements&&>(elements))...));
  }
};

/// A user's `combine` or `map`, whose result is cast to the state.
template <class Side, class State, class Function>
struct giving_state {
  Function function;

  DEVSPAN_DETAIL_EITHER_SIDE
  template <class... Arguments>
  DEVSPAN_DETAIL_INLINE State operator()(const Arguments&... arguments) const {
    return Side::template narrow_to<narrowing::cast, State>(
        Side::call(function, detail::as_argument(arguments)...));
  }
};

}  // namespace detail
DEVSPAN_DETAIL_END
