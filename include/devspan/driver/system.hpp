// The little that devspan asks of the operating system.
#pragma once

#include <cstdint>

#include "devspan/core/config.hpp"

#ifdef _WIN32
struct HINSTANCE__;  // NOLINT(bugprone-reserved-identifier): what an HMODULE points to
#else
#include <dlfcn.h>
#endif
#ifdef __linux__
#include <sys/uio.h>
#endif

// Declared here, since <windows.h> and <unistd.h> would bring every includer thousands of names.
namespace devspan_system {
extern "C" {
#ifdef _WIN32
using procedure = long long(__stdcall*)();
__declspec(dllimport) HINSTANCE__* __stdcall LoadLibraryExA(const char*, void*, unsigned long);
__declspec(dllimport) procedure __stdcall GetProcAddress(HINSTANCE__*, const char*);
__declspec(dllimport) int __stdcall GetModuleHandleExA(unsigned long, const char*, HINSTANCE__**);
#elif defined(__GLIBC__)
int getpid() noexcept;  // NOLINT(*-redundant-declaration): only where <unistd.h> came first
#endif
}
}  // namespace devspan_system

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// A function of the installed CUDA driver, or null if either is missing.
inline void* find_driver_symbol(const char* name) noexcept {
#ifdef _WIN32
  constexpr unsigned long search_system32 = 0x800;
  auto* const library = devspan_system::LoadLibraryExA("nvcuda.dll", nullptr, search_system32);
  if (library == nullptr) return nullptr;
  return reinterpret_cast<void*>(devspan_system::GetProcAddress(library, name));
#else
  void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return library == nullptr ? nullptr : dlsym(library, name);
#endif
}

/// A function of a Linux library that is already loaded, or null.
inline void* find_loaded_symbol([[maybe_unused]] const char* library_name,
                                [[maybe_unused]] const char* name) noexcept {
#ifdef __linux__
  void* const library = dlopen(library_name, RTLD_LAZY | RTLD_NOLOAD);
  return library == nullptr ? nullptr : dlsym(library, name);
#else
  return nullptr;
#endif
}

/// Keeps this shared library in memory for good, whoever unloads it. Arrays and graphs call back
/// into the library that made them, and may outlive its user's handle.
DEVSPAN_DETAIL_OUTLINED inline void stay_loaded() noexcept {
  [[maybe_unused]] static const bool is_pinned = [] {
    static const char inside_this_library = 0;
#ifdef _WIN32
    constexpr unsigned long pin_by_address = 1 | 4;
    HINSTANCE__* library = nullptr;
    return devspan_system::GetModuleHandleExA(pin_by_address, &inside_this_library, &library) != 0;
#else
    Dl_info library{};
    if (dladdr(&inside_this_library, &library) == 0) return false;
    return dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) != nullptr;
#endif
  }();
}

/// Whether the process may read the byte at `address`. Says no where the system cannot be asked.
inline bool is_readable([[maybe_unused]] std::uintptr_t address) noexcept {
#if defined(__linux__) && defined(__GLIBC__)
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{reinterpret_cast<void*>(address), 1};
  return process_vm_readv(devspan_system::getpid(), &to, 1, &from, 1, 0) == 1;
#else
  return false;
#endif
}

}  // namespace detail
DEVSPAN_DETAIL_END
