// Neighbouring elements in registers: usually up to 16 bytes of them, which is one access.
#pragma once

#include "devspan/engine/elements/load_store.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// `Count` elements of `Size` bytes in 32-bit registers. Both are powers of two.
template <int Size, int Count>
struct pack {
  static constexpr int bytes = Size * Count;
  static constexpr int word_count = (bytes + 3) / 4;
  using whole = blob<static_cast<std::size_t>(bytes), static_cast<std::size_t>(smaller(bytes, 16))>;
  using element = blob<static_cast<std::size_t>(Size)>;

  u32 words[static_cast<std::size_t>(word_count)] = {};

  /// `address` is aligned as a `whole` is.
  DEVSPAN_DETAIL_INLINE static pack load_from(uintptr address) noexcept {
    return of(load<whole>(address));
  }

  DEVSPAN_DETAIL_INLINE static pack of(const whole& raw) noexcept {
    pack result;
    DEVSPAN_DETAIL_UNROLL
    for (int i = 0; i < word_count; ++i) result.words[i] = raw.units[i];
    return result;
  }

  /// One access for each element, `step` bytes apart.
  DEVSPAN_DETAIL_INLINE static pack gather(uintptr address, index_t step) noexcept {
    pack result;
    DEVSPAN_DETAIL_UNROLL
    for (int i = 0; i < Count; ++i, address = offset_by(address, step)) {
      result.set(i, load<element>(address));
    }
    return result;
  }

  DEVSPAN_DETAIL_INLINE static pack filled(const element& value) noexcept {
    pack result;
    DEVSPAN_DETAIL_UNROLL
    for (int i = 0; i < Count; ++i) result.set(i, value);
    return result;
  }

  DEVSPAN_DETAIL_INLINE void store_to(uintptr address) const noexcept {
    store(address, recast<whole>(*this));
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE element get(int index) const noexcept {
    element result{};
    DEVSPAN_DETAIL_UNROLL
    for (int i = 0; i < (Size + 3) / 4; ++i) {
      result.units[i] =
          static_cast<typename element::unit>(words[index * Size / 4 + i] >> index * Size % 4 * 8);
    }
    return result;
  }

  /// The element must still be zero.
  DEVSPAN_DETAIL_INLINE void set(int index, const element& value) noexcept {
    DEVSPAN_DETAIL_UNROLL
    for (int i = 0; i < (Size + 3) / 4; ++i) {
      words[index * Size / 4 + i] |= u32{value.units[i]} << index * Size % 4 * 8;
    }
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE pack reversed() const noexcept {
    pack result;
    DEVSPAN_DETAIL_UNROLL
    for (int i = 0; i < Count; ++i) result.set(i, get(Count - 1 - i));
    return result;
  }

  /// The pack that starts `shift` bytes into this one and runs on into `next`. Registers cannot be
  /// indexed, so whole words move by selects: first two places, then one.
  [[nodiscard]] DEVSPAN_DETAIL_INLINE pack shifted(const pack& next, u32 shift) const noexcept {
    pack result;
    if constexpr (bytes < 4) {
      result.words[0] = (words[0] | next.words[0] << 8 * bytes) >> 8 * shift;
    } else {
      u32 both[static_cast<std::size_t>(2 * word_count)];
      DEVSPAN_DETAIL_UNROLL
      for (int i = 0; i < word_count; ++i) {
        both[i] = words[i];
        both[word_count + i] = next.words[i];
      }
      DEVSPAN_DETAIL_UNROLL
      for (int places = word_count / 2; 4 * places >= larger(Size, 4); places /= 2) {
        const bool moves = (shift & static_cast<u32>(4 * places)) != 0;
        DEVSPAN_DETAIL_UNROLL
        for (int i = 0; i < word_count + places; ++i) both[i] = moves ? both[i + places] : both[i];
      }
      DEVSPAN_DETAIL_UNROLL
      for (int i = 0; i < word_count; ++i) {
        const std::uint64_t pair = std::uint64_t{both[i + 1]} << 32 | both[i];
        result.words[i] = Size >= 4 ? both[i] : static_cast<u32>(pair >> shift % 4 * 8);
      }
    }
    return result;
  }
};

}  // namespace detail
DEVSPAN_DETAIL_END
