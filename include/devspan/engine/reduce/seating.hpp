// How a block's threads are shared among results, and how those of one result combine.
//
// A block works on `slots` results at once, with `lanes` threads for each. Neighbouring threads
// should read neighbouring elements, so with 2 slots and 4 lanes the threads work for results
//
//   0 0 0 0 1 1 1 1    along rows            0 1 0 1 0 1 0 1    down columns
#pragma once

#include "devspan/engine/reduce/reducer.hpp"
#include "devspan/engine/walkers/walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

class seating {
 public:
  struct seat {
    u32 slot;
    u32 lane;
    bool is_taken;  ///< a few threads at the end of a block may have none
  };

  DEVSPAN_DETAIL_OUTLINED seating(index_t slots, index_t lanes, bool is_columnar) noexcept
      : slots_(static_cast<u32>(slots)),
        lanes_(static_cast<u32>(lanes)),
        faster_(is_columnar ? slots : lanes),
        is_columnar_(is_columnar),
        stays_in_warp_(!is_columnar && warp_threads % lanes == 0) {
    while (2 * first_half_ < lanes_) first_half_ *= 2;
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 slots() const noexcept { return slots_; }
  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 lanes() const noexcept { return lanes_; }

  /// What `merge` needs.
  [[nodiscard]] int shared_bytes(index_t state_bytes) const noexcept {
    const index_t bytes = lanes_ > 1 ? state_bytes * slots_ * lanes_ : 0;
    return static_cast<int>(round_up<index_t>(bytes, chunk_bytes));
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE seat seat_of(u32 thread) const noexcept {
    u32 slower = thread;
    const u32 faster = faster_.take_digit(slower);
    const bool is_taken = thread < slots_ * lanes_;
    return is_columnar_ ? seat{faster, slower, is_taken} : seat{slower, faster, is_taken};
  }

  /// Combines each slot's states into its lane 0, as a tree. Every thread of the block calls it.
  template <class Team, class Reducer, class States>
  DEVSPAN_DETAIL_INLINE void merge(const Team& team, shared_address memory, const Reducer& how,
                                   States& states) const {
    if (lanes_ == 1) return;
    constexpr u32 bytes = sizeof(typename Reducer::state);
    const u32 lane_bytes = (is_columnar_ ? slots_ : 1) * bytes;
    DEVSPAN_DETAIL_ROLLED
    for (u32 half = first_half_; half > 0; half /= 2) {
      team.each([&](u32 thread) {
        const seat mine = seat_of(thread);
        const bool gives = mine.is_taken && mine.lane >= half && mine.lane < 2 * half;
        if (gives) how.store_state(offset_by(memory, thread * bytes), states[thread]);
      });
      if (stays_in_warp_) {
        team.sync_warp();
      } else {
        team.sync();
      }
      team.each([&](u32 thread) {
        const seat mine = seat_of(thread);
        if (!mine.is_taken || mine.lane >= half || mine.lane + half >= lanes_) return;
        const shared_address theirs = offset_by(memory, thread * bytes + half * lane_bytes);
        states[thread] = how.combine(states[thread], how.load_state(theirs));
      });
    }
  }

 private:
  u32 slots_;
  u32 lanes_;
  u32 first_half_ = 1;  ///< the largest power of two below `lanes_`
  divider faster_;
  bool is_columnar_;
  bool stays_in_warp_;
};

/// Where a kernel leaves each result's state. Results are numbered in the kept plan's order.
class destination {
 public:
  /// The results themselves, until `redirect` is called.
  DEVSPAN_DETAIL_OUTLINED explicit destination(const plan& kept) noexcept
      : count_(static_cast<u32>(kept.size())), results_(kept, kept.operand_count - 1) {
    for (int axis = 0; axis < kept.rank; ++axis) results_.add_axis(kept, axis, kept.extents[axis]);
  }

  /// Leaves states instead: those of one split of the work, then those of the next.
  void redirect(uintptr partials) noexcept { partials_ = partials; }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 count() const noexcept { return count_; }
  [[nodiscard]] DEVSPAN_DETAIL_INLINE uintptr address_of(u32 number) const noexcept {
    return results_.locate(number).at.of[0];
  }

  template <class Result, class Reducer>
  DEVSPAN_DETAIL_INLINE void put(const Reducer& how, u32 number, u32 split,
                                 const typename Reducer::state& total) const {
    if (partials_ != 0) {
      how.store_state(partials_ + (split * count_ + number) * sizeof total, total);
    } else {
      how.template store_result<Result>(address_of(number), total);
    }
  }

 private:
  uintptr partials_ = 0;
  u32 count_;
  index_map<1> results_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
