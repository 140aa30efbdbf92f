// The version, the ABI namespace and the compiler annotations that every header uses.
#pragma once

#define DEVSPAN_VERSION_MAJOR 0
#define DEVSPAN_VERSION_MINOR 1
#define DEVSPAN_VERSION_PATCH 0

// The inline namespace keeps two incompatible releases apart inside one process.
#define DEVSPAN_DETAIL_BEGIN \
  namespace devspan {        \
  inline namespace v1 {
#define DEVSPAN_DETAIL_END \
  }                        \
  }

/// Marks a function, such as a functor's call operator, as callable from host and device code.
#ifdef __CUDACC__
#define DEVSPAN_HOST_DEVICE __host__ __device__
#else
#define DEVSPAN_HOST_DEVICE
#endif

// COLD marks what runs only on failure or before large work, which is then compiled for size.
// OUTLINED marks what is not worth a copy in each caller. Both cut the compile time of users'
// files.
// PER_MODULE keeps a function's statics apart between shared libraries.
#ifdef __GNUC__
#define DEVSPAN_DETAIL_COLD __attribute__((cold, noinline))
#define DEVSPAN_DETAIL_OUTLINED __attribute__((noinline))
#define DEVSPAN_DETAIL_PER_MODULE __attribute__((visibility("hidden")))
#else
#define DEVSPAN_DETAIL_COLD
#define DEVSPAN_DETAIL_OUTLINED
#define DEVSPAN_DETAIL_PER_MODULE
#endif

DEVSPAN_DETAIL_BEGIN

/// The type of every size, index and stride: `std::int64_t`, spelled so that NVRTC needs no header.
#ifdef __LP64__
using index_t = long;
#else
using index_t = long long;
#endif

/// The most axes a view can have.
inline constexpr int max_rank = 16;

namespace detail {

/// `std::uintptr_t`, which is also the unsigned twin of `index_t`.
#ifdef __LP64__
using uintptr = unsigned long;
#else
using uintptr = unsigned long long;
#endif

static_assert(sizeof(void*) == 8, "devspan needs a 64-bit platform");

inline constexpr index_t index_max = static_cast<index_t>(~uintptr{0} >> 1);

}  // namespace detail

DEVSPAN_DETAIL_END
