// The body of `transform_rows`' kernel: finds each group's rows, and runs the functor on them.
#pragma once

#include "devspan/engine/rows/group_row.hpp"
#include "devspan/engine/rows/row_division.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// A thread's place in a launch.
struct row_seat {
  u32 lanes;
  u32 lane;
  u32 parts;
  u32 part;
  u32 group;
  u32 slot;  ///< its row's number within the block
};

template <class Outputs, class Inputs, class PerRow>
class rows_walker;

template <class Outputs, class Inputs, class... PerRow>
class rows_walker<Outputs, Inputs, type_list<PerRow...>> {
  using types = operand_types<Outputs, Inputs>;
  static constexpr int count = types::count + static_cast<int>(sizeof...(PerRow)) + 1;

 public:
  static constexpr int pack_length = types::is_packable ? types::pack_length : 0;
  static constexpr int row_operands = types::count;

  /// `rows` are some of the plan's, at most 2^30.
  DEVSPAN_DETAIL_OUTLINED rows_walker(const rows_plan& whole, const plan& rows,
                                      const row_division& division) noexcept
      : format_{whole.length,
                static_cast<u32>(division.part_length),
                static_cast<u32>(division.lanes),
                division.has_packs,
                {}},
        lanes_(division.lanes),
        parts_(division.parts),
        rows_per_block_(static_cast<u32>(division.rows_per_block)),
        rows_per_round_(static_cast<u32>(division.groups * division.rows_per_block)),
        row_count_(static_cast<u32>(rows.size())),
        exchange_bytes_(static_cast<u32>(division.exchange_bytes())),
        stage_bytes_(static_cast<u32>(division.stage_bytes)),
        starts_(rows) {
    for (int axis = 0; axis < rows.rank; ++axis) starts_.add_axis(rows, axis, rows.extents[axis]);
    for (int k = 0; k < types::count; ++k) {
      const auto [low, high] = whole.bounds(rows, k);
      format_.operands[k] = {whole.steps[k], {low, high}, division.stage_offsets[k]};
    }
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE row_seat seat_of(u32 block, u32 thread) const noexcept {
    const u32 part = parts_.take_digit(block);
    const u32 lane = lanes_.take_digit(thread);
    return {format_.lanes, lane, parts_.divisor(), part, block, thread};
  }

  /// The start of `shared` is the group's own, for `exchange_bytes`.
  DEVSPAN_DETAIL_EITHER_SIDE
  template <class Side, class Group, class Functor>
  DEVSPAN_DETAIL_INLINE void run(const row_seat& mine, Group& group, shared_address shared,
                                 Functor& functor) const {
    const shared_address stage = offset_by(shared, exchange_bytes_ + mine.slot * stage_bytes_);
    DEVSPAN_DETAIL_ROLLED
    for (u32 row = mine.group * rows_per_block_ + mine.slot; row < row_count_;
         row += rows_per_round_) {
      const addresses<count> starts = starts_.locate(row).at;
      const auto number = static_cast<index_t>(starts.of[count - 1]);
      group_row<Side, Group, Outputs, Inputs> walk(format_, group, starts.of, number, mine.part,
                                                   stage);
      detail::run_functor<Inputs>(type_list<PerRow...>{}, walk, functor,
                                  element_place<count>{starts, 0},
                                  mine.lane == 0 && mine.part == 0);
      if (row + rows_per_round_ < row_count_) group.sync();  // the next row takes its place
    }
  }

 private:
  row_format<types::count> format_;
  divider lanes_;
  divider parts_;
  u32 rows_per_block_;
  u32 rows_per_round_;
  u32 row_count_;
  u32 exchange_bytes_;
  u32 stage_bytes_;
  index_map<count> starts_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
