// The list of producers, and which of them made an array.
#pragma once

#include "devspan/python/producers/cupy.hpp"
#include "devspan/python/producers/jax.hpp"
#include "devspan/python/producers/numba.hpp"
#include "devspan/python/producers/numpy.hpp"
#include "devspan/python/producers/pycuda.hpp"
#include "devspan/python/producers/tensorflow.hpp"
#include "devspan/python/producers/torch.hpp"
#include "devspan/python/producers/warp.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// The first that recognises an array describes it. The last recognises anything.
inline constexpr const producer* producers[] = {
    &the<torch_producer>, &the<cupy_producer>,       &the<jax_producer>,
    &the<numba_producer>, &the<pycuda_producer>,     &the<numpy_producer>,
    &the<warp_producer>,  &the<tensorflow_producer>, &the<producer>};

/// How the arrays of one Python type are read.
struct route {
  const producer* origin = nullptr;
  const DLPackExchangeAPI* exchange = nullptr;
};

DEVSPAN_DETAIL_COMPACT inline route choose_route(PyObject* array) {
  const producer* const* candidate = producers;
  while (!(*candidate)->made(array)) ++candidate;
  return {*candidate, find_exchange(type_of(array))};
}

/// The routes of the last few types are remembered. The GIL guards them.
inline route route_of(PyObject* array) {
  constexpr std::size_t capacity = 16;
  static PyObject* types[capacity] = {};
  static route routes[capacity];
  static std::size_t next = 0;
  for (std::size_t at = 0; at < capacity; ++at) {
    if (types[at] == type_of(array)) return routes[at];
  }
  const route chosen = choose_route(array);
  const std::size_t at = next++ % capacity;
  routes[at] = chosen;
  const object evicted(std::exchange(types[at], borrow(type_of(array)).release()));
  return chosen;
}

/// Whether this thread's current stream in some framework is being captured. A thread that is not
/// in Python has none, and is never made to wait for the GIL.
DEVSPAN_DETAIL_COMPACT inline bool is_framework_capturing() {
  if (is_shutting_down() || !may_hold_gil()) return false;
  const gil lock;
  bool is_capturing = false;
  for (const producer* each : producers) {
    try {
      const stream_ref stream = each->current_stream();
      is_capturing = is_capturing ||
                     (stream != stream_ref::legacy() && capture_of(resolve(stream, {})).active);
    } catch (const raised&) {  // NOLINT(bugprone-empty-catch): it has no GPU, so no capture
    }
  }
  return is_capturing;
}

/// The Python expression, such as "x.contiguous()", that mends an argument which was refused with
/// `code`. It is empty if the array's framework has none.
DEVSPAN_DETAIL_COLD inline std::string remedy_for(PyObject* source, const char* name,
                                                  const view_spec& wanted, errc code) {
  const remedies known = route_of(source).origin->suggests();
  const char* pattern = nullptr;
  if (code == errc::dtype_mismatch && wanted.type.lanes == 1 &&
      wanted.type.kind != dtype_kind::opaque) {
    pattern = known.convert;
  }
  if (code == errc::not_contiguous) pattern = known.make_contiguous;
  if (code == errc::wrong_memory) {
    pattern = wanted.kind == flavor::host ? known.move_to_host : known.move_to_gpu;
  }
  std::string text;
  for (; pattern != nullptr && *pattern != '\0'; ++pattern) {
    text += *pattern == '@' ? name : *pattern == '#' ? wanted.type.name() : std::string{*pattern};
  }
  return text;
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
