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

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 quotient(u32 index) const noexcept {
#ifdef __CUDA_ARCH__
    const u32 high = __umulhi(index, multiplier_);
#else
    const auto high = static_cast<u32>(std::uint64_t{index} * multiplier_ >> 32);
#endif
    return (high + index) >> shift_;
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 ceil_quotient(u32 index) const noexcept {
    return quotient(index + divisor_ - 1);
  }

  /// Replaces `index` by the quotient, and returns the remainder.
  DEVSPAN_DETAIL_INLINE u32 take_digit(u32& index) const noexcept {
    const u32 whole = index;
    index = quotient(whole);
    return whole - index * divisor_;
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

/// Gives the address of any dense operand's element, so many from its origin.
template <int K>
struct element_place {
  const addresses<K>& origins;
  uintptr element;

  template <class Operand>
  DEVSPAN_DETAIL_INLINE uintptr operator()(Operand /*which*/) const noexcept {
    return origins.of[Operand::number] + element * Operand::size;
  }
};

/// Where a linear index leads.
template <int K>
struct location {
  addresses<K> at;
  u32 ends;      ///< bit `a` is set at the last step of the map's axis `a`
  u32 position;  ///< the sum of each axis's step number times its weight
};

/// Indices have 32 bits and offsets 64: a launch is split before the first could overflow.
template <int K>
class index_map {
 public:
  /// A map with no axes yet, for `K` of the plan's operands from `first` on.
  explicit index_map(const plan& layout, int first = 0) noexcept : first_(first) {
    for (int k = 0; k < K; ++k) origin_.of[k] = layout.operands[first + k].address;
  }

  void set_origin(int k, uintptr address) noexcept { origin_.of[k] = address; }

  /// Adds a slower axis, each of whose `extent` steps is `step` indices of the plan's `axis`.
  DEVSPAN_DETAIL_OUTLINED void add_axis(const plan& layout, int axis, index_t extent,
                                        index_t step = 1, index_t weight = 0) noexcept {
    if (extent == 1) return;
    if (slowest_.extent.divisor() != 1) faster_[faster_count_++] = slowest_;
    axis_entry& added = slowest_;
    added.extent = divider(extent);
    added.weight = static_cast<u32>(weight);
    for (int k = 0; k < K; ++k) added.strides[k] = layout.operands[first_ + k].strides[axis] * step;
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE location<K> locate(u32 index) const noexcept {
    location<K> found{origin_, 0, 0};
    DEVSPAN_DETAIL_ROLLED
    for (int a = 0; a < faster_count_; ++a)
      move(found, a, faster_[a], faster_[a].extent.take_digit(index));
    move(found, faster_count_, slowest_, index);  // what is left needs no division
    return found;
  }

 private:
  struct axis_entry {
    divider extent;
    u32 weight;
    index_t strides[static_cast<std::size_t>(K)];
  };

  DEVSPAN_DETAIL_INLINE static void move(location<K>& found, int number, const axis_entry& axis,
                                         u32 steps) noexcept {
    if (steps + 1 == axis.extent.divisor()) found.ends |= 1U << number;
    found.position += steps * axis.weight;
    DEVSPAN_DETAIL_UNROLL
    for (int k = 0; k < K; ++k) found.at.of[k] += steps * static_cast<uintptr>(axis.strides[k]);
  }

  addresses<K> origin_;
  int first_;
  int faster_count_ = 0;
  axis_entry slowest_{divider(1), 0, {}};
  axis_entry faster_[max_rank];  ///< the general walker splits one axis in two
};

}  // namespace detail
DEVSPAN_DETAIL_END
