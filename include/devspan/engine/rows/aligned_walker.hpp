// The body of the aligned kernel of `transform_rows`. It is short, so that small calls are quick.
#pragma once

#include "devspan/engine/rows/aligned_division.hpp"
#include "devspan/engine/rows/aligned_row.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Outputs, class Inputs, class PerRow>
class aligned_walker;

template <class... Out, class Inputs, class... PerRow>
class aligned_walker<type_list<Out...>, Inputs, type_list<PerRow...>> {
  using types = operand_types<type_list<Out...>, Inputs>;
  using columns = thread_columns<type_list<Out...>, Inputs>;
  static constexpr int count = types::count + static_cast<int>(sizeof...(PerRow)) + 1;

 public:
  static constexpr int pack_length = columns::pack_length;
  static constexpr row_reach reach{true, false};
  static constexpr int least_resident = 2;
  static constexpr bool adds_in_global_memory = false;

  seat_map seats;

  DEVSPAN_DETAIL_OUTLINED aligned_walker(const rows_plan& whole, const plan& rows,
                                         const aligned_division& division) noexcept
      : seats(division),
        row_count_(static_cast<u32>(rows.size())),
        room_bytes_(static_cast<u32>(division.room_bytes)),
        format_{static_cast<u32>(whole.length), {}},
        starts_(rows) {
    using kind = aligned_division::kind;
    for (int axis = 0; axis < rows.rank; ++axis) starts_.add_axis(rows, axis, rows.extents[axis]);
    for (int k = 0; k < types::count; ++k) {
      const kind its = division.kinds[k];
      format_.operands[k] = {static_cast<u32>(division.offsets[k]),
                             static_cast<u32>(its == kind::streamed ? division.buffer_bytes : 0),
                             its == kind::uniform, its == kind::repeated,
                             static_cast<u32>(whole.steps[k])};
    }
  }

  /// Each turn starts to load one row, and runs the functor on the row before it.
  DEVSPAN_DETAIL_EITHER_SIDE
  template <class Side, class Group, class Functor>
  DEVSPAN_DETAIL_INLINE void run(const row_seat& mine, Group& group, shared_address shared,
                                 const partial_rows& partials, Functor& functor) const {
    const u32 thread = mine.slot * mine.lanes + mine.lane;
    const columns own(format_, mine, offset_by(seats.stage(shared), thread * room_bytes_));
    (own.template clear_sums<Out>(), ...);

    arriving_row next{};
    DEVSPAN_DETAIL_ROLLED
    for (u32 row = mine.number, turn = 0;; row += seats.seats(), ++turn) {
      const arriving_row current = next;
      if (row < row_count_) {
        next.starts = starts_.locate(row).at;
        next.elements = own.start_loading(next.starts.of, turn);
      }
      wait_for_earlier_chunks();
      if (turn > 0) {
        const auto number = static_cast<index_t>(current.starts.of[count - 1]);
        aligned_row<Side, Group, type_list<Out...>, Inputs> walk(
            own, group, current.starts.of, current.elements, number, turn - 1);
        detail::run_functor<Inputs>(type_list<PerRow...>{}, walk, functor,
                                    element_place<count>{current.starts, 0}, mine.lane == 0);
      }
      if (row >= row_count_) break;
    }
    (own.template hand_in_sums<Out>(partials, mine.number), ...);
  }

 private:
  struct arriving_row {
    addresses<count> starts;
    typename columns::uniforms elements;
  };

  u32 row_count_;
  u32 room_bytes_;
  typename columns::format format_;
  index_map<count> starts_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
