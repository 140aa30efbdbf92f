// The body of the tiled kernel of `transform_rows`.
#pragma once

#include "devspan/engine/rows/tiled_division.hpp"
#include "devspan/engine/rows/tiled_row.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Outputs, class Inputs, class PerRow>
class tiled_walker;

template <class... Out, class... In, class... PerRow>
class tiled_walker<type_list<Out...>, type_list<In...>, type_list<PerRow...>> {
  static constexpr int row_operands = int{sizeof...(Out) + sizeof...(In)};
  static constexpr int count = row_operands + int{sizeof...(PerRow)} + 1;

 public:
  static constexpr row_kernel kind{false, true, false};

  seat_map seats;

  DEVSPAN_DETAIL_OUTLINED tiled_walker(const rows_plan& whole, const plan& rows,
                                       const tiled_division& division) noexcept
      : seats(division),
        length_(whole.length),
        part_length_(static_cast<u32>(division.part_length)),
        extent_(static_cast<u32>(division.extent)),
        tile_rows_(static_cast<u32>(division.tile_rows)),
        tile_count_(static_cast<u32>(division.tiles)),
        groups_(static_cast<u32>(division.groups)),
        lone_length_(division.lanes * division.parts == 1 ? part_length_ : 0),
        tiles_along_(ceil_div(division.extent, division.tile_rows)),
        starts_(row_starts<count>(rows)) {
    for (int k = 0; k < row_operands; ++k) {
      const auto [low, high] = whole.bounds(rows, k);
      operands_[k] = {division.operands[k], whole.steps[k], {low, high}};
    }
  }

  DEVSPAN_DETAIL_EITHER_SIDE
  template <class Side, class Group, class Partials, class Functor>
  DEVSPAN_DETAIL_INLINE void run(const row_seat& mine, Group& group, shared_address shared,
                                 const Partials& partials, Functor& functor) const {
    u32 turn = 0;
    DEVSPAN_DETAIL_ROLLED
    for (u32 number = mine.group; number < tile_count_; number += groups_) {
      const tile here = tile_at(number, mine, shared);
      (start_loading<In>(here, mine), ...);
      wait_for_chunks();
      group.sync_block();
      if (lone_length_ / 2 == 1) {
        visit_rows<2, Side>(here, mine, group, partials, turn, functor);
      } else if (lone_length_ / 4 == 1) {
        visit_rows<4, Side>(here, mine, group, partials, turn, functor);
      } else {
        visit_rows<0, Side>(here, mine, group, partials, turn, functor);
      }
      group.sync_block();
      (flush<Out>(here, mine), ...);
    }
  }

 private:
  struct operand {
    row_tile staged;
    index_t column_step;
    byte_range bytes;
  };

  struct tile {
    addresses<count> origins;  ///< of the staged operands
    u32 first_row;             ///< its position in the plan
    tile_extents extents;
    index_t first_column;
    shared_address stage;
  };

  [[nodiscard]] DEVSPAN_DETAIL_INLINE tile tile_at(u32 number, const row_seat& mine,
                                                   shared_address shared) const noexcept {
    const u32 within_extent = tiles_along_.take_digit(number) * tile_rows_;
    const u32 first_row = number * extent_ + within_extent;
    const index_t first_column = index_t{mine.part} * part_length_;
    const u32 rows = smaller(extent_ - within_extent, tile_rows_);
    const auto columns = static_cast<u32>(smaller<index_t>(length_ - first_column, part_length_));
    tile here{starts_.locate(first_row).at,
              first_row,
              {rows, columns},
              first_column,
              seats.stage(shared)};
    DEVSPAN_DETAIL_UNROLL
    for (int k = 0; k < row_operands; ++k) {
      here.origins.of[k] = offset_by(here.origins.of[k], first_column * operands_[k].column_step);
    }
    return here;
  }

  /// Runs the functor on a seat's rows of a tile. `turn` counts them.
  DEVSPAN_DETAIL_EITHER_SIDE
  template <int Least, class Side, class Group, class Partials, class Functor>
  DEVSPAN_DETAIL_INLINE void visit_rows(const tile& here, const row_seat& mine, Group& group,
                                        const Partials& partials, u32& turn,
                                        Functor& functor) const {
    using row_type = tiled_row<Least, Side, Group, type_list<Out...>, type_list<In...>>;
    const u32 own_columns = seats.share_of(mine, here.extents.columns);
    DEVSPAN_DETAIL_ROLLED
    for (u32 row = mine.slot; row < here.extents.rows; row += seats.seats_per_block(), ++turn) {
      const typename row_type::operands all{{elements_of<Out>(here, row, mine, partials, turn)}...,
                                            {elements_of<In>(here, row, mine, partials, turn)}...};
      const auto row_number = static_cast<index_t>(start_of(count - 1, here, row));
      row_type walk(all, group, own_columns, length_, row_number);
      detail::run_functor<type_list<In...>>(
          type_list<PerRow...>{}, walk, functor,
          [&](auto output) { return start_of(decltype(output)::number, here, row); },
          mine.lane == 0 && mine.part == 0);
      if (!walk.is_written()) (keep_old_row<Out>(here, row, mine, entry<Out>(all)), ...);
    }
  }

  /// Where one of a tile's rows starts in global memory, in operand `k`.
  [[nodiscard]] DEVSPAN_DETAIL_INLINE uintptr start_of(int k, const tile& here,
                                                       u32 row) const noexcept {
    return starts_.locate(here.first_row + row).at.of[k];
  }

  template <class Operand, class Partials>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE tiled_elements<Operand> elements_of(
      const tile& here, [[maybe_unused]] u32 row, const row_seat& mine,
      [[maybe_unused]] const Partials& partials, [[maybe_unused]] u32 turn) const noexcept {
    constexpr int k = Operand::number;
    const auto for_lane = [&](auto start, auto step) -> tiled_elements<Operand> {
      using address = typename tiled_elements<Operand>::address;
      return {offset_by(start, mine.lane * step), static_cast<address>(mine.lanes * step)};
    };
    if constexpr (Operand::is_index) {
      const index_t step = operands_[k].column_step;
      return for_lane(offset_by(start_of(k, here, row), here.first_column * step), step);
    } else if constexpr (is_column_sum<Operand>) {
      const index_t step = partials.column_step() * Operand::size;
      uintptr start = 0;
      partials.template redirect<Operand>(start, mine.number, turn);
      return for_lane(offset_by(start, here.first_column * step), step);
    } else {
      const row_tile& staged = operands_[k].staged;
      const shared_address first_row = staged.start(here.stage, here.origins.of[k]);
      return for_lane(offset_by(first_row, row * staged.row_step()), staged.column_step());
    }
  }

  template <class Operand, class Visit>
  DEVSPAN_DETAIL_INLINE void for_each_chunk([[maybe_unused]] const tile& here,
                                            [[maybe_unused]] const row_seat& mine,
                                            [[maybe_unused]] const Visit& visit) const {
    if constexpr (tiled_elements<Operand>::is_staged) {
      const u32 thread = mine.slot * mine.lanes + mine.lane;
      operands_[Operand::number].staged.for_each_chunk(here.stage, here.origins.of[Operand::number],
                                                       here.extents, Operand::size, thread,
                                                       seats.seats_per_block() * mine.lanes, visit);
    }
  }

  template <class Input>
  DEVSPAN_DETAIL_INLINE void start_loading(const tile& here, const row_seat& mine) const {
    for_each_chunk<Input>(here, mine, [&](const row_tile::chunk& part) {
      operands_[Input::number].bytes.fetch_clipped(part.shared, part.global);
    });
  }

  template <class Output>
  DEVSPAN_DETAIL_INLINE void flush(const tile& here, const row_seat& mine) const {
    using unit = blob<alignof(typename Output::bits)>;
    for_each_chunk<Output>(here, mine,
                           [](const row_tile::chunk& part) { flush_chunk<unit>(part); });
  }

  /// The whole tile is copied out, so a row that the functor did not write brings its old values.
  template <class Output>
  DEVSPAN_DETAIL_INLINE void keep_old_row([[maybe_unused]] const tile& here,
                                          [[maybe_unused]] u32 row,
                                          [[maybe_unused]] const row_seat& mine,
                                          [[maybe_unused]] tiled_elements<Output> staged) const {
    if constexpr (tiled_elements<Output>::is_staged) {
      const uintptr start = start_of(Output::number, here, row);
      DEVSPAN_DETAIL_ROLLED
      for (u32 column = mine.lane; column < here.extents.columns; column += mine.lanes) {
        const uintptr old =
            offset_by(start, (here.first_column + column) * operands_[Output::number].column_step);
        store(staged.take_place(), load<typename Output::bits>(old));
      }
    }
  }

  index_t length_;
  u32 part_length_;
  u32 extent_;
  u32 tile_rows_;
  u32 tile_count_;
  u32 groups_;
  u32 lone_length_;  ///< of a row that has one thread, or else 0
  divider tiles_along_;
  operand operands_[static_cast<std::size_t>(row_operands)];
  index_map<count> starts_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
