// Every call that devspan makes to the CUDA driver, in one table.
//
// The driver is loaded at run time, so nobody links libcuda and a program that uses only host
// views runs without it. Tests put a fake in its place.
#pragma once

#include <cuda.h>

#include <atomic>
#include <cstddef>
#include <initializer_list>

#include "devspan/driver/system.hpp"

// X(member, the driver's name, parameters...), with the signatures of CUDA 12.0.
#define DEVSPAN_DETAIL_DRIVER_CALLS(X)                                                            \
  X(init, "cuInit", unsigned)                                                                     \
  X(error_name, "cuGetErrorName", CUresult, const char**)                                         \
  X(error_string, "cuGetErrorString", CUresult, const char**)                                     \
  X(pointer_attributes, "cuPointerGetAttributes", unsigned, CUpointer_attribute*, void**,         \
    CUdeviceptr)                                                                                  \
  X(device_attribute, "cuDeviceGetAttribute", int*, CUdevice_attribute, CUdevice)                 \
  X(primary_state, "cuDevicePrimaryCtxGetState", CUdevice, unsigned*, int*)                       \
  X(primary_retain, "cuDevicePrimaryCtxRetain", CUcontext*, CUdevice)                             \
  X(primary_release, "cuDevicePrimaryCtxRelease", CUdevice)                                       \
  X(context_current, "cuCtxGetCurrent", CUcontext*)                                               \
  X(context_device, "cuCtxGetDevice", CUdevice*)                                                  \
  X(context_id, "cuCtxGetId", CUcontext, unsigned long long*)                                     \
  X(context_push, "cuCtxPushCurrent", CUcontext)                                                  \
  X(context_pop, "cuCtxPopCurrent", CUcontext*)                                                   \
  X(context_synchronize, "cuCtxSynchronize", void)                                                \
  X(stream_create, "cuStreamCreate", CUstream*, unsigned)                                         \
  X(stream_context, "cuStreamGetCtx", CUstream, CUcontext*)                                       \
  X(stream_capture, "cuStreamGetCaptureInfo", CUstream, CUstreamCaptureStatus*, cuuint64_t*,      \
    CUgraph*, const CUgraphNode**, std::size_t*)                                                  \
  X(stream_wait, "cuStreamWaitEvent", CUstream, CUevent, unsigned)                                \
  X(stream_synchronize, "cuStreamSynchronize", CUstream)                                          \
  X(module_load, "cuModuleLoadData", CUmodule*, const void*)                                      \
  X(module_unload, "cuModuleUnload", CUmodule)                                                    \
  X(module_function, "cuModuleGetFunction", CUfunction*, CUmodule, const char*)                   \
  X(module_variable, "cuModuleGetGlobal", CUdeviceptr*, std::size_t*, CUmodule, const char*)      \
  X(function_attribute, "cuFuncGetAttribute", int*, CUfunction_attribute, CUfunction)             \
  X(set_function_attribute, "cuFuncSetAttribute", CUfunction, CUfunction_attribute, int)          \
  X(launch, "cuLaunchKernelEx", const CUlaunchConfig*, CUfunction, void**, void**)                \
  X(exchange_capture_mode, "cuThreadExchangeStreamCaptureMode", CUstreamCaptureMode*)             \
  X(event_create, "cuEventCreate", CUevent*, unsigned)                                            \
  X(event_record, "cuEventRecord", CUevent, CUstream)                                             \
  X(event_query, "cuEventQuery", CUevent)                                                         \
  X(event_synchronize, "cuEventSynchronize", CUevent)                                             \
  X(event_destroy, "cuEventDestroy", CUevent)                                                     \
  X(user_object_create, "cuUserObjectCreate", CUuserObject*, void*, CUhostFn, unsigned, unsigned) \
  X(user_object_release, "cuUserObjectRelease", CUuserObject, unsigned)                           \
  X(graph_retain, "cuGraphRetainUserObject", CUgraph, CUuserObject, unsigned, unsigned)           \
  X(allocate, "cuMemAlloc", CUdeviceptr*, std::size_t)                                            \
  X(allocate_async, "cuMemAllocAsync", CUdeviceptr*, std::size_t, CUstream)                       \
  X(free_async, "cuMemFreeAsync", CUdeviceptr, CUstream)                                          \
  X(free, "cuMemFree", CUdeviceptr)                                                               \
  X(allocate_pinned, "cuMemAllocHost", void**, std::size_t)                                       \
  X(free_pinned, "cuMemFreeHost", void*)                                                          \
  X(set_bytes, "cuMemsetD8Async", CUdeviceptr, unsigned char, std::size_t, CUstream)              \
  X(copy, "cuMemcpyAsync", CUdeviceptr, CUdeviceptr, std::size_t, CUstream)                       \
  X(copy_2d, "cuMemcpy2DAsync", const CUDA_MEMCPY2D*, CUstream)                                   \
  X(copy_peer, "cuMemcpyPeerAsync", CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, std::size_t,  \
    CUstream)

// The same for the calls of CUDA 12.5, which stay null on a driver that lacks them. Green contexts
// and their resources are void*, since older headers have no names for them.
#define DEVSPAN_DETAIL_NEWER_DRIVER_CALLS(X)                        \
  X(context_record, "cuCtxRecordEvent", CUcontext, CUevent)         \
  X(context_resource, "cuCtxGetDevResource", CUcontext, void*, int) \
  X(stream_green_context, "cuStreamGetGreenCtx", CUstream, void**)  \
  X(context_from_green, "cuCtxFromGreenCtx", CUcontext*, void*)

DEVSPAN_DETAIL_BEGIN
namespace detail {

struct driver_table {
#define DEVSPAN_DETAIL_MEMBER(member, name, ...) CUresult(CUDAAPI* member)(__VA_ARGS__) = nullptr;
  DEVSPAN_DETAIL_DRIVER_CALLS(DEVSPAN_DETAIL_MEMBER)
  DEVSPAN_DETAIL_NEWER_DRIVER_CALLS(DEVSPAN_DETAIL_MEMBER)
#undef DEVSPAN_DETAIL_MEMBER
};

/// Stands in for the installed driver while it is not null.
inline std::atomic<const driver_table*> driver_override{nullptr};

/// The installed driver's functions, or null if there is no driver for CUDA 12.0 or later.
DEVSPAN_DETAIL_COMPACT inline const driver_table* load_driver() noexcept {
  using lookup = CUresult(CUDAAPI*)(const char*, void**, int, cuuint64_t, void*);
  const auto find = reinterpret_cast<lookup>(find_driver_symbol("cuGetProcAddress_v2"));
  if (find == nullptr) return nullptr;

  // Ask at a fixed version: later ones change the signatures of cuStreamGetCtx and others.
  static driver_table table;
  int version = 12000;
  bool found_all = true;
  const auto address_of = [&](const char* name) {
    void* address = nullptr;
    find(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
    found_all = found_all && address != nullptr;
    return address;
  };
#define DEVSPAN_DETAIL_LOAD(member, name, ...) \
  table.member = reinterpret_cast<decltype(table.member)>(address_of(name));
  DEVSPAN_DETAIL_DRIVER_CALLS(DEVSPAN_DETAIL_LOAD)
  if (!found_all) return nullptr;
  // The newer calls are optional. A driver refuses any version later than its own, and 12.4 has
  // some of them: those for green contexts.
  for (const int newer : {12050, 12040}) {
    version = newer;
    DEVSPAN_DETAIL_NEWER_DRIVER_CALLS(DEVSPAN_DETAIL_LOAD)
    if (table.stream_green_context != nullptr) break;
  }
#undef DEVSPAN_DETAIL_LOAD
  return &table;
}

/// The driver, possibly not yet initialised, or null if there is none.
inline const driver_table* find_driver() noexcept {
  if (const driver_table* fake = driver_override.load(std::memory_order_acquire)) return fake;
  static const driver_table* const installed = load_driver();
  return installed;
}

}  // namespace detail
DEVSPAN_DETAIL_END
