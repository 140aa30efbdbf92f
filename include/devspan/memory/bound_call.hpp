// The call of a bound function that this thread is in. It gives a stream and an allocator to work
// that names none.
#pragma once

#include "devspan/driver/participants.hpp"
#include "devspan/memory/allocation.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Python and XLA each have their own kind.
class bound_call {
 public:
  /// Adds the call's device arrays, those that it writes first. If it has none, adds an empty view
  /// on the caller's stream.
  virtual void add_arrays_to(participant_set& operands) = 0;

  /// Uninitialised row-major memory on the call's device and stream, which returns to the caller
  /// as its own kind of array. `reclaim` frees what the calling library holds for nobody.
  virtual owned_view allocate(dtype type, dims_ref shape, void (*reclaim)()) = 0;

  /// Whether `allocate` would get such memory from a framework's pool, and put it at `where`.
  virtual bool has_pool_for(dtype type, const placement& where) = 0;

  /// Calls `wait(data)`, which blocks, and meanwhile lets the caller's other threads run.
  virtual void block(void (*wait)(const void*), const void* data) { wait(data); }

 protected:
  ~bound_call() = default;
};

/// Null outside a bound function of this library.
inline bound_call*& current_call() noexcept {
  static thread_local bound_call* call = nullptr;
  return call;
}

inline void reclaim_own_memory() { holdings::instance().reclaim_all(); }

/// `allocate`, but from the pool of the caller's framework where that serves. CUDA's own pool gives
/// its memory back at every synchronisation.
inline owned_view allocate_temporary(dtype type, dims_ref shape, const placement& where) {
  bound_call* const call = current_call();
  if (call == nullptr || !call->has_pool_for(type, where)) return allocate(type, shape, where);
  return call->allocate(type, shape, &reclaim_own_memory);
}

}  // namespace detail
DEVSPAN_DETAIL_END
