// Comparisons in which NaN wins, as it does in NumPy's `min` and `max`.
#pragma once

#include "devspan/engine/elements/arithmetic.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Short integers are compared as `int`, which spares a GPU their masks.
template <class T>
using comparable_type = conditional<is_integral<T> && sizeof(T) < 4, int, wide_type<T>>;

struct as_comparable {
  template <class T>
  DEVSPAN_DETAIL_INLINE comparable_type<T> operator()(const T& x) const noexcept {
    return devspan::widen(x);  // NOLINT(bugprone-signed-char-misuse): these are numbers
  }
};

/// Whether one instruction gives the better of two floats, with one NaN and with -0 below +0.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
inline constexpr bool has_nan_extremes = true;
#else
inline constexpr bool has_nan_extremes = false;
#endif

template <bool Greatest>
struct extreme {
  /// The value that beats no other.
  template <class Value>
  DEVSPAN_DETAIL_INLINE static Value worst() noexcept {
    if constexpr (is_same<Value, bool>) {
      return !Greatest;
    } else if constexpr (is_integral<Value>) {
      return Greatest ? lowest_of<Value> : highest_of<Value>;
    } else {
      const auto infinity = static_cast<Value>(recast<float>(u32{0x7F800000}));
      return Greatest ? -infinity : infinity;
    }
  }

  /// Whether `a` is strictly better than `b`. Two NaNs are level.
  template <class Value>
  DEVSPAN_DETAIL_INLINE static bool beats(Value a, Value b) noexcept {
    const bool is_no_better = Greatest ? a <= b : a >= b;
    return !is_no_better && b == b;  // NOLINT(misc-redundant-expression): false for NaN
  }

  /// The better of two.
  template <class Value>
  DEVSPAN_DETAIL_INLINE Value operator()(Value a, Value b) const noexcept {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    if constexpr (is_same<Value, float>) {
      if (Greatest) asm("max.NaN.f32 %0, %0, %1;" : "+f"(b) : "f"(a));
      if (!Greatest) asm("min.NaN.f32 %0, %0, %1;" : "+f"(b) : "f"(a));
      return b;
    } else
#endif
    {
      return beats(a, b) ? a : b;
    }
  }
};

using the_least = extreme<false>;
using the_greatest = extreme<true>;

}  // namespace detail
DEVSPAN_DETAIL_END
