// What Python's layer does for code that does not include it.
//
// A module that is built with a binder has that layer itself. A library from `devspan.load` gets it
// from the package's runtime, and so is compiled without Python's headers.
#pragma once

#include <atomic>

#include "devspan/memory/bound_call.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

struct services {
  /// Memory on the device of `like`, from the framework that made `owner`, if one did.
  owned_view (*allocate_like)(const any_view& like, resource* owner, dtype type, dims_ref shape,
                              void (*reclaim)());
  /// Collects Python's arrays, and calls `collect_own` with the GIL, so that it can see a capture.
  void (*collect)(void (*collect_own)());
  bool (*is_framework_capturing)();
  void (*wait_without_gil)(CUcontext);
};

inline std::atomic<const services*> installed_services{nullptr};

inline bool install(const services& python) noexcept {
  ask_frameworks_about_capture = python.is_framework_capturing;
  wait_unexpectedly = python.wait_without_gil;
  installed_services = &python;
  return true;
}

inline const services& python_services() {
  if (const services* python = installed_services.load()) return *python;
  fail(errc::unsupported, "expected a module that Python has imported, got a call before that");
}

}  // namespace detail::py

namespace python {

/// Lets go of the arguments of earlier calls, and of the dropped results, whose work has finished.
/// Later calls do that anyway. It never blocks, so to free them all, synchronise first.
inline void collect() {
  const auto collect_own = [] { detail::holdings::instance().memory.collect(); };
  const auto* python = detail::py::installed_services.load();
  python != nullptr ? python->collect(collect_own) : collect_own();
}

}  // namespace python
DEVSPAN_DETAIL_END
