// Loads and stores of raw bits. A pointer is to shared memory, and an integer address to global.
#pragma once

#include <cstring>

#include "devspan/algorithms/bits.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

// On the host, `memcpy` respects the aliasing rules, and the typed reference lets UBSan check the
// alignment that a GPU would need.

template <class Blob>
DEVSPAN_DETAIL_INLINE Blob load(const unsigned char* source) noexcept {
  const Blob& stored = *reinterpret_cast<const Blob*>(source);
#ifdef __CUDA_ARCH__
  return stored;
#else
  Blob value;
  std::memcpy(&value, &stored, sizeof value);
  return value;
#endif
}

template <class Blob>
DEVSPAN_DETAIL_INLINE void store(unsigned char* target, const Blob& value) noexcept {
  Blob& stored = *reinterpret_cast<Blob*>(target);
#ifdef __CUDA_ARCH__
  stored = value;
#else
  std::memcpy(&stored, &value, sizeof value);
#endif
}

#ifdef __CUDA_ARCH__

// Given an integer, the compiler would use generic accesses and split some of the wide ones.
// Telling it the address space with __cvta_global_to_generic sends nvcc 13.0 into an endless loop.

template <std::size_t Bytes, class Unit>
__device__ __forceinline__ void load_global(uintptr address, Unit* to) noexcept {
  u32 w[4];
  if constexpr (Bytes == 1) asm volatile("ld.global.u8 %0, [%1];" : "=r"(w[0]) : "l"(address));
  if constexpr (Bytes == 2) asm volatile("ld.global.u16 %0, [%1];" : "=r"(w[0]) : "l"(address));
  if constexpr (Bytes == 4) asm volatile("ld.global.u32 %0, [%1];" : "=r"(w[0]) : "l"(address));
  if constexpr (Bytes == 8) {
    asm volatile("ld.global.v2.u32 {%0, %1}, [%2];" : "=r"(w[0]), "=r"(w[1]) : "l"(address));
  }
  if constexpr (Bytes == 16) {
    asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                 : "l"(address));
  }
  DEVSPAN_DETAIL_UNROLL
  for (std::size_t i = 0; i < Bytes / sizeof(Unit); ++i) to[i] = static_cast<Unit>(w[i]);
}

template <std::size_t Bytes, class Unit>
__device__ __forceinline__ void store_global(uintptr address, const Unit* from) noexcept {
  const u32 first = from[0];
  if constexpr (Bytes == 1) asm volatile("st.global.u8 [%0], %1;" : : "l"(address), "r"(first));
  if constexpr (Bytes == 2) asm volatile("st.global.u16 [%0], %1;" : : "l"(address), "r"(first));
  if constexpr (Bytes == 4) asm volatile("st.global.u32 [%0], %1;" : : "l"(address), "r"(first));
  if constexpr (Bytes == 8) {
    asm volatile("st.global.v2.u32 [%0], {%1, %2};" : : "l"(address), "r"(first), "r"(from[1]));
  }
  if constexpr (Bytes == 16) {
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};"
                 :
                 : "l"(address), "r"(first), "r"(from[1]), "r"(from[2]), "r"(from[3]));
  }
}

#endif

template <class Blob>
DEVSPAN_DETAIL_INLINE Blob load(uintptr address) noexcept {
#ifdef __CUDA_ARCH__
  Blob value;
  DEVSPAN_DETAIL_UNROLL
  for (std::size_t at = 0; at < sizeof(Blob); at += Blob::access_bytes) {
    load_global<Blob::access_bytes>(address + at, value.units + at / sizeof(value.units[0]));
  }
  return value;
#else
  return load<Blob>(reinterpret_cast<const unsigned char*>(address));
#endif
}

template <class Blob>
DEVSPAN_DETAIL_INLINE void store(uintptr address, const Blob& value) noexcept {
#ifdef __CUDA_ARCH__
  DEVSPAN_DETAIL_UNROLL
  for (std::size_t at = 0; at < sizeof(Blob); at += Blob::access_bytes) {
    store_global<Blob::access_bytes>(address + at, value.units + at / sizeof(value.units[0]));
  }
#else
  store(reinterpret_cast<unsigned char*>(address), value);
#endif
}

}  // namespace detail
DEVSPAN_DETAIL_END
