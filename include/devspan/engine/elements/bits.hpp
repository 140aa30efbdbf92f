// Elements as raw bits: how the kernels hold them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "devspan/core/layout.hpp"
#include "devspan/core/recast.hpp"

#ifdef __CUDA_ARCH__
#define DEVSPAN_DETAIL_UNROLL _Pragma("unroll")
#define DEVSPAN_DETAIL_ROLLED _Pragma("unroll 1")
#else
#define DEVSPAN_DETAIL_UNROLL
#define DEVSPAN_DETAIL_ROLLED
#endif

DEVSPAN_DETAIL_BEGIN
namespace detail {

using u32 = std::uint32_t;

template <class T>
inline constexpr int size_of = static_cast<int>(sizeof(T));

/// `Size` bytes that move by the widest accesses that `Alignment` allows.
template <std::size_t Size, std::size_t Alignment = Size>
struct alignas(Alignment) blob {
  static constexpr std::size_t access_bytes = Alignment < 16 ? Alignment : 16;
  using unit = conditional<Alignment == 1, std::uint8_t,
                           conditional<Alignment == 2, std::uint16_t, std::uint32_t>>;
  unit units[Size / sizeof(unit)];
};

/// Holds a `T` without running a constructor, which for `std::complex` device code could not.
template <class T>
using bits_of = blob<sizeof(T), alignof(T)>;

/// A value's bytes. Its padding may be uninitialised, of which g++ warns unless it is copied whole.
template <class Bits, class T>
DEVSPAN_DETAIL_INLINE Bits bytes_of(const T& value) noexcept {
#ifdef __CUDA_ARCH__
  return detail::recast<Bits>(value);
#else
  Bits bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
#endif
}

}  // namespace detail
DEVSPAN_DETAIL_END
