// Lists with one integer for each axis: shapes, strides and permutations.
#pragma once

#include "devspan/core/traits.hpp"

#ifndef __CUDACC_RTC__
#include <array>
#include <cstddef>
#include <string>
#endif

DEVSPAN_DETAIL_BEGIN_SHARED

/// Exactly `N` integers. A braced list converts only if it has `N` of them, of any integer types.
template <int N>
class dims {
  static_assert(N >= 0 && N <= max_rank, "devspan: the rank must be from 0 to max_rank (16)");

 public:
  template <class... Integers,
            detail::when<sizeof...(Integers) == N && (detail::is_integer<Integers> && ...)> = 0>
  DEVSPAN_HOST_DEVICE constexpr dims(Integers... values) noexcept
      : values_{static_cast<index_t>(values)...} {}

#ifndef __CUDACC_RTC__
  template <class Integer, detail::when<detail::is_integer<Integer>> = 0>
  constexpr dims(const std::array<Integer, static_cast<std::size_t>(N)>& values) noexcept {
    int axis = 0;
    for (const Integer value : values) values_[axis++] = static_cast<index_t>(value);
  }
#endif

  /// `N` copies of `value`.
  [[nodiscard]] DEVSPAN_HOST_DEVICE static constexpr dims filled(index_t value) noexcept {
    dims result{blank{}};
    for (index_t& entry : result) entry = value;
    return result;
  }

  [[nodiscard]] DEVSPAN_HOST_DEVICE static constexpr int size() noexcept { return N; }
  DEVSPAN_HOST_DEVICE constexpr index_t& operator[](int axis) noexcept { return values_[axis]; }
  DEVSPAN_HOST_DEVICE constexpr index_t operator[](int axis) const noexcept {
    return values_[axis];
  }
  DEVSPAN_HOST_DEVICE constexpr index_t* data() noexcept { return values_; }
  DEVSPAN_HOST_DEVICE constexpr index_t* begin() noexcept { return values_; }
  DEVSPAN_HOST_DEVICE constexpr index_t* end() noexcept { return values_ + N; }
  DEVSPAN_HOST_DEVICE constexpr const index_t* data() const noexcept { return values_; }
  DEVSPAN_HOST_DEVICE constexpr const index_t* begin() const noexcept { return values_; }
  DEVSPAN_HOST_DEVICE constexpr const index_t* end() const noexcept { return values_ + N; }

  DEVSPAN_HOST_DEVICE friend constexpr bool operator==(const dims& a, const dims& b) noexcept {
    for (int axis = 0; axis < N; ++axis) {
      if (a[axis] != b[axis]) return false;
    }
    return true;
  }
  DEVSPAN_HOST_DEVICE friend constexpr bool operator!=(const dims& a, const dims& b) noexcept {
    return !(a == b);
  }

 private:
  struct blank {};
  DEVSPAN_HOST_DEVICE constexpr explicit dims(blank /*tag*/) noexcept {}

  index_t values_[N > 0 ? static_cast<unsigned>(N) : 1U] = {};
};

template <class... Integers, detail::when<(detail::is_integer<Integers> && ...)> = 0>
dims(Integers...) -> dims<sizeof...(Integers)>;

/// A borrowed list whose length is known at run time.
class dims_ref {
 public:
  DEVSPAN_HOST_DEVICE constexpr dims_ref(const index_t* values, int size) noexcept
      : values_(values), size_(size) {}
  template <int N>
  DEVSPAN_HOST_DEVICE constexpr dims_ref(const dims<N>& values) noexcept
      : dims_ref(values.data(), N) {}

  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr int size() const noexcept { return size_; }
  DEVSPAN_HOST_DEVICE constexpr index_t operator[](int axis) const noexcept {
    return values_[axis];
  }
  DEVSPAN_HOST_DEVICE constexpr const index_t* data() const noexcept { return values_; }
  DEVSPAN_HOST_DEVICE constexpr const index_t* begin() const noexcept { return values_; }
  DEVSPAN_HOST_DEVICE constexpr const index_t* end() const noexcept { return values_ + size_; }

  DEVSPAN_HOST_DEVICE friend constexpr bool operator==(dims_ref a, dims_ref b) noexcept {
    if (a.size_ != b.size_) return false;
    for (int axis = 0; axis < a.size_; ++axis) {
      if (a[axis] != b[axis]) return false;
    }
    return true;
  }
  DEVSPAN_HOST_DEVICE friend constexpr bool operator!=(dims_ref a, dims_ref b) noexcept {
    return !(a == b);
  }

 private:
  const index_t* values_;
  int size_;
};

#ifndef __CUDACC_RTC__

/// Strides that count elements, as in DLPack and PyTorch: `element_strides{1, rows}`.
template <int N>
struct element_strides {
  template <class... Values>
  constexpr explicit element_strides(const Values&... strides) : values(strides...) {}
  dims<N> values;
};

/// Strides that count bytes, as in NumPy and CuPy: `byte_strides{pitch, 4}`.
template <int N>
struct byte_strides {
  template <class... Values>
  constexpr explicit byte_strides(const Values&... strides) : values(strides...) {}
  dims<N> values;
};

namespace detail {

/// How many integers the arguments of a stride list hold.
template <class... Values>
inline constexpr int count_of = sizeof...(Values);
template <int N>
inline constexpr int count_of<dims<N>> = N;
template <class Integer, std::size_t N>
inline constexpr int count_of<std::array<Integer, N>> = static_cast<int>(N);

/// A list as part of a message, printed as Python prints a tuple.
struct tuple_of {
  dims_ref values;
};

DEVSPAN_DETAIL_COLD inline void append(std::string& text, tuple_of part) {
  text += '(';
  for (int axis = 0; axis < part.values.size(); ++axis) {
    if (axis > 0) text += ", ";
    text += std::to_string(part.values[axis]);
  }
  text += part.values.size() == 1 ? ",)" : ")";
}

}  // namespace detail

template <class... Values>
element_strides(Values...) -> element_strides<detail::count_of<Values...>>;
template <class... Values>
byte_strides(Values...) -> byte_strides<detail::count_of<Values...>>;

#endif

DEVSPAN_DETAIL_END_SHARED
