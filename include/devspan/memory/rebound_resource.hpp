// The owner of an array that uses another array's memory, on another stream of the same context.
#pragma once

#include <utility>

#include "devspan/memory/reclaim.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Whether a placement's stream belongs to its context. A view's `on` can make them differ.
inline bool is_in_context(const placement& where) {
  return where.context != nullptr && resolve(where.stream, where).context == where.context;
}

/// It waits for nothing: the original is told that other streams have used it, as by an export.
class rebound_resource final : public gpu_resource {
 public:
  rebound_resource(const placement& where, shared_resource original) noexcept
      : gpu_resource(where, 0), original_(std::move(original)) {
    original_->mark_exported();
  }
  ~rebound_resource() override { original_.drop(dropped_by::consumer); }

  [[nodiscard]] bool may_block() const noexcept override { return false; }

  void retire(dropped_by last) noexcept override {
    if (last == dropped_by::graph) return holdings::instance().memory.after_context(this);
    try {
      const bool can_ask = has_stream(last) && !context_.has_ended();
      if (const capture joined = can_ask ? capture_of(own_queue()) : capture{}; joined.active) {
        return hand_to_graph(joined);
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch): CUDA is broken, so there is no capture
    }
    delete this;
  }

 private:
  shared_resource original_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
