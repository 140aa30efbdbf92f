// The body of the summing kernel of `transform_rows`, which keeps column sums in shared memory.
#pragma once

#include "devspan/engine/rows/summing_division.hpp"
#include "devspan/engine/rows/thread_columns.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Outputs, class Inputs, class PerRow>
class summing_walker;

template <class... Out, class Inputs, class... PerRow>
class summing_walker<type_list<Out...>, Inputs, type_list<PerRow...>> {
  using outputs = type_list<Out...>;
  using columns = thread_columns<outputs, Inputs>;
  static constexpr int row_operands = operand_types<outputs, Inputs>::count;
  static constexpr int count = row_operands + int{sizeof...(PerRow)} + 1;

 public:
  static constexpr row_kernel kind{true, false, true};

  seat_map seats;

  DEVSPAN_DETAIL_OUTLINED summing_walker(const rows_plan& whole, const plan& rows,
                                         const summing_division& division) noexcept
      : seats(division),
        row_count_(static_cast<u32>(rows.size())),
        format_{static_cast<u32>(whole.length),
                static_cast<u32>(division.threads()),
                columns::is_usual(whole),
                {}},
        starts_(row_starts<count>(rows)) {
    for (int k = 0; k < row_operands; ++k) {
      typename columns::format::operand& each = format_.operands[k];
      each.offset = static_cast<u32>(division.offsets[k]);
      const bool is_streamed = division.kinds[k] == summing_division::kind::streamed;
      each.second_buffer = is_streamed ? static_cast<u32>(division.buffer_bytes) : 0;
      each.is_constant = whole.steps[k] == 0;
      each.is_repeated = division.kinds[k] == summing_division::kind::repeated;
    }
  }

  /// Each turn starts to load one row, and runs the functor on the row before it.
  DEVSPAN_DETAIL_EITHER_SIDE
  template <class Side, class Group, class Functor>
  DEVSPAN_DETAIL_INLINE void run(const row_seat& mine, Group& group, shared_address shared,
                                 const partial_rows& partials, Functor& functor) const {
    using packs = typename columns::row_packs;
    const columns own(format_, mine, seats.stage(shared));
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
        const packs arrived{own, current.starts.of, current.elements, turn - 1};
        const auto number = static_cast<index_t>(current.starts.of[count - 1]);
        aligned_row<Side, Group, packs, outputs, Inputs> walk(arrived, group, format_.length,
                                                              number);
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
  typename columns::format format_;
  index_map<count> starts_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
