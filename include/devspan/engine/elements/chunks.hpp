// Copies aligned 16-byte chunks from global to shared memory.
#pragma once

#include "devspan/engine/elements/load_store.hpp"
#include "devspan/engine/tuning.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// What a miss in L2 brings in from memory.
enum class fill_size : bool { usual, line };

/// Starts a copy that `wait_for_chunks` completes. From Ampere on it bypasses the registers, so a
/// thread can have all its chunks in flight at once.
template <fill_size Fill>
DEVSPAN_DETAIL_INLINE void fetch_chunk(shared_address to, uintptr from) noexcept {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (Fill == fill_size::line) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;"
                 :
                 : "r"(to), "l"(from)
                 : "memory");
  } else {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "r"(to), "l"(from) : "memory");
  }
#else
  store(to, load<blob<chunk_bytes>>(from));
#endif
}

/// The same for a `Blob` of up to 16 bytes, which also stays in L1.
template <class Blob>
DEVSPAN_DETAIL_INLINE void fetch_through_l1(shared_address to, uintptr from) noexcept {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (sizeof(Blob) >= 4) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;"
                 :
                 : "r"(to), "l"(from), "n"(sizeof(Blob))
                 : "memory");
  } else
#endif
  {
    store(to, load<Blob>(from));
  }
}

DEVSPAN_DETAIL_INLINE void wait_for_chunks() noexcept {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" : : : "memory");
#endif
}

/// Ends a batch of copies, and completes every batch before it.
DEVSPAN_DETAIL_INLINE void wait_for_earlier_chunks() noexcept {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group; cp.async.wait_group 1;" : : : "memory");
#endif
}

/// The bytes that may be read for an input: from its first to one past its last.
struct byte_range {
  uintptr low;
  uintptr high;

  [[nodiscard]] DEVSPAN_DETAIL_INLINE bool holds(uintptr first, uintptr end) const noexcept {
    return first >= low && end <= high;
  }

  /// Copies as much of a chunk as lies in the range.
  DEVSPAN_DETAIL_INLINE void fetch_clipped(shared_address to, uintptr from) const noexcept {
    if (holds(from, from + chunk_bytes)) return fetch_chunk<fill_size::usual>(to, from);
    DEVSPAN_DETAIL_ROLLED
    for (uintptr at = larger(from, low); at < smaller(from + chunk_bytes, high); ++at) {
      store(offset_by(to, at % chunk_bytes), load<blob<1>>(at));
    }
  }
};

}  // namespace detail
DEVSPAN_DETAIL_END
