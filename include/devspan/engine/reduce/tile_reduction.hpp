// Reduces through shared memory: columns, odd rows, and inputs that disagree on an order.
//
// A block loads a tile with wide accesses, whatever its alignment, and its threads then read single
// elements from shared memory. It owns one range of results, and takes every nth tile of that
// range:
//
//                 kept axes ->
//              +-------+-------+-------+
//    reduced   | blk 0 | blk 1 | blk 2 |      With two splits, blocks 0 and 3 each leave
//     axes     | blk 3 | blk 4 | blk 5 |      a partial state for the first range.
//       |      | blk 0 | blk 1 | blk 2 |
//       v      +-------+-------+-------+
//
// A range has at most as many results as the block has threads, which keep the states.
//
// Each tile is loaded while the one before it is read. Without that, blocks that start together
// stay in step, and memory idles whenever they compute.
#pragma once

#include "devspan/engine/reduce/job.hpp"
#include "devspan/engine/reduce/split_launch.hpp"
#include "devspan/engine/walkers/tile_grid.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Long blocks should come in whole waves, or the last few would have the GPU to themselves.
DEVSPAN_DETAIL_PLANNING inline index_t splits_for_tiles(const reduction_job& job, index_t ranges,
                                                        index_t tiles) noexcept {
  const index_t resident = job.rules.gpu.multiprocessors * job.resident_tiles();
  const auto time_with = [&](index_t splits) {  // in tiles
    const index_t waves = ceil_div(ranges * splits, resident);
    const index_t block_time = ceil_div(tiles, splits) + 1;  // its start and end count as one
    const index_t merge_time = splits > 1 ? 1 : 0;
    return waves * block_time + merge_time;
  };
  index_t best = 1;
  for (index_t waves = 1; waves <= 16; ++waves) {
    const index_t splits = smaller(waves * resident / ranges, smaller(tiles, job.most_splits()));
    if (splits > 1 && time_with(splits) < time_with(best)) best = splits;
  }
  return best;
}

template <class Inputs>
class tile_reduction;

template <class... In>
class tile_reduction<type_list<In...>> : public split_launch {
  using grid = tile_grid<0, In...>;
  using staged_tile = typename grid::staged_tile;
  static constexpr std::size_t count = sizeof...(In);

 public:
  static constexpr int threads = tuning::tile_threads;

  DEVSPAN_DETAIL_PLANNING tile_reduction(const tile_plan& tile, const reduction_job& job) noexcept
      : tile_reduction(tile, job, kept_first(tile, job.reduced_rank)) {}

  template <class Result, class Team, class Reducer>
  DEVSPAN_DETAIL_INLINE void run(u32 block, const Team& team, const Reducer& how) const {
    const u32 split = groups_.quotient(block);
    const u32 step = groups_.divisor() * splits_;
    auto sums = team.each_has(cascade<Reducer>(how));
    auto posts = team.each_has(post{});
    team.each([&](u32 thread) { posts[thread] = find_post(grid_.find(block, 0), thread); });
    staged_tile arrived{};
    u32 stage = 0;
    DEVSPAN_DETAIL_ROLLED
    for (u32 number = block; number < tile_count_ + step; number += step) {
      const staged_tile next = grid_.find(number, team.shared() + stage);
      team.each([&](u32 thread) {
        if (number < tile_count_) grid_.start_loading(next, thread);
        wait_for_earlier_chunks();
      });
      if (number != block) {
        team.sync();
        team.each([&](u32 thread) { fold_tile(how, sums[thread], arrived, posts[thread]); });
        team.sync();
      }
      arrived = next;
      stage ^= stage_bytes_;
    }

    // The states are combined where the tiles were.
    auto totals = team.each_has(how.identity());
    team.each([&](u32 thread) { totals[thread] = sums[thread].total(how); });
    seats_.merge(team, team.shared(), how, totals);
    team.each([&](u32 thread) {
      if (posts[thread].lane == 0)
        target_.put<Result>(how, posts[thread].result, split, totals[thread]);
    });
  }

 private:
  static constexpr u32 stretch_length = 64;
  static constexpr int loaded_bytes = operand_types<type_list<>, type_list<In...>>::loaded_bytes;
  static constexpr u32 unroll = loaded_bytes <= 2 ? 16 : loaded_bytes <= 8 ? 8 : 4;

  struct axis_entry {
    tile_axis axis;
    u32 weight;              ///< in the number of a result
    index_t strides[count];  ///< in shared memory, or of an index
  };

  /// One element of each input: its address in shared memory, or an index's value.
  struct cursor : bundle<tagged<In, conditional<In::is_index, uintptr, shared_address>>...> {
    DEVSPAN_DETAIL_INLINE void advance(const axis_entry& along, u32 steps) noexcept {
      ((entry<In>(*this) = offset_by(entry<In>(*this), steps * along.strides[In::number])), ...);
    }
  };

  /// From one of a lane's elements to the next, and its multiples, which a load can add by itself.
  struct jump {
    index_t each;
    int offsets[unroll];
  };

  /// What a thread does in each of its block's tiles.
  struct post {
    cursor offset;  ///< of its result's first element
    u32 result;
    u32 lane;  ///< `items_` if it has no result
  };

  static tile_order kept_first(const tile_plan& tile, int reduced_rank) noexcept {
    const tile_order runs = tile_order::along_runs(tile);
    tile_order order;
    for (int axis = reduced_rank; axis < tile.layout().rank; ++axis) order.add(tile, axis);
    for (int at = 0; at < runs.count; ++at) order.add(tile, runs.axes[at]);
    return order;
  }

  DEVSPAN_DETAIL_PLANNING tile_reduction(const tile_plan& tile, const reduction_job& job,
                                         const tile_order& order) noexcept
      : split_launch(job.target),
        seats_(tile.kept_size(), threads / tile.kept_size(), job.is_columnar),
        stage_bytes_(static_cast<u32>(tile.shared_bytes())),
        grid_(tile, order) {
    const int longest = tile.longest_axis(0, job.reduced_rank);
    index_t ranges = 1;
    index_t lines = 1;
    for (int axis = 0; axis < tile.layout().rank; ++axis) {
      axis_entry next{{tile, order.bits, axis}, static_cast<u32>(tile.result_weight(axis)), {}};
      ((next.strides[In::number] = In::is_index ? tile.layout().operands[In::number].strides[axis]
                                                : tile.region_of(In::number).shared_strides[axis]),
       ...);
      if (axis >= job.reduced_rank) ranges *= tile.tile_count(axis);
      if (axis == longest) loop_ = next;
      if (axis == longest || tile.extent(axis) == 1) continue;
      axes_[axis_count_++] = next;
      if (axis >= job.reduced_rank) continue;
      lines *= tile.extent(axis);
      line_rank_ = axis_count_;
    }
    const index_t turns = larger<index_t>(smaller(seats_.lanes() / lines, tile.extent(longest)), 1);
    turns_ = divider(turns);
    for (std::size_t k = 0; k < count; ++k) {
      jumps_[k].each = turns * loop_.strides[k];
      for (u32 i = 0; i < unroll; ++i) jumps_[k].offsets[i] = static_cast<int>(i * jumps_[k].each);
    }
    items_ = static_cast<u32>(turns * lines);
    tile_count_ = grid_.tile_count();
    set_blocks(ranges, splits_for_tiles(job, ranges, tile_count_ / ranges));
    const int stages = blocks() < tile_count_ ? 2 : 1;
    shared_bytes_ = larger(stages * tile.shared_bytes(), seats_.shared_bytes(job.state_bytes));
  }

  /// Decodes `index` over `axes_` from `first` up to `end`. Returns whether the tile has that
  /// place.
  DEVSPAN_DETAIL_INLINE bool move_to(u32 index, int first, int end, u32 ends, cursor& at,
                                     u32& result) const noexcept {
    bool exists = true;
    DEVSPAN_DETAIL_ROLLED
    for (int a = first; a < end; ++a) {
      const u32 digit = axes_[a].axis.extent.take_digit(index);
      exists = exists && digit < axes_[a].axis.limit(ends);
      at.advance(axes_[a], digit);
      result += digit * axes_[a].weight;
    }
    return exists;
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE post find_post(const staged_tile& tile,
                                                     u32 thread) const noexcept {
    const seating::seat mine = seats_.seat_of(thread);
    post found{{}, tile.position, mine.lane};
    const bool exists =
        move_to(mine.slot, line_rank_, axis_count_, tile.ends, found.offset, found.result);
    if (!exists || !mine.is_taken) found.lane = items_;
    return found;
  }

  /// A result's elements are lines along the longest reduced axis, on each of which lanes may take
  /// turns. An item is one turn on one line.
  template <class Reducer>
  DEVSPAN_DETAIL_INLINE void fold_tile(const Reducer& how, cascade<Reducer>& sums,
                                       const staged_tile& tile, const post& mine) const {
    DEVSPAN_DETAIL_ROLLED
    for (u32 item = mine.lane; item < items_; item += seats_.lanes()) {
      cursor at = mine.offset;
      ((entry<In>(at) = offset_by(entry<In>(at),
                                  In::is_index ? tile.corners.of[In::number] : tile.first(In{}))),
       ...);
      u32 line = item;
      u32 unused = 0;
      const u32 turn = turns_.take_digit(line);
      if (!move_to(line, 0, line_rank_, tile.ends, at, unused)) continue;
      at.advance(loop_, turn);
      const u32 line_length = loop_.axis.limit(tile.ends);
      u32 length = turn < line_length ? turns_.ceil_quotient(line_length - turn) : 0;
      DEVSPAN_DETAIL_ROLLED
      for (; length > 0; length -= smaller(length, u32{stretch_length})) {
        sums.add(how, fold_stretch(how, at, smaller(length, u32{stretch_length})));
      }
    }
  }

  /// Combines `length` elements, and moves past them: as many as it can at a time, then four, then
  /// one.
  template <class Reducer>
  DEVSPAN_DETAIL_INLINE auto fold_stretch(const Reducer& how, cursor& at, u32 length) const {
    const cursor first = at;
    typename Reducer::part stretch = how.nothing;
    u32 done = 0;
    const auto take = [&](auto some) {
      DEVSPAN_DETAIL_ROLLED
      for (; done + decltype(some)::value <= length; done += decltype(some)::value) {
        add_some<decltype(some)::value>(how, stretch,
                                        fetch<In, decltype(some)::value>(first, at, done)...);
        ((entry<In>(at) =
              offset_by(entry<In>(at), decltype(some)::value * jumps_[In::number].each)),
         ...);
      }
    };
    take(std::integral_constant<u32, unroll>{});
    if constexpr (unroll > 4) take(std::integral_constant<u32, 4>{});
    take(std::integral_constant<u32, 1>{});
    return how.settled(stretch);
  }

  template <class Input, u32 Count>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE auto fetch([[maybe_unused]] const cursor& first,
                                                 [[maybe_unused]] const cursor& at,
                                                 [[maybe_unused]] u32 done) const noexcept {
    batch<typename Input::bits, Count> result;
    DEVSPAN_DETAIL_UNROLL
    for (u32 i = 0; i < Count; ++i) {
      if constexpr (Input::is_index) {
        result.items[i] = {entry<Input>(first), jumps_[Input::number].each, done + i};
      } else {
        const int offset = i == 0 ? 0 : jumps_[Input::number].offsets[i];
        result.items[i] = load<typename Input::bits>(offset_by(entry<Input>(at), offset));
      }
    }
    return result;
  }

  template <u32 Count, class Reducer, class... Batches>
  DEVSPAN_DETAIL_INLINE static void add_some(const Reducer& how, typename Reducer::part& stretch,
                                             const Batches&... inputs) {
    DEVSPAN_DETAIL_UNROLL
    for (u32 i = 0; i < Count; ++i)
      how.add(stretch, detail::recast<typename In::value>(inputs.items[i])...);
  }

  seating seats_;
  u32 stage_bytes_;
  u32 tile_count_;
  divider turns_;
  u32 items_;          ///< lines times turns
  int line_rank_ = 0;  ///< the first of `axes_`, which are reduced
  int axis_count_ = 0;
  axis_entry loop_;
  jump jumps_[count];
  axis_entry axes_[max_tile_rank];
  grid grid_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
