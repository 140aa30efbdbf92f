// `atomic_add`, `atomic_min` and `atomic_max`, for every type of number.
//
// CUDA's own atomics serve where it has one. The rest are loops of compare-and-swap.
#pragma once

#include "devspan/core/number.hpp"

#ifndef __CUDACC_RTC__
#include <atomic>
#endif

DEVSPAN_DETAIL_BEGIN
namespace detail::atomics {

template <class T>
inline constexpr bool is_ordered_element = is_integer<remove_cv<T>> || is_real_float<remove_cv<T>>;
template <class T>
inline constexpr bool is_addable_element = is_ordered_element<T> || is_complex<T>;

/// The unsigned integer of `T`'s size, as CUDA's atomics spell it.
template <class T>
using bits_of =
    conditional<sizeof(T) <= 2, conditional<sizeof(T) == 1, unsigned char, unsigned short>,
                conditional<sizeof(T) == 4, unsigned, unsigned long long>>;

#ifdef __CUDA_ARCH__

/// Sets `element` to `update(element)` in one step, and returns what it was. An element of under 4
/// bytes is swapped as a part of its word, which fails and is repeated if a neighbour changed.
template <class T, class Update>
__device__ __forceinline__ T update_atomically(T& element, const Update& update) noexcept {
  using word = conditional<sizeof(T) == 8, unsigned long long, unsigned>;
  const auto offset =
      sizeof(T) < 4 ? static_cast<unsigned>(reinterpret_cast<uintptr>(&element) % 4) : 0U;
  auto* const home = reinterpret_cast<word*>(reinterpret_cast<char*>(&element) - offset);
  // racecheck would report a plain read of shared memory.
  word seen =
      __isShared(home) ? atomicCAS(home, word{0}, word{0}) : *static_cast<volatile word*>(home);
  for (;;) {
    const auto old_bits = static_cast<bits_of<T>>(seen >> 8 * offset);
    const T old = recast<T>(old_bits);
    const word changed_bits = static_cast<word>(old_bits ^ recast<bits_of<T>>(update(old)))
                              << 8 * offset;
    if (changed_bits == 0) return old;
    const word expected = seen;
    seen = atomicCAS(home, expected, expected ^ changed_bits);
    if (seen == expected) return old;
  }
}

template <class T>
inline constexpr bool has_cudas_extremes = is_integer<T> && sizeof(T) >= 4;
template <class T>
inline constexpr bool has_cudas_add =
    is_same<T, float> || (is_same<T, double> && __CUDA_ARCH__ >= 600) ||
    (is_same<T, __half> && __CUDA_ARCH__ >= 700) ||
    (is_same<T, __nv_bfloat16> && __CUDA_ARCH__ >= 800);

#elif !defined(__CUDACC_RTC__)

template <class T, class Update>
T update_atomically(T& element, const Update& update) noexcept {
  auto& home = reinterpret_cast<std::atomic<bits_of<T>>&>(element);
  bits_of<T> seen = home.load();
  while (!home.compare_exchange_weak(seen, recast<bits_of<T>>(update(recast<T>(seen))))) {
  }
  return recast<T>(seen);
}

#endif

template <class T>
struct adding {
  T value;

  DEVSPAN_DETAIL_INLINE T operator()(const T& old) const noexcept {
    if constexpr (is_integer<T>) {
      return static_cast<T>(static_cast<bits_of<T>>(old) + static_cast<bits_of<T>>(value));
    } else {
      return devspan::round_to<T>(devspan::widen(old) + devspan::widen(value));
    }
  }
};

template <class T>
DEVSPAN_DETAIL_INLINE T add_atomically(T& element, T value) noexcept {
#ifdef __CUDA_ARCH__
  if constexpr (has_cudas_add<T>) {
    return atomicAdd(&element, value);
  } else if constexpr (is_integer<T> && sizeof(T) >= 4) {
    using bits = bits_of<T>;
    return static_cast<T>(atomicAdd(reinterpret_cast<bits*>(&element), static_cast<bits>(value)));
  } else
#endif
  {
    return detail::atomics::update_atomically(element, adding<T>{value});
  }
}

enum class extreme : bool { least, greatest };

/// The result does not depend on the order of the calls: NaN always wins, and -0 is below +0.
template <extreme Which, class T>
struct keeping {
  T value;

  DEVSPAN_DETAIL_INLINE T operator()(const T& old) const noexcept {
    const auto was = devspan::widen(old);
    const auto given = devspan::widen(value);
    const bool is_beyond = Which == extreme::least ? given < was : given > was;
    const bool is_within = Which == extreme::least ? given > was : given < was;
    if (is_beyond || is_within) return is_beyond ? value : old;
    if (!(given >= was)) return was <= was ? value : old;  // NOLINT(*-redundant-expression): NaN
    const bool is_negative = recast<bits_of<T>>(value) >> (8 * sizeof(T) - 1) != 0;
    return is_negative == (Which == extreme::least) ? value : old;
  }
};

template <extreme Which, class T>
DEVSPAN_DETAIL_INLINE T keep_atomically(T& element, T value) noexcept {
#ifdef __CUDA_ARCH__
  if constexpr (has_cudas_extremes<T>) {
    using cudas =
        conditional<is_signed<T>, conditional<sizeof(T) == 4, int, long long>, bits_of<T>>;
    auto* const home = reinterpret_cast<cudas*>(&element);
    const auto given = static_cast<cudas>(value);
    return static_cast<T>(Which == extreme::least ? atomicMin(home, given)
                                                  : atomicMax(home, given));
  } else
#endif
  {
    return detail::atomics::update_atomically(element, keeping<Which, T>{value});
  }
}

template <class T>
DEVSPAN_DETAIL_INLINE auto& changeable(T& element) noexcept {
  static_assert(!is_const<T>,
                "devspan: an atomic cannot change a const element; take a mutable view");
  return const_cast<remove_cv<T>&>(element);
}

}  // namespace detail::atomics

namespace unassociated {

/// Adds to an element of global, shared or host memory in one step, and returns what it was. The
/// element is an integer or a float of 1 to 8 bytes, or a complex number, whose two parts are added
/// in one step each. Like CUDA's `atomicAdd`, it orders no other access.
///
/// Integers wrap, so adding -1 to an unsigned element subtracts 1. Any other value is first
/// converted as by `round_to`.
template <class T, class Value, DEVSPAN_DETAIL_IF(atomics::is_addable_element<T>),
          DEVSPAN_DETAIL_YIELDS>
DEVSPAN_DETAIL_INLINE auto atomic_add(T& element, DEVSPAN_DETAIL_LAST(Value value)) noexcept {
  using plain = detail::remove_cv<T>;
  plain& home = detail::atomics::changeable(element);
  if constexpr (detail::is_complex<T>) {
    auto* const parts = reinterpret_cast<detail::part_of<T>*>(&home);
    const auto given = devspan::widen(devspan::round_to<plain>(value));
    return detail::recast<plain>(
        decltype(given){detail::atomics::add_atomically(parts[0], given.re),
                        detail::atomics::add_atomically(parts[1], given.im)});
  } else if constexpr (detail::is_integer<plain> && detail::is_integer<Value>) {
    return detail::atomics::add_atomically(home, static_cast<plain>(value));
  } else {
    return detail::atomics::add_atomically(home, devspan::round_to<plain>(value));
  }
}

/// Sets an integer or float element to the lesser of itself and `round_to<T>(value)`, in one step,
/// and returns what it was. If either is NaN, the element becomes NaN. -0 is less than +0.
template <class T, class Value, DEVSPAN_DETAIL_IF(atomics::is_ordered_element<T>),
          DEVSPAN_DETAIL_YIELDS>
DEVSPAN_DETAIL_INLINE auto atomic_min(T& element, DEVSPAN_DETAIL_LAST(Value value)) noexcept {
  return detail::atomics::keep_atomically<detail::atomics::extreme::least>(
      detail::atomics::changeable(element), devspan::round_to<detail::remove_cv<T>>(value));
}

/// The same for the greater.
template <class T, class Value, DEVSPAN_DETAIL_IF(atomics::is_ordered_element<T>),
          DEVSPAN_DETAIL_YIELDS>
DEVSPAN_DETAIL_INLINE auto atomic_max(T& element, DEVSPAN_DETAIL_LAST(Value value)) noexcept {
  return detail::atomics::keep_atomically<detail::atomics::extreme::greatest>(
      detail::atomics::changeable(element), devspan::round_to<detail::remove_cv<T>>(value));
}

}  // namespace unassociated
DEVSPAN_DETAIL_END
