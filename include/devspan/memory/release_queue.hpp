// Resources that were dropped, and wait for the GPU to finish with them.
//
//   drop ---- after_stream ---------------------.
//      \                                         v
//       after_context --> noted -- advance --> fenced -- poll --> destroyed
//
// A drop may come at any moment, even from a garbage collector inside someone's graph capture. An
// event for a whole context would ruin that capture, so `after_context` only takes note. A later
// call that makes an array, and sees no capture, records the event. If that ruins a capture which
// could not be seen, such as another thread's, the library waits on the host from then on.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include "devspan/driver/event.hpp"
#include "devspan/driver/whole_context.hpp"
#include "devspan/memory/gpu_resource.hpp"
#include "devspan/memory/guarded_list.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Set once an event for a whole context has ruined a capture.
inline std::atomic<bool> has_met_hidden_capture{false};

/// Makes `fence` the end of all of a context's work so far. Leaves it empty if the driver is older
/// than CUDA 12.5, or if the process is known to make captures that `sees_capture` misses.
DEVSPAN_DETAIL_COMPACT inline bool try_fence(CUcontext context, std::optional<event>& fence) {
  if (driver().context_record == nullptr || has_met_hidden_capture) return false;
  try {
    fence.emplace(context);
  } catch (const cuda_error& failure) {
    if (failure.status() != CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED &&
        failure.status() != CUDA_ERROR_STREAM_CAPTURE_INVALIDATED) {
      throw;
    }
    has_met_hidden_capture = true;
  }
  return fence.has_value();
}

class release_queue {
 public:
  /// Notes are fenced together, once they hold this much or have seen this many calls. Another
  /// thread's capture cannot be seen, so the rarer the fence, the safer.
  static constexpr index_t fence_bytes = index_t{32} << 20;
  static constexpr int fence_calls = 64;
  /// With more than this still in use behind fences, new memory is taken from the dropped memory:
  /// the caller's stream waits for it, on the GPU.
  static constexpr index_t backlog_bytes = index_t{256} << 20;
  /// The most resources that one `poll` destroys.
  static constexpr int poll_limit = 16;

  /// Destroys `doomed` after all of its context's work so far. Calls no CUDA.
  DEVSPAN_DETAIL_OUTLINED void after_context(gpu_resource* doomed) noexcept {
    batches fresh;
    fresh.emplace_back(doomed->context_);
    noted_.locked([&](batches& all) {
      auto home = all.begin();
      while (home != all.end() && !(home->context == doomed->context_)) ++home;
      if (home == all.end()) {
        home = fresh.begin();
        all.splice(all.end(), fresh);
      }
      home->add(doomed);
    });
  }

  /// Destroys `doomed` after the work so far on its own queue, which is not captured or barred.
  /// If this throws, the resource is still the caller's.
  void after_stream(gpu_resource* doomed) {
    batches fresh;
    fresh.emplace_back(doomed->context_).fence.emplace(doomed->own_queue());
    fresh.back().add(doomed);
    enqueue(fresh);
  }

  /// Destroys a few resources whose work is done. It asks about one unfinished fence at most,
  /// never blocks, and is safe during any capture.
  void poll() {
    if (!fenced_.seems_empty()) destroy_finished(poll_limit);
  }

  /// `poll`, and fences the notes of the work's context if they are due and no capture is seen.
  void advance(const queue& work) {
    poll();
    if (!noted_.seems_empty()) fence_if_due(work);
  }

  /// Fences every note unless a capture is seen, and destroys everything whose work is done.
  DEVSPAN_DETAIL_COMPACT void collect() {
    for_each_taken(noted_, [&](batches& one) {
      batch& notes = one.front();
      if (notes.context.has_ended()) return void(destroy(notes));
      const queue legacy{stream_ref::legacy(), notes.context.handle()};
      if (sees_capture(legacy) || !try_fence(legacy.context, notes.fence)) return;
      // Even an idle GPU takes some microseconds to reach a new event.
      for (int tries = 0; tries < 200 && !notes.fence->is_reached();) ++tries;
      enqueue(one);
    });
    for_each_taken(fenced_, [&](batches& one) {
      if (one.front().is_finished()) destroy(one.front());
    });
  }

  /// Blocks until everything can be destroyed, and destroys it. Returns whether there was anything.
  bool drain() {
    if (noted_.seems_empty() && fenced_.seems_empty()) return false;
    wait_and_destroy();
    return true;
  }

 private:
  /// Resources of one context that wait for one event.
  struct batch {
    explicit batch(const context_life& life) noexcept : context(life) {}
    ~batch() {
      if (fence && context.has_ended()) fence->abandon();
    }
    batch(const batch&) = delete;
    batch& operator=(const batch&) = delete;

    void add(gpu_resource* doomed) noexcept {
      doomed->next_ = std::exchange(first, doomed);
      bytes += doomed->bytes_;
    }
    gpu_resource* remove() noexcept {
      bytes -= first->bytes_;
      return std::exchange(first, first->next_);
    }
    [[nodiscard]] bool is_finished() const {
      return context.has_ended() || (fence && fence->is_reached());
    }

    context_life context;
    std::optional<event> fence;
    gpu_resource* first = nullptr;
    index_t bytes = 0;
    int calls_seen = 0;
  };
  using batches = std::list<batch>;

  /// One batch, out of its list. What is left of it goes back, also after a failure.
  struct loan {
    ~loan() {
      if (!one.empty() && one.front().first != nullptr) home.put_last(one);
    }
    guarded_list<batch>& home;
    batches one;
  };

  /// Calls `use` with each batch that is in the list now, as a list of one.
  template <class Use>
  static void for_each_taken(guarded_list<batch>& list, const Use& use) {
    std::size_t count = 0;
    list.locked([&](const batches& all) { count = all.size(); });
    for (; count > 0; --count) {
      loan taken{list, list.take_first([](const batch& /*any*/) { return true; })};
      if (!taken.one.empty()) use(taken.one);
    }
  }

  void enqueue(batches& one) noexcept {
    fenced_bytes_ += one.front().bytes;
    fenced_.put_last(one);
  }

  /// Destroys up to `limit` of a batch's resources, or all if that is negative. Returns how many.
  int destroy(batch& finished, int limit = -1) noexcept {
    const index_t before = finished.bytes;
    int count = 0;
    for (; count != limit && finished.first != nullptr; ++count) delete finished.remove();
    if (finished.fence) fenced_bytes_ -= before - finished.bytes;
    return count;
  }

  /// An unfinished batch goes to the back, so that one busy stream holds up no other.
  DEVSPAN_DETAIL_OUTLINED void destroy_finished(int limit) {
    while (limit > 0) {
      loan oldest{fenced_, fenced_.take_first([](const batch& /*any*/) { return true; })};
      if (oldest.one.empty() || !oldest.one.front().is_finished()) return;
      limit -= destroy(oldest.one.front(), limit);
    }
  }

  DEVSPAN_DETAIL_COMPACT void fence_if_due(const queue& work) {
    loan due{noted_, noted_.take_first([&](batch& notes) {
               return notes.context.handle() == work.context &&
                      (notes.bytes >= fence_bytes || ++notes.calls_seen >= fence_calls);
             })};
    if (due.one.empty()) return;
    batch& notes = due.one.front();
    if (notes.context.has_ended()) return void(destroy(notes));
    if (sees_capture(work)) return;
    if (!try_fence(work.context, notes.fence)) {
      wait_unexpectedly.load()(work.context);
      return void(destroy(notes));
    }
    if (fenced_bytes_ > backlog_bytes) free_in_order(notes, work);
    if (notes.first != nullptr) enqueue(due.one);
  }

  /// Makes `work` wait for the batch's fence, and destroys what can be freed in its order.
  static void free_in_order(batch& notes, const queue& work) {
    if (!notes.fence) return;
    try {
      notes.fence->precede(work);
    } catch (const cuda_error&) {  // the batch then waits for its fence, like any other
      return;
    }
    batch others(notes.context);
    while (notes.first != nullptr) {
      gpu_resource* const doomed = notes.remove();
      if (doomed->free_behind(work)) {
        delete doomed;
      } else {
        others.add(doomed);
      }
    }
    notes.first = others.first;
    notes.bytes = others.bytes;
  }

  DEVSPAN_DETAIL_COMPACT void wait_and_destroy() {
    for (guarded_list<batch>* list : {&fenced_, &noted_}) {
      for_each_taken(*list, [&](batches& one) {
        batch& waiting = one.front();
        if (!waiting.context.has_ended()) {
          waiting.fence ? waiting.fence->wait_on_host()
                        : wait_for_context(waiting.context.handle());
        }
        destroy(waiting);
      });
    }
  }

  guarded_list<batch> noted_;  ///< one batch for each context
  guarded_list<batch> fenced_;
  std::atomic<index_t> fenced_bytes_{0};
};

}  // namespace detail
DEVSPAN_DETAIL_END
