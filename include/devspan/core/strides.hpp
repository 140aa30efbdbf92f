// Strides that say what they count.
#pragma once

#include <array>
#include <cstddef>

#include "devspan/core/any_dims.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED

/// Strides that count elements, as in DLPack and PyTorch: `element_strides{1, rows}`, or
/// `element_strides{list}` for a list of any length.
template <int N>
struct element_strides {
  /// From one integer for each axis, or from one list.
  template <class... Values>
  constexpr explicit element_strides(const Values&... strides) : values(strides...) {}
  /// The stride of each axis.
  dims<N> values;
};

/// Strides that count bytes, as in NumPy and CuPy: `byte_strides{pitch, 4}`, or
/// `byte_strides{list}` for a list of any length.
template <int N>
struct byte_strides {
  /// From one integer for each axis, or from one list.
  template <class... Values>
  constexpr explicit byte_strides(const Values&... strides) : values(strides...) {}
  /// The stride of each axis.
  dims<N> values;
};

namespace detail {

/// How many integers the arguments of a stride list hold.
template <class... Values>
inline constexpr int count_of = (is_list<Values> || ...) ? any_rank : int{sizeof...(Values)};
template <int N>
inline constexpr int count_of<dims<N>> = N;
template <class Integer, std::size_t N>
inline constexpr int count_of<std::array<Integer, N>> = static_cast<int>(N);

}  // namespace detail

template <class... Values>
element_strides(Values...) -> element_strides<detail::count_of<Values...>>;
template <class... Values>
byte_strides(Values...) -> byte_strides<detail::count_of<Values...>>;

DEVSPAN_DETAIL_END_SHARED
