// How the threads of a launch are given rows. All the kernels of `transform_rows` share it.
//
// `lanes` threads of a block work on one row, or on one of its `parts`. The blocks with a row's
// parts form a group. They exchange totals through global memory, so all must be running at once.
// A seat is a place for one row in a group, and it may take many rows in turn.
#pragma once

#include "devspan/engine/policy.hpp"
#include "devspan/engine/reduce/reducer.hpp"
#include "devspan/engine/rows/rows_plan.hpp"
#include "devspan/engine/walkers/index_map.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// How many blocks of a kernel can run at once in the current context, given their threads and
/// shared memory; or 0 if the GPU cannot promise it.
using residency = index_t (*)(int threads, int shared_bytes);

/// The least odd multiple of `width` that holds `bytes`. Accesses of that width which are so far
/// apart fall in different banks of shared memory.
inline index_t odd_multiple(index_t bytes, index_t width) noexcept {
  return (ceil_div(bytes, width) | 1) * width;
}

struct row_seating {
  index_t lanes = 1;  ///< a power of two, or whole warps
  index_t parts = 1;
  index_t seats_per_block = 1;
  index_t groups = 0;
  index_t rows_per_seat = 1;  ///< at most
  index_t stage_bytes = 0;    ///< of a block's shared memory, for operands

  [[nodiscard]] int threads() const noexcept { return static_cast<int>(lanes * seats_per_block); }
  [[nodiscard]] index_t blocks() const noexcept { return groups * parts; }
  [[nodiscard]] index_t seats() const noexcept { return groups * seats_per_block; }

  /// The start of shared memory holds one state from each warp of a row.
  [[nodiscard]] int exchange_bytes() const noexcept {
    return lanes > warp_threads ? static_cast<int>(lanes / warp_threads) * max_state_bytes : 0;
  }
  [[nodiscard]] int shared_bytes() const noexcept {
    return exchange_bytes() + static_cast<int>(stage_bytes);
  }

  /// Takes at least `wanted` lanes. Rows that fit a warp share a block.
  void set_lanes(index_t wanted) noexcept {
    for (lanes = 1; lanes < smaller<index_t>(wanted, warp_threads);) lanes *= 2;
    if (wanted > warp_threads) lanes = round_up<index_t>(wanted, warp_threads);
    seats_per_block = lanes > warp_threads ? 1 : tuning::short_rows_threads / lanes;
  }

  /// The groups that can run at once, and at least one for each multiprocessor where a row has one
  /// part.
  [[nodiscard]] index_t resident_groups(residency resident, const policy& rules) const {
    const index_t at_once = resident(threads(), shared_bytes()) / parts;
    return at_once > 0 ? at_once : parts > 1 ? 1 : rules.gpu.multiprocessors;
  }

  /// Shares `batches` evenly among at most `most` groups. A batch has a row for each seat.
  void share_out(index_t batches, index_t most) noexcept {
    rows_per_seat = ceil_div(batches, most);
    groups = ceil_div(batches, rows_per_seat);
  }

  /// Gives each batch a group, unless the rows' parts must run at once, or each seat leaves partial
  /// sums behind.
  void share_out(index_t batches, const rows_plan& whole, residency resident, const policy& rules) {
    const bool must_be_resident = parts > 1 || whole.has_sums;
    share_out(batches, must_be_resident ? resident_groups(resident, rules) : batches);
  }
};

/// A thread's place in a launch.
struct row_seat {
  u32 lanes;
  u32 lane;
  u32 parts;
  u32 part;
  u32 group;
  u32 slot;    ///< its seat's number within the block
  u32 number;  ///< its seat's number within the launch
};

/// A seating, as a kernel reads it.
class seat_map {
 public:
  explicit seat_map(const row_seating& seating) noexcept
      : lanes_(seating.lanes),
        parts_(seating.parts),
        seats_per_block_(static_cast<u32>(seating.seats_per_block)),
        seats_(static_cast<u32>(seating.seats())),
        exchange_bytes_(static_cast<u32>(seating.exchange_bytes())) {}

  template <bool SpansBlocks>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE row_seat seat_of(u32 block, u32 thread) const noexcept {
    const u32 part = SpansBlocks ? parts_.take_digit(block) : 0;
    const u32 lane = lanes_.take_digit(thread);
    const u32 number = block * seats_per_block_ + thread;
    return {lanes_.divisor(), lane, parts_.divisor(), part, block, thread, number};
  }

  /// How many of `count` things a thread gets, if the lanes take them in turn.
  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 share_of(const row_seat& mine, u32 count) const noexcept {
    return lanes_.quotient(count + mine.lanes - 1 - mine.lane);
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 seats() const noexcept { return seats_; }
  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 seats_per_block() const noexcept {
    return seats_per_block_;
  }
  /// Where the operands' room starts, in a block's `shared` memory.
  [[nodiscard]] DEVSPAN_DETAIL_INLINE shared_address stage(shared_address shared) const noexcept {
    return offset_by(shared, exchange_bytes_);
  }

 private:
  divider lanes_;
  divider parts_;
  u32 seats_per_block_;
  u32 seats_;
  u32 exchange_bytes_;
};

/// What the launcher needs to know of a kernel. What it rules out is not compiled.
struct row_kernel {
  bool spans_warps;   ///< whether a row's threads can be in several warps of a block
  bool spans_blocks;  ///< or in several blocks
  bool keeps_sums;    ///< whether it writes its partial rows, rather than adding to zeros there
};

/// From a row's position in the plan to the address of its first element, in `K` operands.
template <int K>
index_map<K> row_starts(const plan& rows) noexcept {
  index_map<K> starts(rows);
  for (int axis = 0; axis < rows.rank; ++axis) starts.add_axis(rows, axis, rows.extents[axis]);
  return starts;
}

}  // namespace detail
DEVSPAN_DETAIL_END
