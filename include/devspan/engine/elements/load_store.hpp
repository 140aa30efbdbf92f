// Loads and stores of raw bits, at integer addresses in global and shared memory.
#pragma once

#include <cstring>

#include "devspan/engine/elements/bits.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

#ifdef __CUDA_ARCH__

/// The type of an address says which memory it is in: a `uintptr` is global.
using shared_address = u32;

// These are spelled in PTX. Given an integer, nvcc 13.0 uses generic accesses and splits some wide
// ones; told the address space with __cvta_global_to_generic, it never finishes compiling; and
// given a pointer to shared memory, it works out the block's base again in every loop.
#define DEVSPAN_DETAIL_ACCESSES(Address, space, constraint)                                   \
  template <std::size_t Bytes>                                                                \
  __device__ __forceinline__ void load_words(Address at, u32(&w)[4]) noexcept {               \
    if (Bytes == 1) asm volatile("ld." space ".u8 %0, [%1];" : "=r"(w[0]) : constraint(at));  \
    if (Bytes == 2) asm volatile("ld." space ".u16 %0, [%1];" : "=r"(w[0]) : constraint(at)); \
    if (Bytes == 4) asm volatile("ld." space ".u32 %0, [%1];" : "=r"(w[0]) : constraint(at)); \
    if (Bytes == 8) {                                                                         \
      asm volatile("ld." space ".v2.u32 {%0, %1}, [%2];"                                      \
                   : "=r"(w[0]), "=r"(w[1])                                                   \
                   : constraint(at));                                                         \
    }                                                                                         \
    if (Bytes == 16) {                                                                        \
      asm volatile("ld." space ".v4.u32 {%0, %1, %2, %3}, [%4];"                              \
                   : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])                           \
                   : constraint(at));                                                         \
    }                                                                                         \
  }                                                                                           \
  template <std::size_t Bytes>                                                                \
  __device__ __forceinline__ void store_words(Address at, const u32(&w)[4]) noexcept {        \
    if (Bytes == 1) asm volatile("st." space ".u8 [%0], %1;" : : constraint(at), "r"(w[0]));  \
    if (Bytes == 2) asm volatile("st." space ".u16 [%0], %1;" : : constraint(at), "r"(w[0])); \
    if (Bytes == 4) asm volatile("st." space ".u32 [%0], %1;" : : constraint(at), "r"(w[0])); \
    if (Bytes == 8) {                                                                         \
      asm volatile("st." space ".v2.u32 [%0], {%1, %2};"                                      \
                   :                                                                          \
                   : constraint(at), "r"(w[0]), "r"(w[1]));                                   \
    }                                                                                         \
    if (Bytes == 16) {                                                                        \
      asm volatile("st." space ".v4.u32 [%0], {%1, %2, %3, %4};"                              \
                   :                                                                          \
                   : constraint(at), "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]));             \
    }                                                                                         \
  }
DEVSPAN_DETAIL_ACCESSES(uintptr, "global", "l")
DEVSPAN_DETAIL_ACCESSES(shared_address, "shared", "r")
#undef DEVSPAN_DETAIL_ACCESSES

#else

using shared_address = uintptr;

#endif

/// An address plus a signed number of bytes.
template <class Address, class Offset>
DEVSPAN_DETAIL_INLINE Address offset_by(Address address, Offset bytes) noexcept {
  return address + static_cast<Address>(bytes);
}

// On the host, `memcpy` respects the aliasing rules, and the typed reference lets UBSan check the
// alignment that a GPU would need.

template <class Blob, class Address>
DEVSPAN_DETAIL_INLINE Blob load(Address address) noexcept {
  Blob value;
#ifdef __CUDA_ARCH__
  constexpr u32 unit = sizeof(typename Blob::unit);
  DEVSPAN_DETAIL_UNROLL
  for (u32 at = 0; at < sizeof(Blob); at += Blob::access_bytes) {
    u32 words[4];
    load_words<Blob::access_bytes>(address + at, words);
    DEVSPAN_DETAIL_UNROLL
    for (u32 i = 0; i < Blob::access_bytes / unit; ++i) {
      value.units[at / unit + i] = static_cast<typename Blob::unit>(words[i]);
    }
  }
#else
  const Blob& stored = *reinterpret_cast<const Blob*>(address);
  std::memcpy(&value, &stored, sizeof value);
#endif
  return value;
}

/// A load from global or shared memory by a generic address. Unlike `load`, it is plain C++, so
/// the compiler drops it where its value is not used.
template <class Blob>
DEVSPAN_DETAIL_INLINE Blob load_if_used(uintptr address) noexcept {
#ifdef __CUDA_ARCH__
  constexpr std::size_t width = Blob::access_bytes;
  using piece =
      conditional<width == 16, uint4, conditional<width == 8, uint2, typename Blob::unit>>;
  struct {
    piece parts[sizeof(Blob) / width];
  } loaded;
  DEVSPAN_DETAIL_UNROLL
  for (u32 i = 0; i < sizeof(Blob) / width; ++i)
    loaded.parts[i] = reinterpret_cast<const piece*>(address)[i];
  return detail::recast<Blob>(loaded);
#else
  return load<Blob>(address);
#endif
}

/// Asks the L2 cache for the sector that holds an address, and does not wait for it.
DEVSPAN_DETAIL_INLINE void prefetch([[maybe_unused]] uintptr address) noexcept {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
#endif
}

/// Keeps every `load_if_used` so far ahead of the stores that follow.
DEVSPAN_DETAIL_INLINE void finish_loads() noexcept {
#ifdef __CUDA_ARCH__
  asm volatile("" : : : "memory");
#endif
}

template <class Blob, class Address>
DEVSPAN_DETAIL_INLINE void store(Address address, const Blob& value) noexcept {
#ifdef __CUDA_ARCH__
  constexpr u32 unit = sizeof(typename Blob::unit);
  DEVSPAN_DETAIL_UNROLL
  for (u32 at = 0; at < sizeof(Blob); at += Blob::access_bytes) {
    u32 words[4] = {};
    DEVSPAN_DETAIL_UNROLL
    for (u32 i = 0; i < Blob::access_bytes / unit; ++i) words[i] = value.units[at / unit + i];
    store_words<Blob::access_bytes>(address + at, words);
  }
#else
  Blob& stored = *reinterpret_cast<Blob*>(address);
  std::memcpy(&stored, &value, sizeof value);
#endif
}

}  // namespace detail
DEVSPAN_DETAIL_END
