// Every header builds under the macros of <windows.h>, and brings none of them itself.
#ifdef WITH_PYTHON
#include <pybind11/pybind11.h>
#endif

#ifdef WITH_WINDOWS_H
#include <windows.h>
#elif !defined(_WIN32) && __has_include(<bits/stdc++.h>)
// An imitation. The system's own headers are not proof against it, so they come first.
#include <bits/stdc++.h>
#include <cuda.h>
#include <cuda_runtime_api.h>
#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))
#define small char
#define near
#define far
#define interface struct
#endif

#include "devspan/algorithms.hpp"
#include "devspan/dlpack.hpp"
#include "devspan/reductions.hpp"
#include "devspan/rows.hpp"
#ifdef WITH_PYTHON
#include "devspan/pybind11.hpp"
#endif

#if defined(_WIN32) && !defined(WITH_WINDOWS_H) && (defined(near) || defined(interface))
#error "devspan leaked a macro of <windows.h>"
#endif

int main() {
  double values[] = {3, 4};
  const auto view = devspan::make_host_view<double, 1>(values, {2});
  devspan::scale(devspan::narrow<short>(2), view);
  return devspan::round_to<int>(devspan::nrm2(view)) == 10 ? 0 : 1;
}
