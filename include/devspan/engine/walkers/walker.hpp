// What the walkers share, and the words that they use.
//
//   leader   operand 0 of a plan, in whose memory order the elements are visited
//   pack     up to 16 bytes of neighbouring elements, moved by one access
//   action   what is done with one element of each input; it returns one for each output
//   team     the threads of a block
//   walker   the body of a kernel, with its run-time shape as data
//
// A walker has
//
//   static constexpr int threads;    u32 blocks() const;    int shared_bytes() const;
//   void run(u32 block, const Team& team, Action& action) const;
//
// `run` calls the action once for each of the block's elements, and stores the results.
// `team.each(step)` runs `step(thread)` on every thread, `team.sync()` is a barrier,
// `team.each_has(x)` is a variable for each thread that outlasts a step, and
// `team.shared()` is the address of shared memory. A team of one CPU thread lets tests step a
// kernel.
#pragma once

#include "devspan/engine/elements/operand_types.hpp"
#include "devspan/engine/tuning.hpp"
#include "devspan/engine/walkers/index_map.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The `run` of a walker whose threads work apart. It has `shares()` and `run_share(number,
/// action)`.
template <class Walker, class Team, class Action>
DEVSPAN_DETAIL_INLINE void run_a_share_each(const Walker& walker, u32 block, const Team& team,
                                            Action& action) {
  team.each([&](u32 thread) {
    const u32 number = block * Walker::threads + thread;
    if (number < walker.shares()) walker.run_share(number, action);
  });
}

/// The base that gives such a walker its other members.
template <class Walker, int Threads>
class one_share_each {
 public:
  static constexpr int threads = Threads;

  [[nodiscard]] u32 blocks() const noexcept {
    return ceil_div<u32>(static_cast<const Walker&>(*this).shares(), threads);
  }
  [[nodiscard]] static constexpr int shared_bytes() noexcept { return 0; }

  template <class Team, class Action>
  DEVSPAN_DETAIL_INLINE void run(u32 block, const Team& team, Action& action) const {
    detail::run_a_share_each(static_cast<const Walker&>(*this), block, team, action);
  }

 private:
  friend Walker;
  one_share_each() = default;
};

}  // namespace detail
DEVSPAN_DETAIL_END
