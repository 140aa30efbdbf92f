// Runs a function over a plan on the CPU.
#pragma once

#include <cstring>

#include "devspan/engine/elements/side.hpp"
#include "devspan/engine/host_order.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The functions of `copy` and `fill`, whose dense runs the C library does best.
struct identity {
  template <class Bits>
  DEVSPAN_DETAIL_INLINE Bits operator()(const Bits& value) const noexcept {
    return value;
  }
};

template <class Bits>
struct constant {
  Bits value;
  DEVSPAN_DETAIL_INLINE Bits operator()() const noexcept { return value; }
};

/// Each returns whether it did the run.
template <class Function>
bool run_by_library(const Function& /*function*/, const uintptr* /*at*/,
                    index_t /*bytes*/) noexcept {
  return false;
}

inline bool run_by_library(const identity& /*copy*/, const uintptr* at, index_t bytes) noexcept {
  std::memmove(reinterpret_cast<void*>(at[0]), reinterpret_cast<void*>(at[1]), magnitude(bytes));
  return true;
}

template <class Bits>
bool run_by_library(const constant<Bits>& fill, const uintptr* at, index_t bytes) noexcept {
  const auto* const value = reinterpret_cast<const unsigned char*>(&fill.value);
  const bool is_one_byte_repeated = std::memcmp(value, value + 1, sizeof(Bits) - 1) == 0;
  if (is_one_byte_repeated) std::memset(reinterpret_cast<void*>(at[0]), *value, magnitude(bytes));
  return is_one_byte_repeated;
}

template <class Outputs, class Inputs>
class host_loop;

template <class... Out, class... In>
class host_loop<type_list<Out...>, type_list<In...>> {
  using types = operand_types<type_list<Out...>, type_list<In...>>;

 public:
  template <class Function>
  static void run(const plan& layout, Function& function) {
    const host_order order(layout);
    const index_t steps[] = {order.step(Out::number)..., order.step(In::number)...};
    const bool is_dense =
        ((steps[Out::number] == Out::size) && ...) && ((steps[In::number] == In::size) && ...);
    order.for_each_run([&](const uintptr* at, index_t length) {
      const index_t done = is_dense ? run_dense(function, at, length) : 0;
      run_strided(function, {at[Out::number]..., at[In::number]...}, steps, done, length);
    });
  }

 private:
  /// Compilers vectorise a loop of a fixed length whose stores cannot change its loads, even at
  /// -O2.
  static constexpr index_t block = larger(64 / types::widest, 16);

  template <class Input>
  static auto argument(uintptr place) noexcept {
    return detail::as_argument(detail::recast<typename Input::value>(fetch_element<Input>(place)));
  }

  template <class Function>
  static results<Out...> call(Function& function, decltype(In::number, uintptr{})... places) {
    return on_cpu::take_apart<narrowing::cast, Out...>(function(argument<In>(places)...));
  }

  /// Does the whole blocks of a run, and returns how many elements that was.
  template <class Function>
  static index_t run_dense(Function& function, const uintptr* at, index_t length) {
    if (length >= block && detail::run_by_library(function, at, length * types::widest)) {
      return length;
    }
    uintptr next[] = {at[Out::number]..., at[In::number]...};
    const index_t whole = types::widest <= 16 ? length - length % block : 0;
    for (index_t done = 0; done < whole; done += block) {
      bundle<tagged<Out, batch<typename Out::bits, block>>...> made;
      for (uintptr i = 0; i < block; ++i) {
        const results<Out...> one = call(function, next[In::number] + i * In::size...);
        ((entry<Out>(made).items[i] = entry<Out>(one)), ...);
      }
      (std::memcpy(reinterpret_cast<void*>(next[Out::number]), &entry<Out>(made),
                   block * Out::size),
       ...);
      ((next[Out::number] += block * Out::size), ...);
      ((next[In::number] += block * In::size), ...);
    }
    return whole;
  }

  template <class Function>
  static void run_strided(Function& function, const uintptr (&at)[std::size_t{types::count}],
                          const index_t* steps, index_t first, index_t end) {
    const index_t step[] = {steps[Out::number]...,
                            steps[In::number]...};  // which no store can change
    for (index_t i = first; i < end; ++i) {
      const results<Out...> one =
          call(function, offset_by(at[In::number], i * step[In::number])...);
      (store(offset_by(at[Out::number], i * step[Out::number]), entry<Out>(one)), ...);
    }
  }
};

}  // namespace detail
DEVSPAN_DETAIL_END
