// A resource whose memory the GPU may still be using when it is dropped.
#pragma once

#include "devspan/driver/queue.hpp"
#include "devspan/memory/resource.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// A resource that can wait in a `release_queue`.
class gpu_resource : public resource {
 public:
  gpu_resource(const placement& where, index_t bytes) noexcept
      : where_(where), context_(where.context), bytes_(bytes) {
    stay_loaded();
  }

 protected:
  /// The queue on which the memory's owner works.
  [[nodiscard]] queue own_queue() const noexcept {
    return {where_.stream.get(), context_.handle()};
  }

  /// Whether that queue can still be used when `last` drops the resource.
  [[nodiscard]] bool has_stream(dropped_by last) const noexcept {
    return last == dropped_by::array ||
           (last == dropped_by::consumer && where_.stream == stream_ref::legacy());
  }

  /// Captured work runs at every replay, so the memory must last as long as the graph. The graph
  /// calls `retire` again, so unless this throws, the resource must not be touched afterwards.
  void hand_to_graph(const capture& joined) {
    const context_guard guard(context_.handle());
    try {
      call_when_graph_goes(joined, &graph_has_gone, this);
    } catch (...) {  // NOLINT(bugprone-empty-catch): then `retire` is called at once
    }
  }

  placement where_;
  context_life context_;

 private:
  friend class release_queue;

  /// Whether the resource may be destroyed at once, given that `work` waits for all of its users.
  [[nodiscard]] virtual bool free_behind(const queue& /*work*/) noexcept { return false; }

  static void CUDA_CB graph_has_gone(void* self) noexcept {
    static_cast<gpu_resource*>(self)->retire(dropped_by::graph);
  }

  index_t bytes_;
  gpu_resource* next_ = nullptr;
};

}  // namespace detail
DEVSPAN_DETAIL_END
