// How a block's threads share out the runs of one operand's tile.
#pragma once

#include "devspan/engine/elements/load_store.hpp"
#include "devspan/engine/walkers/index_map.hpp"
#include "devspan/engine/walkers/tile_plan.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// For each of the plan's axes, its bit in the `ends` that say which tiles are last; or 0.
struct end_bits {
  u32 of[max_rank];
};

/// One axis of a tile. The last tile along it may be shorter.
struct tile_axis {
  tile_axis() = default;
  explicit tile_axis(index_t length) noexcept : extent(length), shortfall(0), end_bit(0) {}
  tile_axis(const tile_plan& tile, const end_bits& bits, int axis, index_t halo = 0) noexcept
      : extent(tile.extent(axis) + halo),
        shortfall(static_cast<std::uint16_t>(tile.extent(axis) - tile.last_extent(axis))),
        end_bit(static_cast<std::uint16_t>(bits.of[axis])) {}

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 limit(u32 ends) const noexcept {
    return extent.divisor() - ((ends & end_bit) != 0 ? u32{shortfall} : 0);
  }

  divider extent;
  std::uint16_t shortfall;  ///< of the last tile
  std::uint16_t end_bit;
};

struct tile_stride {
  uintptr global;
  int shared;
  int along;
};

/// A byte of a tile, in both memories.
struct tile_place {
  uintptr global;
  shared_address shared;
  int along;  ///< from the start of its run

  DEVSPAN_DETAIL_INLINE void advance(const tile_stride& stride, u32 count) noexcept {
    global += count * stride.global;
    shared = offset_by(shared, static_cast<int>(count) * stride.shared);
    along += static_cast<int>(count) * stride.along;
  }
};

/// An operand's tile as runs of neighbouring bytes, and the axes that lead from run to run.
struct tile_runs {
  /// A run's bytes, from `start` bytes before or at its first element.
  struct shape {
    int start;
    int bytes;

    void extend(index_t extent, index_t stride) noexcept {
      const auto reach = static_cast<int>((extent - 1) * stride);
      start += smaller(reach, 0);
      bytes += larger(reach, -reach);
    }
  };

  struct axis_entry {
    tile_axis axis;
    tile_stride stride;
  };

  /// A run may have gaps of up to `gap` bytes.
  DEVSPAN_DETAIL_PLANNING tile_runs(const tile_plan& tile, const end_bits& bits, int k,
                                    index_t gap) noexcept {
    const plan::operand& operand = tile.layout().operands[k];
    const tile_plan::region& part = tile.region_of(k);
    const int in_run = tile.run_rank(k, gap);
    whole = last = {0, static_cast<int>(tile.sources().width(k))};
    uintptr offsets = tile.sources().corner(k);
    for (int at = 0; at < part.axis_count; ++at) {
      const int axis = part.axes[at];
      const auto stride = static_cast<uintptr>(operand.strides[axis]);
      if (tile.is_cut(axis)) offsets |= stride * magnitude(tile.extent(axis));
      const index_t halo = tile.sources().halo(k, axis);
      if (tile.extent(axis) + halo == 1) continue;
      if (at < in_run) {
        whole.extend(tile.extent(axis) + halo, operand.strides[axis]);
        last.extend(tile.last_extent(axis) + halo, operand.strides[axis]);
        end_bit |= bits.of[axis];
      } else {
        axes[rank++] = {{tile, bits, axis, halo}, {stride, part.shared_strides[axis], 0}};
        offsets |= stride;
      }
    }
    offsets |= magnitude(whole.start | whole.bytes | last.start | last.bytes);
    is_aligned = offsets % chunk_bytes == 0;
  }

  /// The most chunks that a run touches.
  [[nodiscard]] int chunk_count() const noexcept {
    return ceil_div(whole.bytes + (is_aligned ? 0 : chunk_bytes - 1), int{chunk_bytes});
  }

  shape whole{};
  shape last{};  ///< in the last tile along the axis of `end_bit`
  u32 end_bit = 0;
  bool is_aligned;  ///< every run is whole chunks
  int rank = 0;
  axis_entry axes[max_tile_rank + 1];  ///< with room for the segments of a long run
};

/// Gives each run `lanes` threads. A thread decodes its place once, and then steps along the
/// longest axis by additions alone.
class tile_sweep {
 public:
  /// A sweep of nothing.
  tile_sweep() = default;

  /// A run with more `chunks` than a warp or two has threads is cut into segments: one more axis.
  DEVSPAN_DETAIL_PLANNING tile_sweep(tile_runs runs, int chunks) noexcept
      : whole_(runs.whole), last_(runs.last), end_bit_(runs.end_bit) {
    const int lanes = chunks <= 64 ? chunks : 32;
    if (lanes < chunks || runs.rank == 0) {
      const int bytes = lanes * chunk_bytes;
      runs.axes[runs.rank++] = {tile_axis(ceil_div(chunks, lanes)),
                                {magnitude(bytes), bytes, bytes}};
    }
    const auto extent = [&](int at) { return runs.axes[at].axis.extent.divisor(); };
    int longest = 0;
    for (int at = 0; at < runs.rank; ++at) longest = extent(at) > extent(longest) ? at : longest;
    loop_ = runs.axes[longest];
    items_ = static_cast<u32>(lanes);
    for (int at = 0; at < runs.rank; ++at) {
      if (at == longest) continue;
      others_[other_count_++] = runs.axes[at];
      items_ *= extent(at);
    }
    loop_step_ = larger<u32>(smaller(tuning::tile_threads / items_, extent(longest)), 1);
    items_ *= loop_step_;
    const auto step = static_cast<int>(loop_step_);
    jump_ = {loop_.stride.global * loop_step_, loop_.stride.shared * step,
             loop_.stride.along * step};
    lanes_ = divider(lanes);
  }

  /// A thread's share: `place`, and then each `jump` further, while `position` is below `limit`.
  struct course {
    tile_place place;
    u32 lane;
    u32 position;
    u32 limit;
    int run_bytes;
  };

  /// Calls `take` with each of a thread's courses, whose places are at the start of a run or
  /// segment.
  template <class Take>
  DEVSPAN_DETAIL_INLINE void for_each_course(const tile_place& corner, u32 ends, u32 thread,
                                             const Take& take) const {
    const tile_runs::shape run = (ends & end_bit_) != 0 ? last_ : whole_;
    DEVSPAN_DETAIL_ROLLED
    for (u32 item = thread; item < items_; item += tuning::tile_threads) {
      course next{{offset_by(corner.global, run.start), offset_by(corner.shared, run.start), 0},
                  0,
                  item,
                  loop_.axis.limit(ends),
                  run.bytes};
      next.lane = lanes_.take_digit(next.position);
      DEVSPAN_DETAIL_ROLLED
      for (int a = 0; a < other_count_; ++a) {
        const u32 digit = others_[a].axis.extent.take_digit(next.position);
        if (digit >= others_[a].axis.limit(ends)) next.limit = 0;
        next.place.advance(others_[a].stride, digit);
      }
      next.place.advance(loop_.stride, next.position);
      take(next);
    }
  }

  /// Calls `visit` with each place on a course. An unrolled loop also makes calls beyond the end,
  /// so the second argument says whether the place exists.
  template <int Unroll, class Visit>
  DEVSPAN_DETAIL_INLINE void follow(course current, const Visit& visit) const {
    DEVSPAN_DETAIL_ROLLED
    while (current.position < current.limit) {
      DEVSPAN_DETAIL_UNROLL
      for (int i = 0; i < Unroll; ++i) {
        visit(current.place, current.position < current.limit);
        current.place.advance(jump_, 1);
        current.position += loop_step_;
      }
    }
  }

  /// The address that a course would have at the last index of its axis.
  [[nodiscard]] DEVSPAN_DETAIL_INLINE uintptr furthest(const course& current) const noexcept {
    return current.place.global + (current.limit - 1 - current.position) * loop_.stride.global;
  }

 private:
  u32 items_ = 0;
  tile_runs::shape whole_{};
  tile_runs::shape last_{};
  u32 end_bit_ = 0;
  divider lanes_;
  u32 loop_step_ = 0;
  int other_count_ = 0;
  tile_stride jump_{};
  tile_runs::axis_entry loop_;
  tile_runs::axis_entry others_[max_tile_rank];
};

}  // namespace detail
DEVSPAN_DETAIL_END
