// The memory behind `allocate`.
#pragma once

#include <cstddef>

#include "devspan/memory/reclaim.hpp"
#include "devspan/views/describe.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Where memory allocated on `stream` will be. `device` may be unknown.
inline placement placement_for(stream_ref stream, int device) {
  if (device < unknown_device) {
    fail(errc::invalid_argument, "expected a device ordinal, got ", device);
  }
  const queue work = resolve(stream, on_device(memory_kind::device, device, stream));
  if (device != unknown_device) require_on_device(work, device);
  return place_on(work);
}

/// Memory from the device's current pool, in stream order. In a capture, and on a device without
/// pools, it is a block of the cache instead.
class allocation final : public gpu_resource {
 public:
  DEVSPAN_DETAIL_OUTLINED allocation(const placement& where, index_t bytes)
      : gpu_resource(where, bytes) {
    const queue work = own_queue();
    const capture joined = capture_of(work);
    holdings& held = holdings::instance();
    if (!joined.active) held.callbacks.drain();
    held.memory.advance(work);
    allocate_or_reclaim(bytes, work, [&] { return acquire(magnitude(bytes), joined); });
  }

  /// No work can touch the memory any more, unless it has been freed in a stream's order.
  ~allocation() override {
    if (!block_.empty()) holdings::instance().blocks.give_back(block_);
    if (pooled_ == 0) return;
    try {
      // A pool's memory outlives its context, and any other will do to free it.
      const bool is_stopped = context_life::is_stopped(where_.context);
      const context_guard guard(is_stopped ? nullptr : where_.context);
      holdings::instance().pools.free(pooled_);
    } catch (...) {  // NOLINT(bugprone-empty-catch): CUDA is gone, and the memory with it
    }
  }

  [[nodiscard]] CUdeviceptr address() const noexcept {
    return block_.empty() ? pooled_ : block_.front().address;
  }

  [[nodiscard]] bool may_block() const noexcept override { return false; }

  void retire(dropped_by last) noexcept override {
    try {
      if (has_stream(last) && !context_.has_ended() && retire_on_stream()) return;
    } catch (...) {  // NOLINT(bugprone-empty-catch): the queue needs nothing of CUDA
    }
    holdings::instance().memory.after_context(this);
  }

 private:
  CUresult acquire(std::size_t bytes, const capture& joined) {
    if (!joined.active) {
      const context_guard guard(where_.context);
      const relaxed_capture_mode relaxed;
      CUdeviceptr address = 0;
      const CUresult status = driver().allocate_async(&address, bytes, where_.stream);
      if (status == CUDA_SUCCESS) pooled_ = address;
      if (status != CUDA_ERROR_NOT_SUPPORTED) return status;
    }
    return holdings::instance().blocks.take(bytes, own_queue(), joined, block_);
  }

  /// Returns false if the stream's order is not enough, or the stream cannot be used.
  bool retire_on_stream() {
    const queue work = own_queue();
    const capture joined = capture_of(work);
    const bool is_graphs_own = !block_.empty() && block_.front().graph_capture == joined.id;
    if (joined.active && !is_graphs_own) {
      hand_to_graph(joined);
      return true;
    }
    if (is_exported() || is_barred(work) || !free_on(work)) return false;
    delete this;
    return true;
  }

  [[nodiscard]] bool free_behind(const queue& work) noexcept override {
    return !context_.has_ended() && free_on(work);
  }

  /// Frees the memory in a queue's order.
  bool free_on(const queue& work) noexcept {
    if (!block_.empty()) {
      holdings::instance().blocks.give_back(block_, work);
      return true;
    }
    try {
      const context_guard guard(work.context);
      const relaxed_capture_mode relaxed;
      check(driver().free_async(pooled_, work.stream));
      pooled_ = 0;
      return true;
    } catch (...) {
      return false;
    }
  }

  CUdeviceptr pooled_ = 0;
  block_list block_;
};

/// A view and what keeps it alive, which is null if the view is empty.
struct owned_view {
  any_view view;
  shared_resource owner;
};

/// Uninitialised row-major memory.
inline owned_view allocate(dtype type, dims_ref shape, const placement& where) {
  const index_t bytes = require_count(shape, type.size_bytes()) * type.size_bytes();
  auto* memory = bytes > 0 ? new allocation(where, bytes) : nullptr;
  shared_resource owner(memory);
  return {describe({memory != nullptr ? memory->address() : 0, type, shape.size(), shape.data(),
                    nullptr, false, false, where}),
          std::move(owner)};
}

}  // namespace detail
DEVSPAN_DETAIL_END
