// The only code that is compiled for each function: its description, and the thunk that calls it.
#pragma once

#include <string>
#include <utility>

#include "devspan/binding/caller.hpp"
#include "devspan/binding/convert.hpp"

#ifdef DEVSPAN_DEBUG
#include "devspan/binding/watched_call.hpp"
#endif

DEVSPAN_DETAIL_BEGIN
namespace detail::binding {

/// How a thunk makes arguments and hands over results, where there is no binder to help.
struct native_types {
  template <class Parameter, class T = std::decay_t<Parameter>>
  class argument {
   public:
    explicit argument(const value& given) : held_(binding::from_value<T>(given)) {}
    Parameter&& get() noexcept { return static_cast<Parameter&&>(held_); }

   private:
    T held_;
  };

  template <class Result>
  static void put(result_sink& sink, const Result& result) {
    binding::put_result(sink, result);
  }
};

/// While it lives, this library's `current_call` is the one given.
class call_scope {
 public:
  explicit call_scope(bound_call& call) : outer_(std::exchange(current_call(), &call)) {}
  ~call_scope() { current_call() = outer_; }
  call_scope(const call_scope&) = delete;
  call_scope& operator=(const call_scope&) = delete;

 private:
  bound_call* outer_;
};

template <class Types, class Function, class Prototype = prototype<Function>>
struct thunk_for;

template <class Types, class Function, class Result, class... Parameters>
struct thunk_for<Types, Function, Result (*)(Parameters...)> {
  using parameters = table_of<Parameters...>;
  using results = results_of<std::decay_t<Result>>;

  static_assert(all_within<is_owning, std::decay_t<Result>>::value,
                "devspan: a view owns nothing, so Python cannot keep it; return an array");

  static void run(const void* callable, const value* arguments, caller& from) {
    if (const auto poll = poll_holdings.load(std::memory_order_relaxed)) poll();
    const call_scope scope(from);
    const Function& function = *static_cast<const Function*>(callable);
    constexpr std::index_sequence_for<Parameters...> positions;
#ifdef DEVSPAN_DEBUG
    run_watched(from, &linked_notes, [&] { invoke(function, arguments, from, positions); });
#else
    invoke(function, arguments, from, positions);
#endif
  }

  template <std::size_t... I>
  static void invoke(const Function& function, [[maybe_unused]] const value* arguments,
                     [[maybe_unused]] result_sink& sink, std::index_sequence<I...> /*positions*/) {
    // One expression, so that a result which refers to an argument is read while that lives.
    if constexpr (std::is_void_v<Result>) {
      function(typename Types::template argument<Parameters>(arguments[I]).get()...);
    } else {
      Types::put(sink,
                 function(typename Types::template argument<Parameters>(arguments[I]).get()...));
    }
  }
};

/// The description of `function`, which it points to. The caller adds the names.
template <class Types, class Function>
overload describe_overload(const Function& function) noexcept {
  using thunk = thunk_for<Types, Function>;
  overload result;
  result.arity = thunk::parameters::size;
  result.parameters = thunk::parameters::entries;
  result.result_count = thunk::results::size;
  result.results = thunk::results::entries;
  result.thunk = &thunk::run;
  result.callable = &function;
  return result;
}

template <class Function>
inline constexpr int arity_of = arity_of<prototype<Function>>;
template <class Result, class... Parameters>
inline constexpr int arity_of<Result (*)(Parameters...)> = sizeof...(Parameters);

template <int Arity, int Names>
constexpr void require_names() noexcept {
  static_assert(Names == 0 || Names == Arity,
                "devspan: give one name for each of the function's parameters, or none");
}

/// The name of a parameter that was given none.
inline std::string positional_name(int position) { return concat("arg", position); }

}  // namespace detail::binding
DEVSPAN_DETAIL_END
