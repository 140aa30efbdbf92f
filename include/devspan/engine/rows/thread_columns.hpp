// One thread's columns in the summing kernel, and how they move through shared memory.
#pragma once

#include "devspan/engine/elements/chunks.hpp"
#include "devspan/engine/rows/aligned_row.hpp"
#include "devspan/engine/rows/column_sums.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// What is the same for all the rows of a launch, for `K` operands.
template <int K>
struct summing_format {
  struct operand {
    u32 offset;         ///< in shared memory
    u32 second_buffer;  ///< from there, for an input that differs from row to row
    bool is_constant;   ///< along a row
    bool is_repeated;   ///< by all rows
  };

  u32 length;
  u32 threads;  ///< in a block
  /// Whether the uniform inputs are those that `is_usually_uniform` names.
  bool is_usual;
  operand operands[static_cast<std::size_t>(K)];
};

/// A row's statistics are usually kept in a wider type than its elements. The kernel has a second
/// copy of each loop for that case, which tests no input's kind and is about a third shorter.
template <class Input, class... All>
inline constexpr bool is_usually_uniform =
    ((!All::is_index && All::memory_size < Input::memory_size) || ...);

/// One of a thread's packs.
struct pack_slot {
  u32 column;  ///< its first
  u32 number;  ///< among all the packs of the block
};

template <class Outputs, class Inputs>
class thread_columns;

template <class... Out, class... In>
class thread_columns<type_list<Out...>, type_list<In...>> {
 public:
  static constexpr int pack_length = aligned_pack_length<Out..., In...>;
  using format = summing_format<int{sizeof...(Out) + sizeof...(In)}>;
  /// The element of each input that is uniform.
  using uniforms = bundle<tagged<In, typename In::bits>...>;

  static bool is_usual(const rows_plan& whole) noexcept {
    return ((In::is_index || is_uniform(whole, In::number) == is_usually_uniform<In, In...>) &&
            ...);
  }

  /// The thread's row number `turn`, once it has arrived: the `Packs` of an `aligned_row`.
  struct row_packs {
    static constexpr int pack_length = thread_columns::pack_length;

    const thread_columns& columns;
    const uintptr* starts;
    const uniforms& elements;
    u32 turn;

    template <class Visit>
    DEVSPAN_DETAIL_INLINE void for_each(const Visit& visit) const {
      columns.shape_.is_usual ? visit_each<true>(visit) : visit_each<false>(visit);
    }

    template <bool IsUsual, class Visit>
    DEVSPAN_DETAIL_INLINE void visit_each(const Visit& visit) const {
      columns.for_each_slot(
          [&](pack_slot slot) { visit(slot, columns.template read<In, IsUsual>(*this, slot)...); });
    }

    template <class Output>
    DEVSPAN_DETAIL_INLINE void write(pack_slot slot,
                                     const aligned_pack<Output, pack_length>& made) const noexcept {
      if constexpr (is_column_sum<Output>) {
        columns.template add<Output>(slot, made);
      } else {
        made.store_to(starts[Output::number] + uintptr{slot.column} * Output::size);
      }
    }
  };

  DEVSPAN_DETAIL_INLINE thread_columns(const format& shape, const row_seat& mine,
                                       shared_address stage) noexcept
      : shape_(shape),
        first_{mine.lane * pack_length, mine.slot * mine.lanes + mine.lane},
        column_stride_(mine.lanes * pack_length),
        stage_(stage) {}

  /// Starts to load the thread's row number `turn`, whose operands are at `starts`.
  [[nodiscard]] DEVSPAN_DETAIL_INLINE uniforms start_loading([[maybe_unused]] const uintptr* starts,
                                                             [[maybe_unused]] u32 turn) const {
    const uniforms loaded{{load_uniform<In>(starts[In::number])}...};
    (start_packs<In>(starts[In::number], turn), ...);
    return loaded;
  }

  template <class Output>
  DEVSPAN_DETAIL_INLINE void clear_sums() const noexcept {
    if constexpr (is_column_sum<Output>) {
      for_each_slot([&](pack_slot slot) {
        for_each_piece<Output>(
            slot, 0, [](u32 /*at*/, shared_address place) { store(place, piece<Output>{}); });
      });
    }
  }

  /// Copies the thread's sums to its seat's partial row.
  template <class Output>
  DEVSPAN_DETAIL_INLINE void hand_in_sums([[maybe_unused]] const partial_rows& partials,
                                          [[maybe_unused]] u32 seat) const noexcept {
    if constexpr (is_column_sum<Output>) {
      uintptr start = 0;
      partials.redirect<Output>(start, seat, 0);
      for_each_slot([&](pack_slot slot) {
        load_pack<Output>(slot, 0).store_to(start + uintptr{slot.column} * Output::size);
      });
    }
  }

 private:
  template <class Operand>
  using pack_of = aligned_pack<Operand, pack_length>;
  /// A pack of 32 bytes is kept as two pieces, so that a warp's accesses stay side by side.
  template <class Operand>
  using piece = blob<pack_of<Operand>::whole::access_bytes>;
  template <class Operand>
  using pieces = batch<piece<Operand>, pack_of<Operand>::bytes / sizeof(piece<Operand>)>;

  template <class Operand>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE const typename format::operand& of() const noexcept {
    return shape_.operands[Operand::number];
  }

  template <class Visit>
  DEVSPAN_DETAIL_INLINE void for_each_slot(const Visit& visit) const {
    DEVSPAN_DETAIL_ROLLED
    for (pack_slot slot = first_; slot.column < shape_.length; slot.column += column_stride_) {
      visit(slot);
      slot.number += shape_.threads;
    }
  }

  /// Calls `visit(i, place)` for each piece of a pack.
  template <class Operand, class Visit>
  DEVSPAN_DETAIL_INLINE void for_each_piece(pack_slot slot, u32 turn, const Visit& visit) const {
    constexpr u32 bytes = sizeof(piece<Operand>);
    constexpr u32 count = sizeof(pieces<Operand>) / bytes;
    const u32 buffer = of<Operand>().offset + turn % 2 * of<Operand>().second_buffer;
    const u32 first_piece = count * slot.number - (count - 1) * first_.number;
    DEVSPAN_DETAIL_UNROLL
    for (u32 i = 0; i < count; ++i) {
      visit(i, offset_by(stage_, buffer + (first_piece + i * shape_.threads) * bytes));
    }
  }

  template <class Operand>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE pack_of<Operand> load_pack(pack_slot slot,
                                                                 u32 turn) const noexcept {
    pieces<Operand> loaded;
    for_each_piece<Operand>(slot, turn, [&](u32 i, shared_address place) {
      loaded.items[i] = load<piece<Operand>>(place);
    });
    return pack_of<Operand>::of(recast<typename pack_of<Operand>::whole>(loaded));
  }

  template <class Input, bool IsUsual>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE pack_of<Input> read(const row_packs& row,
                                                          pack_slot slot) const noexcept {
    if constexpr (Input::is_index) {
      return {lazy_index{row.starts[Input::number], of<Input>().is_constant ? 0 : 1, slot.column}};
    } else {
      const bool is_constant = IsUsual ? is_usually_uniform<Input, In...> : of<Input>().is_constant;
      if (!is_constant) return load_pack<Input>(slot, row.turn);
      return pack_of<Input>::filled(recast<blob<Input::size>>(entry<Input>(row.elements)));
    }
  }

  template <class Output>
  DEVSPAN_DETAIL_INLINE void add(pack_slot slot, const pack_of<Output>& terms) const noexcept {
    const auto added = recast<pieces<Output>>(terms);
    for_each_piece<Output>(
        slot, 0, [&](u32 i, shared_address place) { deposit<Output>(place, added.items[i]); });
  }

  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE typename Input::bits load_uniform(
      [[maybe_unused]] uintptr start) const noexcept {
    if constexpr (!Input::is_index) {
      if (of<Input>().is_constant) return load<typename Input::bits>(start);
    }
    return {};
  }

  /// Every block wants a weight, which would queue up in L2 if it did not go through L1.
  template <class Input>
  DEVSPAN_DETAIL_INLINE void start_packs([[maybe_unused]] uintptr start,
                                         [[maybe_unused]] u32 turn) const noexcept {
    if constexpr (!Input::is_index) {
      const bool is_repeated = of<Input>().is_repeated;
      if (of<Input>().is_constant || (is_repeated && turn > 0)) return;
      const bool fills_sectors = pack_of<Input>::bytes == chunk_bytes;
      for_each_slot([&](pack_slot slot) {
        const uintptr first = start + uintptr{slot.column} * Input::size;
        for_each_piece<Input>(slot, turn, [&](u32 i, shared_address place) {
          const uintptr from = first + i * sizeof(piece<Input>);
          fills_sectors && !is_repeated ? fetch_chunk<fill_size::usual>(place, from)
                                        : fetch_through_l1<piece<Input>>(place, from);
        });
      });
    }
  }

  const format& shape_;
  pack_slot first_;
  u32 column_stride_;
  shared_address stage_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
