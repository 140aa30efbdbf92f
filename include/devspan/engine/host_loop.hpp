// Runs a function over a plan on the CPU.
#pragma once

#include <cstring>

#include "devspan/engine/elements/host_access.hpp"
#include "devspan/engine/elements/side.hpp"
#include "devspan/engine/host_order.hpp"
#include "devspan/engine/walkers/index_map.hpp"

// Says that no pass of a loop depends on another. An input may be an output, but only exactly.
#if defined(__GNUC__) && !defined(__clang__)
#define DEVSPAN_DETAIL_INDEPENDENT _Pragma("GCC ivdep")
#else
#define DEVSPAN_DETAIL_INDEPENDENT
#endif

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

/// A value that is not one byte repeated is doubled up to a few KiB, which are then copied along.
template <class Bits>
bool run_by_library(const constant<Bits>& fill, const uintptr* at, index_t bytes) noexcept {
  const auto* const value = reinterpret_cast<const unsigned char*>(&fill.value);
  auto* const run = reinterpret_cast<unsigned char*>(at[0]);
  const std::size_t size = magnitude(bytes);
  if (std::memcmp(value, value + 1, sizeof(Bits) - 1) == 0) {
    std::memset(run, *value, size);
    return true;
  }
  if (size < 4096) return false;
  std::memcpy(run, value, sizeof(Bits));
  for (std::size_t done = sizeof(Bits), next = done; done < size; done += next) {
    if (done <= 8192) next = done;
    std::memcpy(run + done, run, smaller(next, size - done));
  }
  return true;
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
  /// At -O2, g++ vectorises only loops of a fixed length.
  static constexpr index_t block = 64;

  template <class Input>
  static auto argument(uintptr place) noexcept {
    if constexpr (Input::is_index) {
      return static_cast<index_t>(place);
    } else {
      return read_on_host<typename Input::value>(place);
    }
  }

  /// `at` gives each operand's address.
  template <class Function, class PlaceOf>
  static void run_one(Function& function, const PlaceOf& at) {
    const results<Out...> made =
        on_cpu::take_apart<narrowing::cast, Out...>(function(argument<In>(at(In{}))...));
    (write_on_host<typename Out::value>(at(Out{}), entry<Out>(made)), ...);
  }

  /// Does the whole blocks of a run, and returns how many elements that was.
  template <class Function>
  static index_t run_dense(Function& function, const uintptr* at, index_t length) {
    if (length >= block && detail::run_by_library(function, at, length * types::widest))
      return length;
    const addresses<types::count> first{{at[Out::number]..., at[In::number]...}};
    const index_t whole = length - length % block;
    for (uintptr done = 0; done < magnitude(whole); done += block) {
      DEVSPAN_DETAIL_INDEPENDENT
      for (uintptr i = 0; i < block; ++i)
        run_one(function, element_place<types::count>{first, done + i});
    }
    return whole;
  }

  template <class Function>
  static void run_strided(Function& function, const uintptr (&at)[std::size_t{types::count}],
                          const index_t* steps, index_t first, index_t end) {
    // A local copy, which the compiler knows that no store can change.
    const index_t step[] = {steps[Out::number]..., steps[In::number]...};
    for (index_t i = first; i < end; ++i) {
      run_one(function, [&](auto which) {
        constexpr int k = decltype(which)::number;
        return offset_by(at[k], i * step[k]);
      });
    }
  }
};

}  // namespace detail
DEVSPAN_DETAIL_END
