// A list that threads share by moving entries in and out.
#pragma once

#include <atomic>
#include <list>

#include "devspan/core/config.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// An entry is taken out before anything slow is done with it, so the lock is only ever held for a
/// few pointer moves, and can be a spin lock. `<mutex>` would cost every includer more than this.
template <class T>
class guarded_list {
 public:
  using entries = std::list<T>;

  /// A hint, which takes no lock.
  [[nodiscard]] bool seems_empty() const noexcept {
    return is_empty_.load(std::memory_order_relaxed);
  }

  /// Calls `use(entries&)` under the lock. It must not call CUDA, Python or a user's code.
  template <class Use>
  void locked(const Use& use) noexcept {
    while (is_locked_.exchange(true, std::memory_order_acquire)) {
    }
    use(entries_);
    is_empty_.store(entries_.empty(), std::memory_order_relaxed);
    is_locked_.store(false, std::memory_order_release);
  }

  /// The oldest entry for which `wanted` holds, as a list of one or none.
  template <class Wanted>
  entries take_first(const Wanted& wanted) noexcept {
    entries taken;
    locked([&](entries& all) {
      auto at = all.begin();
      while (at != all.end() && !wanted(*at)) ++at;
      if (at != all.end()) taken.splice(taken.end(), all, at);
    });
    return taken;
  }

  entries take_all() noexcept {
    entries taken;
    locked([&](entries& all) { taken.swap(all); });
    return taken;
  }

  void put_last(entries& more) noexcept {
    locked([&](entries& all) { all.splice(all.end(), more); });
  }

 private:
  std::atomic<bool> is_locked_{false};
  std::atomic<bool> is_empty_{true};
  entries entries_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
