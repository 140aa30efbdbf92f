// Asking the driver about an address, and the checked casts between driver and runtime pointers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "devspan/driver/address.hpp"
#include "devspan/driver/context.hpp"
#include "devspan/views/requirements.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED

/// What the driver knows about an address.
struct pointer_info {
  memory_kind kind = memory_kind::pageable;  ///< `pageable` if it is unknown
  int device = -1;                           ///< the ordinal, or -1 if unknown
  CUcontext context = nullptr;               ///< null for stream-ordered and virtual memory
  std::uintptr_t base = 0;                   ///< the start of the allocation, or of a pool's block
  std::size_t size_bytes = 0;                ///< the size of that allocation
  std::uintptr_t kernel_address = 0;  ///< differs from the address only for some registered memory

  /// False for ordinary host memory, freed memory and wild values.
  [[nodiscard]] constexpr bool known() const noexcept { return kind != memory_kind::pageable; }
};

DEVSPAN_DETAIL_END_SHARED

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Needs no context, and is legal during a capture.
inline CUresult ask_about(const driver_table& table, std::uintptr_t address,
                          pointer_info& info) noexcept {
  CUpointer_attribute questions[] = {
      CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_CONTEXT,
      CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
      CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
  unsigned type = 0;
  unsigned is_managed = 0;
  CUdeviceptr base = 0;
  CUdeviceptr alias = 0;
  pointer_info found;
  void* answers[] = {&type, &is_managed,       &found.device, &found.context,
                     &base, &found.size_bytes, &alias};
  CUresult status = table.pointer_attributes(6, questions, answers, address);
  if (status != CUDA_SUCCESS || type == 0) return status;

  found.kind = is_managed != 0              ? memory_kind::managed
               : type == CU_MEMORYTYPE_HOST ? memory_kind::pinned
                                            : memory_kind::device;
  if (found.kind == memory_kind::pinned)
    status = table.pointer_attributes(1, questions + 6, answers + 6, address);
  found.base = base;
  found.kernel_address =
      alias != 0 ? alias : address;  // the alias is 0 on a thread with no context
  info = found;
  return status;
}

[[noreturn]] DEVSPAN_DETAIL_COLD inline void fail_unknown(std::uintptr_t address) {
  const bool fits_32_bits = address >> 32 == 0 || ~address >> 31 == 0;
  fail(errc::wrong_memory, "expected memory that the GPU can reach, got ", hex{address},
       ", which CUDA does not know; it is ordinary host memory, or was freed",
       fits_32_bits && address != 0
           ? ", or was truncated to 32 bits: keep addresses in std::uintptr_t or CUdeviceptr"
           : ": pass a live CUDA allocation");
}

/// Whether kernels on a device can use an address that CUDA does not know. They can on Grace Hopper
/// and under heterogeneous memory management, if it is live memory of the process.
DEVSPAN_DETAIL_COMPACT inline bool reaches_pageable(std::uintptr_t address, int device) {
  if (device == unknown_device) device = current_context() != nullptr ? device_of(nullptr) : 0;
  int has_access = 0;
  driver().device_attribute(&has_access, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, device);
  return has_access != 0 && is_readable(address);
}

}  // namespace detail

/// Asks the driver about any address. One that the driver does not know is no error: `known()` is
/// then false. Creates no context.
template <class Address>
[[nodiscard]] pointer_info query_pointer(Address address) {
  pointer_info info;
  check(detail::ask_about(detail::driver(), detail::address_for<const void>(address), info),
        "cuPointerGetAttributes");
  return info;
}

namespace detail {

inline std::uintptr_t reachable_address(std::uintptr_t address, std::uintptr_t alignment) {
  const pointer_info info = query_pointer(address);
  if (!info.known() && !reaches_pageable(address, unknown_device)) fail_unknown(address);
  require_aligned(address, alignment, nullptr);
  return info.known() ? info.kernel_address : address;
}

/// Whether a known address is in a reservation that the user maps, as with `cuMemMap`.
inline bool is_virtual(std::uintptr_t address, const pointer_info& info) {
  if (info.context != nullptr) return false;
  CUpointer_attribute question = CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE;
  CUmemoryPool pool = nullptr;
  void* answer = &pool;
  check(driver().pointer_attributes(1, &question, &answer, address), "cuPointerGetAttributes");
  return pool == nullptr;
}

template <class T>
inline constexpr std::uintptr_t alignment_of = alignof(conditional<std::is_void_v<T>, char, T>);

}  // namespace detail

/// A `CUdeviceptr` or other address as a pointer for kernels and the runtime. Throws
/// `wrong_memory` unless the GPU can reach it, and `misaligned` unless it suits `T`.
template <class T, class Address>
[[nodiscard]] T* to_runtime_ptr(Address address) {
  return reinterpret_cast<T*>(
      detail::reachable_address(detail::address_for<T>(address), detail::alignment_of<T>));
}

/// A runtime pointer as a `CUdeviceptr`, with the same checks.
template <class T>
[[nodiscard]] CUdeviceptr to_driver_ptr(T* pointer) {
  return detail::reachable_address(detail::address_for<T>(pointer), detail::alignment_of<T>);
}

DEVSPAN_DETAIL_END
