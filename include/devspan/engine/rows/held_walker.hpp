// The held kernel of `transform_rows`, in which each thread holds one or two packs of an aligned
// row in registers. It has no loops, because a small call takes as long as one thread's
// instructions. With packs of one element, it also takes small calls whose rows are dense but not
// aligned.
#pragma once

#include "devspan/engine/rows/column_sums.hpp"
#include "devspan/engine/rows/held_division.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <int Length, class Inputs>
class held_packs;

/// One thread's packs of a row. A slot is a pack's first column.
template <int Length, class... In>
class held_packs<Length, type_list<In...>> {
 public:
  static constexpr int pack_length = Length;

  /// `starts` are the addresses of the row's first elements. Bit `k` of `constants` is set if
  /// operand `k` is the same all along a row.
  DEVSPAN_DETAIL_INLINE held_packs(const uintptr* starts, u32 constants, u32 length,
                                   const row_seat& mine) noexcept
      : starts_(starts),
        length_(length),
        first_(mine.lane * pack_length),
        stride_(mine.lanes * pack_length) {
    constants == 0 ? load_all(0) : load_all(constants);
  }

  template <class Visit>
  DEVSPAN_DETAIL_INLINE void for_each(const Visit& visit) const {
    DEVSPAN_DETAIL_UNROLL
    for (u32 i = 0; i < held_division::thread_packs; ++i) {
      if (column(i) < length_) visit(column(i), entry<In>(held_[i])...);
    }
  }

  template <class Output>
  DEVSPAN_DETAIL_INLINE void write(u32 slot,
                                   const aligned_pack<Output, pack_length>& made) const noexcept {
    made.store_to(starts_[Output::number] + uintptr{slot} * Output::size);
  }

 private:
  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 column(u32 i) const noexcept {
    return first_ + i * stride_;
  }

  DEVSPAN_DETAIL_INLINE void load_all([[maybe_unused]] u32 constants) noexcept {
    DEVSPAN_DETAIL_UNROLL
    for (u32 i = 0; i < held_division::thread_packs; ++i) {
      // A slot beyond the row reads the last pack again, so that no load waits behind a branch.
      [[maybe_unused]] const u32 first = smaller<u32>(column(i), length_ - pack_length);
      held_[i] = {{fetch<In>(first, (constants >> In::number & 1) != 0)}...};
    }
  }

  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE auto fetch(u32 first, bool is_constant) const noexcept {
    using packed = aligned_pack<Input, pack_length>;
    const uintptr start = starts_[Input::number];
    if constexpr (Input::is_index) {
      return packed{lazy_index{start, is_constant ? 0 : 1, first}};
    } else {
      if (!is_constant) return packed::load_from(start + uintptr{first} * Input::size);
      return packed::filled(recast<typename packed::element>(load<typename Input::bits>(start)));
    }
  }

  const uintptr* starts_;
  u32 length_;
  u32 first_;
  u32 stride_;
  bundle<tagged<In, aligned_pack<In, pack_length>>...> held_[held_division::thread_packs];
};

template <int PackLength, class Outputs, class Inputs, class PerRow>
class held_walker;

template <int PackLength, class Outputs, class Inputs, class... PerRow>
class held_walker<PackLength, Outputs, Inputs, type_list<PerRow...>> {
  using packs = held_packs<PackLength, Inputs>;
  static constexpr int row_operands = operand_types<Outputs, Inputs>::count;
  static constexpr int count = row_operands + int{sizeof...(PerRow)} + 1;

 public:
  static constexpr row_kernel kind{true, false, false};

  seat_map seats;

  DEVSPAN_DETAIL_OUTLINED held_walker(const rows_plan& whole, const plan& rows,
                                      const held_division& division) noexcept
      : seats(division),
        row_count_(static_cast<u32>(rows.size())),
        length_(static_cast<u32>(whole.length)),
        starts_(row_starts<count>(rows)) {
    for (int k = 0; k < row_operands; ++k) constants_ |= whole.steps[k] == 0 ? 1U << k : 0;
  }

  DEVSPAN_DETAIL_EITHER_SIDE
  template <class Side, class Group, class Functor>
  DEVSPAN_DETAIL_INLINE void run(const row_seat& mine, Group& group, shared_address /*shared*/,
                                 no_partial_rows /*partials*/, Functor& functor) const {
    // A seat without a row leaves only after the loads, so that they wait behind no branch.
    const addresses<count> starts = starts_.locate(smaller(mine.number, row_count_ - 1)).at;
    const packs own(starts.of, constants_, length_, mine);
    if (mine.number >= row_count_) return;
    const auto number = static_cast<index_t>(starts.of[count - 1]);
    aligned_row<Side, Group, packs, Outputs, Inputs> walk(own, group, length_, number);
    detail::run_functor<Inputs>(type_list<PerRow...>{}, walk, functor,
                                element_place<count>{starts, 0}, mine.lane == 0);
  }

 private:
  u32 row_count_;
  u32 length_;
  u32 constants_ = 0;
  index_map<count> starts_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
