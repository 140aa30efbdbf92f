// The version, the ABI namespace and the compiler annotations that every header uses.
#pragma once

/// The release of these headers, as three integers.
#define DEVSPAN_VERSION_MAJOR 0
#define DEVSPAN_VERSION_MINOR 3
#define DEVSPAN_VERSION_PATCH 0

// The inline namespace, such as v1_2_3, keeps two releases apart inside one process.
#define DEVSPAN_DETAIL_JOIN_VERSION(major, minor, patch) v##major##_##minor##_##patch
#define DEVSPAN_DETAIL_NAME_VERSION(...) DEVSPAN_DETAIL_JOIN_VERSION(__VA_ARGS__)
#define DEVSPAN_DETAIL_ABI \
  DEVSPAN_DETAIL_NAME_VERSION(DEVSPAN_VERSION_MAJOR, DEVSPAN_VERSION_MINOR, DEVSPAN_VERSION_PATCH)

// Each shared library has its own CUDA runtime, kernels and state, so the dynamic linker must never
// give it another's copy of a function that reaches them.
//
// - BEGIN ... END is private to each library, whatever its flags. This is the default.
// - BEGIN_SHARED ... END_SHARED follows the library's flags. It is for the types that users put in
//   their own interfaces, and for the pure arithmetic behind them.
// - LOCAL makes one member or constant of a shared region private.
#if defined(__GNUC__) && !defined(_WIN32)
#define DEVSPAN_DETAIL_HIDE _Pragma("GCC visibility push(hidden)")
#define DEVSPAN_DETAIL_UNHIDE _Pragma("GCC visibility pop")
#define DEVSPAN_DETAIL_LOCAL __attribute__((visibility("hidden")))
#else  // a DLL shares nothing unless it is asked to
#define DEVSPAN_DETAIL_HIDE
#define DEVSPAN_DETAIL_UNHIDE
#define DEVSPAN_DETAIL_LOCAL
#endif

// nvcc would remark that LOCAL is needless where a user's element type is in an unnamed namespace.
#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#define DEVSPAN_DETAIL_QUIET _Pragma("nv_diagnostic push") _Pragma("nv_diag_suppress 1407")
#define DEVSPAN_DETAIL_UNQUIET _Pragma("nv_diagnostic pop")
#else
#define DEVSPAN_DETAIL_QUIET
#define DEVSPAN_DETAIL_UNQUIET
#endif

#define DEVSPAN_DETAIL_BEGIN_SHARED \
  DEVSPAN_DETAIL_QUIET              \
  namespace devspan {               \
  inline namespace DEVSPAN_DETAIL_ABI {
#define DEVSPAN_DETAIL_END_SHARED \
  }                               \
  }                               \
  DEVSPAN_DETAIL_UNQUIET
#define DEVSPAN_DETAIL_BEGIN  \
  DEVSPAN_DETAIL_BEGIN_SHARED \
  DEVSPAN_DETAIL_HIDE
#define DEVSPAN_DETAIL_END DEVSPAN_DETAIL_UNHIDE DEVSPAN_DETAIL_END_SHARED

#ifdef __CUDACC__
/// Marks a function, such as a functor's call operator, as callable from host and device code. It
/// is empty where the compiler is not a CUDA one.
#define DEVSPAN_HOST_DEVICE __host__ __device__
#else
#define DEVSPAN_HOST_DEVICE
#endif

// These cut the compile time of users' files.
//
// - COLD marks what runs only on failure.
// - COMPACT marks what runs rarely, and is compiled for size.
// - PLANNING marks arithmetic that comes before much larger work. It is barely optimised.
// - OUTLINED marks what is not worth a copy in each caller.
#ifdef __GNUC__
#define DEVSPAN_DETAIL_COLD __attribute__((cold, noinline))
#define DEVSPAN_DETAIL_OUTLINED __attribute__((noinline))
#else
#define DEVSPAN_DETAIL_COLD
#define DEVSPAN_DETAIL_OUTLINED
#endif
#define DEVSPAN_DETAIL_COMPACT DEVSPAN_DETAIL_COLD

// At -O3, g++ spends 8% of an `axpy`'s compile time on optimising its planning, which saves
// half a microsecond of a large call. `flatten` keeps it from optimising the helpers apart. Before
// g++ 12, `optimize` could undo the command line's other options.
#if defined(__GNUC__) && __GNUC__ >= 12 && defined(__OPTIMIZE__) && !defined(__clang__) && \
    !defined(__NVCOMPILER) && !defined(__CUDA_ARCH__)
#define DEVSPAN_DETAIL_PLANNING __attribute__((cold, noinline, flatten, optimize("Og")))
#else
#define DEVSPAN_DETAIL_PLANNING DEVSPAN_DETAIL_COLD
#endif

// Under DEVSPAN_DEBUG the typed views and the launches get other symbols. So the linker never takes
// an unchecked copy of a function for a checked one, and a view cannot pass between the two kinds.
#if defined(DEVSPAN_DEBUG) && !defined(__CUDACC_RTC__)
#define DEVSPAN_DETAIL_BEGIN_BY_MODE inline namespace debug_mode {
#define DEVSPAN_DETAIL_END_BY_MODE }
#else
#define DEVSPAN_DETAIL_BEGIN_BY_MODE
#define DEVSPAN_DETAIL_END_BY_MODE
#endif

DEVSPAN_DETAIL_BEGIN_SHARED

#ifdef __LP64__
/// The type of every size, index and stride: `std::int64_t`, spelled so that NVRTC needs no header.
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

DEVSPAN_DETAIL_END_SHARED
