// What a view does with a bad index under DEVSPAN_DEBUG.
//
// On the host it throws. On the GPU it notes the fault and carries on with spare memory, so that
// barriers still work and the context survives. launch/fault_watch.hpp reads the note.
#pragma once

#ifndef DEVSPAN_DEBUG

#define DEVSPAN_DETAIL_LOCATION
#define DEVSPAN_DETAIL_LOCATED(...) __VA_ARGS__
#define DEVSPAN_DETAIL_PASS_LOCATION(...) __VA_ARGS__

#else

#include "devspan/core/fault.hpp"

/// A last parameter, `from`, which is the place of the call: alone, or after others.
#define DEVSPAN_DETAIL_LOCATION \
  ::devspan::detail::call_site from = ::devspan::detail::call_site::here()
#define DEVSPAN_DETAIL_LOCATED(...) __VA_ARGS__, DEVSPAN_DETAIL_LOCATION
#define DEVSPAN_DETAIL_PASS_LOCATION(...) __VA_ARGS__, from

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {

struct call_site {
  const char* file;
  int line;

  DEVSPAN_HOST_DEVICE static constexpr call_site here(const char* file = __builtin_FILE(),
                                                      int line = __builtin_LINE()) noexcept {
    return {file, line};
  }
};

/// An operator has no default arguments, so its first index brings the place. The constructor is
/// unconstrained, since with a default template argument nvcc gives its own line for the caller's.
struct located_index {
  template <class Integer>
  DEVSPAN_HOST_DEVICE constexpr located_index(const Integer& given,
                                              const char* file = __builtin_FILE(),
                                              int line = __builtin_LINE()) noexcept
      : value(static_cast<index_t>(given)), from{file, line} {}

  index_t value;
  call_site from;
};

DEVSPAN_HOST_DEVICE constexpr bool is_index_below(index_t index, index_t extent) noexcept {
  return static_cast<uintptr>(index) < static_cast<uintptr>(extent);
}

/// Copies as much of the end of `text` as fits.
template <uintptr Room>
DEVSPAN_HOST_DEVICE void copy_text(const char* text, char (&into)[Room]) noexcept {
  uintptr length = 0;
  while (text[length] != 0) ++length;
  const uintptr skipped = length < Room ? 0 : length + 1 - Room;
  for (uintptr at = skipped; at <= length; ++at) into[at - skipped] = text[at];
}

/// All that is known where an access goes wrong. It holds copies, since an address of the view's
/// own shape would make a kernel keep the whole view in local memory.
template <int Count, int N>
struct bad_access {
  const char* operation;
  dims<Count> arguments;
  dims<N> shape;
  const volatile void* data;
  bool is_mutable;
  call_site from;

  DEVSPAN_HOST_DEVICE void describe_in(fault& bad) const noexcept {
    bad.data = reinterpret_cast<uintptr>(data);
    bad.is_mutable = is_mutable;
    bad.argument_count = Count;
    bad.rank = shape.size();
    bad.line = from.line;
    for (int at = 0; at < Count; ++at) bad.arguments[at] = arguments[at];
    for (int axis = 0; axis < bad.rank; ++axis) bad.shape[axis] = shape[axis];
    copy_text(operation, bad.operation);
    copy_text(from.file, bad.file);
  }
};

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED

DEVSPAN_DETAIL_BEGIN
namespace detail {

#ifdef __CUDACC_RTC__
extern "C" {
__device__ fault devspan_fault;  // the runtime finds it by this name
}
#else

/// Each file that nvcc compiles has a note of its own, and puts it in this library's list.
struct fault_note {
  explicit fault_note(const void* variable) noexcept : symbol(variable) { newest = this; }

  static inline const fault_note* newest = nullptr;
  const void* symbol;
  const fault_note* older = newest;
};

#ifdef __CUDACC__
static __device__ fault devspan_fault;
static const fault_note this_files_note(&devspan_fault);
#endif
#endif

#ifdef __CUDA_ARCH__
template <int Count, int N>
__device__ __noinline__ void report(bad_access<Count, N> access) noexcept {
  fault& bad = devspan_fault;
  if (atomicAdd(&bad.count, 1ULL) != 0) return;
  access.describe_in(bad);
  bad.is_on_gpu = true;
  const auto put = [](uint3 index, unsigned* into) {
    into[0] = index.x, into[1] = index.y, into[2] = index.z;
  };
  put(blockIdx, bad.block);
  put(threadIdx, bad.thread);
}

/// What a bad access gets in place of its element. That for const elements stays zero. There is
/// room for a wide load, or for the word around a narrow atomic.
template <class T>
__device__ __forceinline__ T* spare_element() noexcept {
  alignas(T) alignas(256) static unsigned char room[sizeof(T) + 256];
  return reinterpret_cast<T*>(room);
}
#elif !defined(__CUDACC_RTC__)
template <int Count, int N>
DEVSPAN_DETAIL_COLD void report(const bad_access<Count, N>& access) {
  fault bad{};
  access.describe_in(bad);
  throw fault_error(bad);
}

template <class T>
T* spare_element() noexcept {
  return nullptr;  // `report` has thrown
}
#endif

}  // namespace detail
DEVSPAN_DETAIL_END

#endif
