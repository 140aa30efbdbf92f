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

}  // namespace detail
DEVSPAN_DETAIL_END
