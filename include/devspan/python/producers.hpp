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
inline constexpr const producer* producers[] = {&the<read_only_torch_producer>,
                                                &the<torch_producer>,
                                                &the<cupy_producer>,
                                                &the<jax_producer>,
                                                &the<numba_producer>,
                                                &the<pycuda_producer>,
                                                &the<numpy_producer>,
                                                &the<warp_producer>,
                                                &the<tensorflow_producer>,
                                                &the<producer>};

/// How the arrays of one Python type are read.
struct array_type {
  const producer* origin = nullptr;
  const DLPackExchangeAPI* exchange = nullptr;
};

DEVSPAN_DETAIL_COMPACT inline array_type study_type(PyObject* array) {
  const producer* const* candidate = producers;
  while (!(*candidate)->made(array)) ++candidate;
  return {*candidate, find_exchange(type_of(array))};
}

/// The last few types are remembered. The GIL guards them.
inline array_type array_type_of(PyObject* array) {
  constexpr std::size_t capacity = 16;
  static PyObject* types[capacity] = {};
  static array_type known[capacity];
  static std::size_t next = 0;
  for (std::size_t at = 0; at < capacity; ++at) {
    if (types[at] == type_of(array)) return known[at];
  }
  const array_type chosen = study_type(array);
  const std::size_t at = next++ % capacity;
  known[at] = chosen;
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

/// The Python expression, such as "x.contiguous()", that mends an argument. It is empty if the
/// array's framework has none.
DEVSPAN_DETAIL_COLD inline std::string remedy_for(PyObject* source, const char* name, remedy kind,
                                                  dtype wanted) {
  const remedies known = array_type_of(source).origin->suggests();
  const bool has_name = wanted.lanes == 1 && wanted.kind != dtype_kind::opaque;
  const char* const patterns[] = {has_name ? known.convert : nullptr, known.make_contiguous,
                                  known.move_to_gpu, known.move_to_host};
  std::string text;
  for (const char* at = patterns[static_cast<int>(kind)]; at != nullptr && *at != '\0'; ++at) {
    text += *at == '@' ? name : *at == '#' ? wanted.name() : std::string{*at};
  }
  return text;
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
