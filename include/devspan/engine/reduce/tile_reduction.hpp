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
#pragma once

#include "devspan/engine/reduce/direct_reduction.hpp"
#include "devspan/engine/walkers/tile_grid.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Long blocks should come in whole waves, or the last few would have the GPU to themselves.
DEVSPAN_DETAIL_COLD inline index_t splits_for_tiles(const reduction_job& job, index_t ranges,
                                                    index_t tiles) noexcept {
  const index_t resident = job.rules.gpu.multiprocessors * job.rules.reduce_resident_tiles;
  const auto time_with = [&](index_t splits) {  // in tiles; a block's start and end count as one
    return ceil_div(ranges * splits, resident) * (ceil_div(tiles, splits) + 1) +
           (splits > 1 ? 1 : 0);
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
class tile_reduction<type_list<In...>> {
  using grid = tile_grid<0, In...>;
  using staged_tile = typename grid::staged_tile;
  static constexpr std::size_t count = sizeof...(In);

 public:
  static constexpr int threads = tuning::tile_threads;

  DEVSPAN_DETAIL_COLD tile_reduction(const tile_plan& tile, const reduction_job& job) noexcept
      : tile_reduction(tile, job, kept_first(tile, job.reduced_rank)) {}

  [[nodiscard]] u32 splits() const noexcept { return splits_; }
  [[nodiscard]] u32 blocks() const noexcept { return ranges_.divisor() * splits_; }
  [[nodiscard]] int shared_bytes() const noexcept { return shared_bytes_; }
  destination& target() noexcept { return target_; }

  template <class Result, class Team, class Reducer>
  DEVSPAN_DETAIL_INLINE void run(u32 block, const Team& team, const Reducer& how) const {
    u32 split = block;
    ranges_.take_digit(split);
    const u32 step = ranges_.divisor() * splits_;
    auto sums = team.each_has(cascade<Reducer>(how));
    auto results = team.each_has(u32{no_result});
    DEVSPAN_DETAIL_ROLLED
    for (u32 number = block; number < tile_count_; number += step) {
      const staged_tile tile = grid_.find(number, team.shared());
      team.each([&](u32 thread) { grid_.load(tile, thread); });
      team.sync();
      team.each([&](u32 thread) {
        const seating::seat mine = seats_.seat_of(thread);
        if (mine.is_taken)
          results[thread] = fold_slot(how, sums[thread], tile, mine.slot, mine.lane);
      });
      team.sync();
    }

    // The states are combined where the tiles were.
    auto totals = team.each_has(how.identity());
    team.each([&](u32 thread) { totals[thread] = sums[thread].total(how); });
    seats_.merge(team, team.shared(), how, totals);
    team.each([&](u32 thread) {
      if (results[thread] == no_result || seats_.seat_of(thread).lane != 0) return;
      target_.put<Result>(how, results[thread], split, totals[thread]);
    });
  }

 private:
  static constexpr u32 no_result = ~u32{0};
  static constexpr u32 stretch_length = 32;
  static constexpr u32 unroll =
      operand_types<type_list<>, type_list<In...>>::loaded_bytes <= 4 ? 8 : 4;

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

  static tile_order kept_first(const tile_plan& tile, int reduced_rank) noexcept {
    const tile_order runs = tile_order::along_runs(tile);
    tile_order order;
    for (int axis = reduced_rank; axis < tile.layout().rank; ++axis) order.add(tile, axis);
    for (int at = 0; at < runs.count; ++at) order.add(tile, runs.axes[at]);
    return order;
  }

  DEVSPAN_DETAIL_COLD tile_reduction(const tile_plan& tile, const reduction_job& job,
                                     const tile_order& order) noexcept
      : seats_(tile.kept_size(), threads / tile.kept_size(), job.is_columnar),
        shared_bytes_(larger(tile.shared_bytes(), seats_.shared_bytes(job.state_bytes))),
        grid_(tile, order),
        target_(job.target) {
    int longest = 0;
    for (int axis = 0; axis < job.reduced_rank; ++axis) {
      if (tile.extent(axis) > tile.extent(longest)) longest = axis;
    }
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
    items_ = static_cast<u32>(turns * lines);
    ranges_ = divider(ranges);
    tile_count_ = grid_.tile_count();
    splits_ = static_cast<u32>(splits_for_tiles(job, ranges, tile_count_ / ranges));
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

  /// Adds one lane's share of a slot's elements, and returns the number of the slot's result. The
  /// elements are lines along the longest reduced axis, on each of which lanes may take turns.
  template <class Reducer>
  DEVSPAN_DETAIL_INLINE u32 fold_slot(const Reducer& how, cascade<Reducer>& sums,
                                      const staged_tile& tile, u32 slot, u32 lane) const {
    cursor corner;
    ((entry<In>(corner) = static_cast<std::decay_t<decltype(entry<In>(corner))>>(
          In::is_index ? tile.corners.of[In::number] : tile.first(In{}))),
     ...);
    u32 result = tile.position;
    if (!move_to(slot, line_rank_, axis_count_, tile.ends, corner, result)) return no_result;
    DEVSPAN_DETAIL_ROLLED
    for (u32 item = lane; item < items_; item += seats_.lanes()) {
      cursor start = corner;
      u32 line = item;
      u32 unused = 0;
      const u32 turn = turns_.take_digit(line);
      if (!move_to(line, 0, line_rank_, tile.ends, start, unused)) continue;
      fold_line(how, sums, start, turn, loop_.axis.limit(tile.ends));
    }
    return result;
  }

  template <class Reducer>
  DEVSPAN_DETAIL_INLINE void fold_line(const Reducer& how, cascade<Reducer>& sums,
                                       const cursor& start, u32 position, u32 limit) const {
    const u32 step = turns_.divisor();
    DEVSPAN_DETAIL_ROLLED
    while (position < limit) {
      const u32 stop = smaller(limit, position + stretch_length * step);
      typename Reducer::part stretch = how.nothing;
      DEVSPAN_DETAIL_ROLLED
      for (; position + (unroll - 1) * step < stop; position += unroll * step) {
        add_some<unroll, false>(how, stretch, position, stop,
                                fetch<In, unroll, false>(start, position, stop)...);
      }
      DEVSPAN_DETAIL_ROLLED
      for (; position < stop; position += 4 * step) {
        add_some<4, true>(how, stretch, position, stop,
                          fetch<In, 4, true>(start, position, stop)...);
      }
      sums.add(how, how.settled(stretch));
    }
  }

  /// `Count` elements of a line from `position` on; if `MayStop`, only those before `stop`.
  template <class Input, u32 Count, bool MayStop>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE auto fetch(const cursor& start, u32 position,
                                                 [[maybe_unused]] u32 stop) const noexcept {
    batch<conditional<Input::is_index, lazy_index, typename Input::bits>, Count> result{};
    const index_t stride = loop_.strides[Input::number];
    const u32 step = turns_.divisor();
    DEVSPAN_DETAIL_UNROLL
    for (u32 i = 0; i < Count; ++i) {
      if constexpr (Input::is_index) {
        result.items[i] = {entry<Input>(start), stride, position + i * step};
      } else if (!MayStop || position + i * step < stop) {
        const auto bytes = static_cast<shared_address>(stride);
        const shared_address first = entry<Input>(start) + position * bytes;
        result.items[i] = load<typename Input::bits>(first + i * (step * bytes));
      }
    }
    return result;
  }

  template <u32 Count, bool MayStop, class Reducer, class... Batches>
  DEVSPAN_DETAIL_INLINE void add_some(const Reducer& how, typename Reducer::part& stretch,
                                      u32 position, u32 stop, const Batches&... inputs) const {
    DEVSPAN_DETAIL_UNROLL
    for (u32 i = 0; i < Count; ++i) {
      if (MayStop && position + i * turns_.divisor() >= stop) return;
      how.add(stretch, detail::recast<typename In::value>(inputs.items[i])...);
    }
  }

  seating seats_;
  int shared_bytes_;
  divider ranges_;
  u32 tile_count_;
  u32 splits_;
  divider turns_;
  u32 items_;          ///< lines times turns
  int line_rank_ = 0;  ///< the first of `axes_`, which are reduced
  int axis_count_ = 0;
  axis_entry loop_;
  axis_entry axes_[max_tile_rank];
  grid grid_;
  destination target_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
