// `indices`: a loop over a view or a shape that all the threads of a grid share.
#pragma once

#include "devspan/core/any_dims.hpp"
#include "devspan/core/layout.hpp"
#include "devspan/core/recast.hpp"
#include "devspan/core/yielding.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Every `step`th element in row-major order, from the `first` on.
struct share_of_grid {
  uintptr first;
  uintptr step;
};

/// On the host, the calling thread has it all.
DEVSPAN_DETAIL_INLINE share_of_grid this_threads_share() noexcept {
#ifdef __CUDA_ARCH__
  const bool has_one_axis = (blockDim.y | blockDim.z | gridDim.y | gridDim.z) == 1;
  if (has_one_axis) {
    return {uintptr{blockIdx.x} * blockDim.x + threadIdx.x, uintptr{gridDim.x} * blockDim.x};
  }
  const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const unsigned rows = gridDim.y * gridDim.z;  // each is below 2^16
  const unsigned row = blockIdx.z * gridDim.y + blockIdx.y;
  const uintptr block = uintptr{row} * gridDim.x + blockIdx.x;
  return {block * threads + thread, uintptr{rows} * gridDim.x * threads};
#else
  return {0, 1};
#endif
}

/// A little less than 2^32 / `divisor`, by more than the roundings here add up to.
DEVSPAN_DETAIL_INLINE unsigned low_reciprocal(unsigned divisor) noexcept {
  auto reciprocal = static_cast<float>(divisor);
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(reciprocal));
#else
  reciprocal = 1 / larger(reciprocal, 1.0F);  // only a GPU may convert infinity
#endif
  return static_cast<unsigned>(reciprocal * (0x1p32F - 0x1p11F));
}

/// Divides in half the instructions of a GPU's `/`, and leaves the remainder in `rest`. The result
/// is never too large. It may be too small if it passes half a million, or `rest` passes 2^31, and
/// then what is left is not below the divisor.
DEVSPAN_DETAIL_INLINE unsigned take_quick_quotient(unsigned& rest, unsigned divisor) noexcept {
#ifdef __CUDA_ARCH__
  // In C++ these five instructions become nine.
  unsigned quotient = 0;
  asm("{ .reg .u32 q, r; .reg .pred low; mul.hi.u32 q, %1, %2; mad.lo.u32 r, q, %3, %1;"
      "setp.ge.u32 low, r, %4; @low add.u32 r, r, %3; @low add.u32 q, q, 1;"
      "mov.u32 %0, q; mov.u32 %1, r; }"
      : "=r"(quotient), "+r"(rest)
      : "r"(low_reciprocal(divisor)), "r"(0 - divisor), "r"(divisor));
#else
  auto quotient = static_cast<unsigned>(uintptr{rest} * low_reciprocal(divisor) >> 32);
  if (rest - quotient * divisor >= divisor) ++quotient;
  rest -= quotient * divisor;
#endif
  return quotient;
}

/// Writes the index of the element at `position` in row-major order, for a shape of `count`.
template <int N>
DEVSPAN_DETAIL_INLINE void unravel(uintptr position, const dims<N>& shape, uintptr count,
                                   index_t (&index)[unsigned{N}]) noexcept {
  bool is_exact = count >> 32 == 0;
  auto rest = static_cast<unsigned>(position);
  for (int axis = N - 1; axis > 0; --axis) {
    const auto extent = static_cast<unsigned>(shape[axis]);
    const unsigned outer = take_quick_quotient(rest, extent);
    is_exact &= rest < extent;
    index[axis] = rest;
    rest = outer;
  }
  index[0] = rest;
  if (is_exact) return;

  for (int axis = N - 1; axis > 0; --axis) {
    index[axis] = static_cast<index_t>(position % static_cast<uintptr>(shape[axis]));
    position /= static_cast<uintptr>(shape[axis]);
  }
  index[0] = static_cast<index_t>(position);
}

namespace bases {

/// It is its own iterator.
template <int N>
class index_range {
 public:
  struct end_mark {};

  DEVSPAN_DETAIL_INLINE index_range(const dims<N>& shape, uintptr count,
                                    share_of_grid share) noexcept
      : shape_(shape), count_(count), position_(share.first), step_(share.step) {}

  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_range begin() const noexcept { return *this; }
  [[nodiscard]] DEVSPAN_DETAIL_INLINE end_mark end() const noexcept { return {}; }
  DEVSPAN_DETAIL_INLINE bool operator!=(end_mark /*end*/) const noexcept {
    return position_ < count_;
  }
  DEVSPAN_DETAIL_INLINE void operator++() noexcept { position_ += step_; }

  /// From rank 2 on it is an array, which structured bindings take apart under NVRTC too.
  DEVSPAN_DETAIL_INLINE decltype(auto) operator*() noexcept {
    if constexpr (N <= 1) {
      return static_cast<index_t>(position_);
    } else {
      unravel(position_, shape_, count_, index_);
      entries& result = index_;  // g++ warns of a loop that copies a const one
      return result;
    }
  }

 private:
  using entries = index_t[N > 0 ? static_cast<unsigned>(N) : 1U];

  dims<N> shape_;
  uintptr count_;
  uintptr position_;
  uintptr step_;
  entries index_ = {};
};

}  // namespace bases

template <class T, class = void>
inline constexpr bool has_shape = false;
template <class T>
inline constexpr bool has_shape<T, decltype(void(some<const T>().shape().size()))> = true;

template <class T>
inline constexpr bool is_dims = false;
template <int N>
inline constexpr bool is_dims<dims<N>> = true;

/// What `indices` and `over` take.
template <class T>
inline constexpr bool is_view_shape_or_count = has_shape<T> || is_dims<T> || is_integer<T>;

template <int N>
DEVSPAN_DETAIL_INLINE auto indices_of(const dims<N>& shape, uintptr count) noexcept {
  static_assert(N != any_rank, "devspan: indices needs a fixed rank; use fold<N>()");
  return bases::index_range<N>(shape, count, this_threads_share());
}

}  // namespace detail

namespace unassociated {

/// For `for (auto [i, j] : indices(y))`. Together, the threads of a grid of any size visit each
/// index of a view or a shape once. Neighbouring threads get neighbouring indices of the last axis.
/// Threads may go round a different number of times, so the loop must hold no barrier.
///
/// Each index is an `index_t`. For rank 1, or for a count, the loop gets one and needs no brackets.
/// A shape with an extent of 0 or less has no index. On the host, the caller visits them all.
template <class Source, DEVSPAN_DETAIL_IF(is_view_shape_or_count<Source>), DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] DEVSPAN_DETAIL_INLINE auto indices(
    DEVSPAN_DETAIL_LAST(const Source& source)) noexcept {
  if constexpr (detail::has_shape<Source>) {
    return detail::indices_of(source.shape(), static_cast<detail::uintptr>(source.size()));
  } else if constexpr (detail::is_integer<Source>) {
    return unassociated::indices(dims<1>{source});
  } else {
    auto shape = source;
    for (index_t& extent : shape) extent = detail::larger<index_t>(extent, 0);
    return detail::indices_of(shape, static_cast<detail::uintptr>(detail::element_count(shape)));
  }
}

/// The same for a braced list, whose length is the rank. @private
template <class Entry = detail::list_entry, detail::uintptr Size>
[[nodiscard]] DEVSPAN_DETAIL_INLINE auto indices(const detail::list_entry (&shape)[Size]) noexcept {
  return unassociated::indices(detail::to_dims(shape));
}

}  // namespace unassociated
DEVSPAN_DETAIL_END
