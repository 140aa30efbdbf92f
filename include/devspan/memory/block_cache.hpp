// Plain GPU memory, kept for reuse.
//
// It serves wherever a memory pool cannot: for scratch, in a graph capture, where a pool would add
// a memory node, and on devices that have no pools. Freeing such memory blocks the host, so a block
// that is given back stays here until `trim`.
#pragma once

#include <atomic>
#include <cstddef>
#include <optional>

#include "devspan/core/layout.hpp"
#include "devspan/driver/event.hpp"
#include "devspan/memory/guarded_list.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

struct memory_block {
  explicit memory_block(CUcontext home) noexcept : context(home) {}

  context_life context;
  CUdeviceptr address = 0;
  std::size_t bytes = 0;

  /// While a graph may be replayed, the block serves nothing but the rest of that capture.
  std::atomic<bool> is_in_graph{false};
  cuuint64_t graph_capture = 0;

  /// The end of the last user's work, unless `last_stream` is unordered. It is a point in a graph
  /// if `last_capture` is not 0.
  std::optional<event> last_use;
  stream_ref last_stream = stream_ref::unordered();
  cuuint64_t last_capture = 0;
};

/// Blocks that are in use. They come from `block_cache::take` and return by `give_back`.
using block_list = std::list<memory_block>;

class block_cache {
 public:
  /// Adds a block of at least `bytes` to the end of `into`, for work on a queue that is in the
  /// capture `joined`, if any. Returns what the allocation returned. Never waits for the GPU.
  DEVSPAN_DETAIL_OUTLINED CUresult take(std::size_t bytes, const queue& work, const capture& joined,
                                        block_list& into) {
    const context_guard guard(work.context);
    loan found{*this, {}};
    find_reusable(bytes, work, joined, found.one);
    if (found.one.empty()) {
      block_list fresh;
      if (const CUresult status = allocate(bytes, fresh.emplace_back(work.context));
          status != CUDA_SUCCESS) {
        return status;
      }
      found.one.swap(fresh);
    }
    lend_to_graph(found.one.front(), joined);
    into.splice(into.end(), found.one);
    return CUDA_SUCCESS;
  }

  /// Takes back blocks that the work so far on a queue may still be using.
  DEVSPAN_DETAIL_OUTLINED void give_back(block_list& used, const queue& work) noexcept {
    for (auto at = used.begin(); at != used.end();) {
      const bool is_safe = note_use(*at, work) || at->is_in_graph;
      at = is_safe ? std::next(at) : discard(used, at);
    }
    idle_.put_last(used);
  }

  /// Takes back blocks whose work is done.
  void give_back(block_list& unused) noexcept {
    for (memory_block& block : unused) block.last_stream = stream_ref::unordered();
    idle_.put_last(unused);
  }

  /// Frees every block that no array, scope or graph holds. That blocks, but ruins no capture.
  DEVSPAN_DETAIL_COMPACT void trim() noexcept {
    block_list idle = idle_.take_all();
    for (auto at = idle.begin(); at != idle.end();) {
      at = at->is_in_graph ? std::next(at) : discard(idle, at);
    }
    idle_.put_last(idle);
  }

 private:
  /// A block that goes back to the cache unless it is moved on.
  struct loan {
    ~loan() {
      if (!one.empty()) home.idle_.put_last(one);
    }
    block_cache& home;
    block_list one;
  };

  /// Sizes go up in eighths of a power of two, so that requests which creep upwards share blocks.
  static std::size_t rounded(std::size_t bytes) noexcept {
    std::size_t step = 512;
    while (step < bytes / 16) step *= 2;
    return round_up(bytes, step);
  }

  /// Prefers a block that this stream used last, which needs no waiting whatever is pending.
  void find_reusable(std::size_t bytes, const queue& work, const capture& joined, block_list& one) {
    const context_life life(work.context);
    const std::size_t largest = 2 * rounded(bytes);
    const auto fits = [&](const memory_block& block) {
      return block.context == life && block.bytes >= bytes && block.bytes <= largest;
    };
    one = idle_.take_first([&](const memory_block& block) {
      const bool is_ours = !block.is_in_graph || block.graph_capture == joined.id;
      return fits(block) && is_ours && block.last_stream == work.stream &&
             block.last_capture == joined.id;
    });
    // The wait is a formality, unless the handle now names another stream.
    if (!one.empty()) {
      if (const auto& last_use = one.front().last_use) last_use->precede(work);
      return;
    }

    one =
        idle_.take_first([&](const memory_block& each) { return fits(each) && !each.is_in_graph; });
    if (one.empty()) return;
    const memory_block& block = one.front();
    const bool may_be_busy = !block.last_stream.is_unordered() && block.last_capture == 0;
    if (may_be_busy && block.last_use && !block.last_use->is_reached()) idle_.put_last(one);
  }

  static CUresult allocate(std::size_t bytes, memory_block& block) {
    const relaxed_capture_mode relaxed;
    block.bytes = rounded(bytes);
    const CUresult status = driver().allocate(&block.address, block.bytes);
    if (status != CUDA_ERROR_OUT_OF_MEMORY) return status;
    block.bytes = bytes;
    return driver().allocate(&block.address, block.bytes);
  }

  static void lend_to_graph(memory_block& block, const capture& joined) {
    if (!joined.active || block.is_in_graph.exchange(true)) return;
    block.graph_capture = joined.id;
    call_when_graph_goes(joined, &graph_has_gone, &block);
  }

  /// False if CUDA refuses, as it does once a capture is ruined.
  static bool note_use(memory_block& block, const queue& work) noexcept {
    try {
      block.last_stream = stream_ref::unordered();
      const context_guard guard(work.context);
      const capture joined = capture_of(work);  // it may have begun since the block was taken
      lend_to_graph(block, joined);
      if (block.last_use) {
        block.last_use->move_to(work);
      } else {
        block.last_use.emplace(work);
      }
      block.last_stream = work.stream;
      block.last_capture = joined.id;
      return true;
    } catch (...) {
      return false;
    }
  }

  /// Frees a block, for which CUDA itself waits until the context's work is done.
  DEVSPAN_DETAIL_COMPACT static block_list::iterator discard(block_list& list,
                                                             block_list::iterator at) noexcept {
    if (at->context.has_ended()) {
      if (at->last_use) at->last_use->abandon();
      return list.erase(at);
    }
    try {
      const context_guard guard(at->context.handle());
      const relaxed_capture_mode relaxed;
      driver().free(at->address);
    } catch (...) {  // NOLINT(bugprone-empty-catch): CUDA is broken, and the memory lost with it
    }
    return list.erase(at);
  }

  static void CUDA_CB graph_has_gone(void* block) noexcept {
    static_cast<memory_block*>(block)->is_in_graph = false;
  }

  guarded_list<memory_block> idle_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
