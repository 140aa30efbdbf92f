// From a linear index to each operand's address, by multiplication instead of division.
#pragma once

#include "devspan/engine/elements/bits.hpp"
#include "devspan/engine/plan.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Divides numbers below 2^31 (Granlund and Montgomery, "Division by invariant integers using
/// multiplication", 1994).
class divider {
 public:
  divider() = default;
  explicit divider(index_t divisor) noexcept : divisor_(static_cast<u32>(divisor)), shift_(0) {
    while (index_t{1} << shift_ < divisor) ++shift_;
    const std::uint64_t excess = (std::uint64_t{1} << shift_) - divisor_;
    multiplier_ = excess == 0 ? 1 : static_cast<u32>((excess << 32) / divisor_ + 1);
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 divisor() const noexcept { return divisor_; }

  /// Replaces `index` by the quotient, and returns the remainder.
  DEVSPAN_DETAIL_INLINE u32 take_digit(u32& index) const noexcept {
#ifdef __CUDA_ARCH__
    const u32 high = __umulhi(index, multiplier_);
#else
    const auto high = static_cast<u32>(std::uint64_t{index} * multiplier_ >> 32);
#endif
    const u32 quotient = (high + index) >> shift_;
    const u32 remainder = index - quotient * divisor_;
    index = quotient;
    return remainder;
  }

 private:
  u32 divisor_;
  u32 multiplier_;
  u32 shift_;
};

/// One address for each of `K` operands.
template <int K>
struct addresses {
  uintptr of[static_cast<std::size_t>(K)];
};

/// Indices have 32 bits and offsets 64: a launch is split before the first could overflow.
template <int K>
class index_map {
 public:
  /// A map with no axes yet.
  explicit index_map(const plan& layout) noexcept {
    for (int k = 0; k < K; ++k) origin_.of[k] = layout.operands[k].address;
  }

  /// Adds a slower axis, each of whose `extent` steps is `step` indices of the plan's `axis`.
  void add_axis(const plan& layout, int axis, index_t extent, index_t step = 1) noexcept {
    axes_[rank_].extent = divider(extent);
    for (int k = 0; k < K; ++k) axes_[rank_].strides[k] = layout.operands[k].strides[axis] * step;
    ++rank_;
  }

  /// Consumes `Count` indices at once, which share the loop and its reads of the map. Bit `a` of
  /// the result says whether the first of them is at the end of axis `a`.
  template <std::size_t Count>
  DEVSPAN_DETAIL_INLINE u32 locate(u32 (&indices)[Count],
                                   addresses<K> (&at)[Count]) const noexcept {
    u32 ends = 0;
    DEVSPAN_DETAIL_UNROLL
    for (std::size_t i = 0; i < Count; ++i) at[i] = origin_;
    DEVSPAN_DETAIL_ROLLED
    for (int a = 0; a < rank_; ++a) {
      const axis_entry& axis = axes_[a];
      DEVSPAN_DETAIL_UNROLL
      for (std::size_t i = 0; i < Count; ++i) {
        const u32 digit = axis.extent.take_digit(indices[i]);
        if (i == 0 && digit + 1 == axis.extent.divisor()) ends |= 1U << a;
        DEVSPAN_DETAIL_UNROLL
        for (int k = 0; k < K; ++k) at[i].of[k] += digit * static_cast<uintptr>(axis.strides[k]);
      }
    }
    return ends;
  }

 private:
  struct axis_entry {
    divider extent;
    index_t strides[static_cast<std::size_t>(K)];
  };

  addresses<K> origin_;
  int rank_ = 0;
  axis_entry axes_[max_rank];
};

}  // namespace detail
DEVSPAN_DETAIL_END
