// Debug mode on the host: it waits for a call's kernels, and throws what they noted.
//
// A note on the GPU does not say which launch wrote it. So watched calls take turns.
#pragma once

#include <chrono>
#include <deque>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "devspan/driver/queue.hpp"
#include "devspan/launch/suspects.hpp"
#include "devspan/memory/bound_call.hpp"
#include "devspan/views/debug_checks.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

class fault_watch {
 public:
  /// Gives the addresses of the notes in the current context.
  using note_finder = std::vector<CUdeviceptr> (*)();

  /// Waits for the earlier work on `work`, and then for its turn. In a capture it only remembers
  /// the arguments, after `title`, for the call that will find a replay's fault.
  fault_watch(const queue& work, suspects arguments, note_finder find_notes, std::string title = "")
      : work_(work),
        arguments_(std::move(arguments)),
        find_notes_(find_notes),
        title_(std::move(title)),
        is_captured_(capture_of(work).active) {
    if (is_captured_) return;
    blocking([&] {
      wait_on_host(work_);
      // A turn that never ends is waiting for this call, perhaps by way of Python's lock.
      if (turn_.try_lock_for(std::chrono::seconds(20))) collect_earlier_faults();
    });
  }

  ~fault_watch() { end_turn(); }
  fault_watch(const fault_watch&) = delete;
  fault_watch& operator=(const fault_watch&) = delete;

  /// Waits for the work, and throws its first fault. If it had none, throws an earlier one.
  void finish() {
    if (std::exchange(is_finished_, true)) return;
    if (is_captured_) return remember_arguments();
    fault bad{};
    blocking([&] { bad = take_fault(); });
    const bool is_outermost = turn_.owns_lock() && shared().depth == 1;
    const std::string earlier =
        bad.count == 0 && is_outermost ? std::exchange(shared().earlier, "") : "";
    end_turn();
    if (bad.count > 0) throw fault_error(bad, name_of_culprit(arguments_, bad));
    if (!earlier.empty()) throw index_error(earlier);
  }

 private:
  struct state {
    std::recursive_timed_mutex turn;
    int depth = 0;        ///< of the watches inside one another that have the turn
    std::string earlier;  ///< a fault that belongs to no watched call, and is yet to be thrown
    std::mutex captures;
    std::deque<suspect> captured;  ///< the newest first
  };
  static constexpr std::size_t most_captured = 4096;

  static state& shared() {
    static auto* const all = new state;  // a launch may come while the process exits
    return *all;
  }

  template <class Wait>
  static void blocking(const Wait& wait) {
    if (current_call() == nullptr) return wait();
    current_call()->block([](const void* it) { (*static_cast<const Wait*>(it))(); }, &wait);
  }

  void collect_earlier_faults() {
    const fault bad = shared().depth == 0 ? take_fault() : fault{};
    ++shared().depth;
    if (bad.count == 0 || !shared().earlier.empty()) return;
    const std::scoped_lock lock(shared().captures);
    shared().earlier = concat("in earlier work, such as a replayed graph: ",
                              name_of_culprit(shared().captured, bad).c_str(), bad);
  }

  void end_turn() noexcept {
    if (!turn_.owns_lock()) return;
    --shared().depth;
    turn_.unlock();
  }

  void remember_arguments() const {
    const std::scoped_lock lock(shared().captures);
    std::deque<suspect>& all = shared().captured;
    all.insert(all.begin(), arguments_.begin(), arguments_.end());
    for (std::size_t at = 0; at < arguments_.size(); ++at) all[at].name.insert(0, title_);
    while (all.size() > most_captured) all.pop_back();
  }

  /// Reads and clears every note, after the work so far. The count is that of them all.
  [[nodiscard]] fault take_fault() const {
    const relaxed_capture_mode relaxed;
    const context_guard guard(work_.context);
    fault first{};
    for (const CUdeviceptr note : find_notes_()) {
      fault bad{};
      check(driver().copy(reinterpret_cast<CUdeviceptr>(&bad), note, sizeof bad, work_.stream),
            "cuMemcpyAsync");
      wait_on_host(work_);
      if (bad.count == 0) continue;
      check(driver().set_bytes(note, 0, sizeof bad, work_.stream), "cuMemsetD8Async");
      wait_on_host(work_);
      if (first.count == 0) {
        first = bad;
      } else {
        first.count += bad.count;
      }
    }
    return first;
  }

  queue work_;
  suspects arguments_;
  note_finder find_notes_;
  std::string title_;
  bool is_captured_;
  bool is_finished_ = false;
  std::unique_lock<std::recursive_timed_mutex> turn_{shared().turn, std::defer_lock};
};

#ifdef DEVSPAN_DEBUG
/// The notes of this library's files. One that has no code for this GPU has none.
inline std::vector<CUdeviceptr> linked_notes() {
  std::vector<CUdeviceptr> found;
  for (const fault_note* each = fault_note::newest; each != nullptr; each = each->older) {
    void* address = nullptr;
    if (cudaGetSymbolAddress(&address, each->symbol) == cudaSuccess) {
      found.push_back(reinterpret_cast<CUdeviceptr>(address));
    } else {
      cudaGetLastError();
    }
  }
  return found;
}
#endif

}  // namespace detail
DEVSPAN_DETAIL_END
