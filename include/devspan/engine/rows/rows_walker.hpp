// The body of the general kernel of `transform_rows`, which takes any layout.
#pragma once

#include "devspan/engine/rows/group_row.hpp"
#include "devspan/engine/rows/row_division.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Outputs, class Inputs, class PerRow>
class rows_walker;

template <class... Out, class Inputs, class... PerRow>
class rows_walker<type_list<Out...>, Inputs, type_list<PerRow...>> {
  using types = operand_types<type_list<Out...>, Inputs>;
  static constexpr int count = types::count + static_cast<int>(sizeof...(PerRow)) + 1;

 public:
  static constexpr int pack_length = types::is_packable ? types::pack_length : 0;
  static constexpr row_kernel kind{true, true, false};

  seat_map seats;

  /// `rows` are some of the plan's, at most 2^30.
  DEVSPAN_DETAIL_OUTLINED rows_walker(const rows_plan& whole, const plan& rows,
                                      const row_division& division) noexcept
      : seats(division),
        format_{whole.length,
                static_cast<u32>(division.part_length),
                static_cast<u32>(division.lanes),
                division.has_packs,
                {}},
        row_count_(static_cast<u32>(rows.size())),
        seat_bytes_(static_cast<u32>(division.seat_bytes)),
        starts_(row_starts<count>(rows)) {
    for (int k = 0; k < types::count; ++k) {
      const auto [low, high] = whole.bounds(rows, k);
      typename row_format<types::count>::operand& each = format_.operands[k];
      each = {whole.steps[k], {low, high}, division.stage_offsets[k], false};
      each.is_dense = each.step == rows.operands[k].element_size;
    }
  }

  DEVSPAN_DETAIL_EITHER_SIDE
  template <class Side, class Group, class Partials, class Functor>
  DEVSPAN_DETAIL_INLINE void run(const row_seat& mine, Group& group, shared_address shared,
                                 const Partials& partials, Functor& functor) const {
    const shared_address stage = offset_by(seats.stage(shared), mine.slot * seat_bytes_);
    DEVSPAN_DETAIL_ROLLED
    for (u32 row = mine.number, turn = 0; row < row_count_; row += seats.seats(), ++turn) {
      addresses<count> starts = starts_.locate(row).at;
      (partials.template redirect<Out>(starts.of[Out::number], mine.number, turn), ...);
      const auto number = static_cast<index_t>(starts.of[count - 1]);
      group_row<Side, Group, type_list<Out...>, Inputs> walk(format_, group, starts.of, number,
                                                             mine.part, stage);
      detail::run_functor<Inputs>(type_list<PerRow...>{}, walk, functor,
                                  element_place<count>{starts, 0},
                                  mine.lane == 0 && mine.part == 0);
      if (row + seats.seats() < row_count_) group.sync();  // the next row takes its place
    }
  }

 private:
  row_format<types::count> format_;
  u32 row_count_;
  u32 seat_bytes_;
  index_map<count> starts_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
