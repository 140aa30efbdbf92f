// A value's bits as another type, alike on the host and the device.
#pragma once

#include "devspan/core/traits.hpp"

#ifdef __CUDACC__
#define DEVSPAN_DETAIL_INLINE __host__ __device__ __forceinline__
#else
#define DEVSPAN_DETAIL_INLINE inline
#endif

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Through a union, which every CUDA compiler defines: nvcc turns a `memcpy` into byte accesses.
/// Frameworks let a bool's byte hold any value and C++ does not, so any but 0 becomes `true`.
template <class To, class From>
DEVSPAN_DETAIL_INLINE To recast(const From& from) noexcept {
  static_assert(sizeof(To) <= sizeof(From));
  if constexpr (is_same<To, bool>) {
    return detail::recast<unsigned char>(from) != 0;
  } else {
    union both {
      DEVSPAN_DETAIL_INLINE explicit both(const From& value) noexcept : from(value) {}
      From from;
      To to;
    } const storage(from);
    return storage.to;
  }
}

}  // namespace detail
DEVSPAN_DETAIL_END
