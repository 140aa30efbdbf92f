// Templates that one program has both with and without DEVSPAN_DEBUG.
#pragma once

#include "devspan/devspan.hpp"

namespace test {

template <class T>
[[gnu::noinline]] T element_at(devspan::host_view<T, 1> view, int index) {
  // debug.cu expects the number of the next line.
  return view[index];
}

template <class T>
__global__ void store_at(devspan::device_span<T> y, int index, T value) {
  y[index] = value;
}

/// Each uses a view of `index` elements, and so goes one past its end. The second returns what it
/// stored there.
int unchecked_element_at(int* data, int index);
int unchecked_store_at(int* on_gpu, int index);

}  // namespace test
