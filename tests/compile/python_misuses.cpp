// Each marked line must fail to compile, with a message that holds the words after "error:".
#include "devspan/python/results.hpp"

using namespace devspan;

// clang-format off
void results(device_span<const float> span, const any_view& view) {
  python::empty_like(span);                                  // error: make the parameter a device_array
  python::empty_like(view);                                  // error: make the parameter a device_array
  python::empty<float, 1>(span, {4});                        // error: make the parameter a device_array
  python::empty<float>(span, {4, 5});                        // error: make the parameter a device_array
  python::empty(view, view.dtype(), {4});                    // error: make the parameter a device_array
  detail::py::to_python(span);                               // error: return an array
}
