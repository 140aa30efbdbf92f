// All the memory that this library holds for nobody, and the calls that give it back.
#pragma once

#include <string>

#include "devspan/memory/block_cache.hpp"
#include "devspan/memory/release_queue.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// A stream for each context that does nothing but return memory to its pool. `cuMemFree` would
/// need no stream, but the pool goes on counting what it frees as used.
class freeing_streams {
 public:
  /// Frees a pool's memory, whose work is done, in the current context.
  DEVSPAN_DETAIL_OUTLINED void free(CUdeviceptr address) {
    const relaxed_capture_mode relaxed;
    check(driver().free_async(address, stream_of(context_life(current_context()))));
  }

 private:
  struct entry {
    context_life context;
    CUstream stream;
  };

  CUstream stream_of(const context_life& context) {
    CUstream stream = nullptr;
    streams_.locked([&](const std::list<entry>& all) {
      for (const entry& each : all) stream = each.context == context ? each.stream : stream;
    });
    if (stream != nullptr) return stream;
    check(driver().stream_create(&stream, CU_STREAM_NON_BLOCKING), "cuStreamCreate");
    std::list<entry> fresh{{context, stream}};
    streams_.put_last(fresh);
    return stream;
  }

  guarded_list<entry> streams_;
};

/// Set once this library has `holdings`. A caller that only polls them need not compile them.
inline std::atomic<void (*)()> poll_holdings{nullptr};

/// In a library from `devspan.load`, frees what the Python package's runtime holds for nobody.
inline std::atomic<void (*)()> reclaim_in_runtime{nullptr};

/// Each shared library has its own.
struct holdings {
  release_queue memory;     ///< from `allocate`
  release_queue owners;     ///< Python objects, apart since destroying them takes the GIL
  release_queue callbacks;  ///< users' owners that a graph held, which the next allocation awaits
  block_cache blocks;
  freeing_streams pools;

  holdings() noexcept {
    poll_holdings = [] { instance().memory.poll(); };
  }

  /// It is never destroyed, so that it also serves the destructors of static objects.
  DEVSPAN_DETAIL_OUTLINED static holdings& instance() {
    static auto* const all = new holdings;
    return *all;
  }

  /// Blocks until everything that was dropped is freed.
  DEVSPAN_DETAIL_COMPACT void reclaim_all() {
    if (const auto reclaim = reclaim_in_runtime.load()) reclaim();
    // Destroying an owner may drop an array that it held.
    while (owners.drain() || callbacks.drain() || memory.drain()) {
    }
    blocks.trim();
  }
};

/// Calls `attempt`, which allocates and returns a `CUresult`. Before it lets that fail for want of
/// memory, it frees everything that was dropped, and tries again.
template <class Attempt>
void allocate_or_reclaim(index_t bytes, const queue& work, const Attempt& attempt) {
  CUresult status = attempt();
  if (status == CUDA_ERROR_OUT_OF_MEMORY) {
    holdings::instance().reclaim_all();
    status = attempt();
  }
  if (status == CUDA_SUCCESS) return;
  fail_driver(status,
              concat("allocating ", bytes, " bytes on cuda:", device_of(work.context)).c_str());
}

}  // namespace detail

/// Waits for the work on every array that was dropped, frees them all, and returns devspan's cached
/// scratch memory to the driver. It serves the calling shared library alone.
///
/// Nothing needs this call: later calls free what was dropped, and so does any allocation that
/// would otherwise fail. It is for making room for another allocator. It blocks, but harms no graph
/// capture.
inline void release_unused_memory() { detail::holdings::instance().reclaim_all(); }

DEVSPAN_DETAIL_END
