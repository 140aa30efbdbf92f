// A row of whole, aligned packs, as one thread of the aligned kernel visits it.
#pragma once

#include "devspan/engine/elements/chunks.hpp"
#include "devspan/engine/rows/column_sums.hpp"
#include "devspan/engine/rows/row.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// What is the same for all the rows of a launch, for `K` operands.
template <int K>
struct aligned_format {
  struct operand {
    u32 offset;         ///< in a thread's room
    u32 second_buffer;  ///< from there, for an input that differs from row to row
    bool is_uniform;
    bool is_repeated;
    u32 step;  ///< of an index, which is 0 or 1
  };

  u32 length;
  operand operands[static_cast<std::size_t>(K)];
};

/// The elements in a pack: 16 bytes of the narrowest operand, unless that is over 32 of another.
template <class... Operands>
inline constexpr int aligned_pack_length = [] {
  int length = chunk_bytes;
  int wanted = 1;
  for (const int size : {(Operands::is_index ? 0 : Operands::size)...}) {
    if (size == 0) continue;
    length = smaller(length, 2 * chunk_bytes / size);
    wanted = larger(wanted, chunk_bytes / size);
  }
  return larger(smaller(length, wanted), 1);
}();

/// One thread's columns: its room in shared memory, and how packs get there and back.
template <class Outputs, class Inputs>
class thread_columns;

template <class... Out, class... In>
class thread_columns<type_list<Out...>, type_list<In...>> {
 public:
  static constexpr int pack_length = aligned_pack_length<Out..., In...>;
  using format = aligned_format<int{sizeof...(Out) + sizeof...(In)}>;
  /// The element of each input that is uniform.
  using uniforms = bundle<tagged<In, typename In::bits>...>;

  template <class Operand>
  using pack_of = conditional<Operand::is_index, index_pack, pack<Operand::size, pack_length>>;

  DEVSPAN_DETAIL_INLINE thread_columns(const format& shape, const row_seat& mine,
                                       shared_address room) noexcept
      : shape_(shape),
        first_(mine.lane * pack_length),
        stride_(mine.lanes * pack_length),
        room_(room) {}

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 length() const noexcept { return shape_.length; }

  /// Calls `visit(column, slot)` for each of the thread's packs. Its slots count from 0.
  template <class Visit>
  DEVSPAN_DETAIL_INLINE void for_each(const Visit& visit) const {
    DEVSPAN_DETAIL_ROLLED
    for (u32 column = first_, slot = 0; column < shape_.length; column += stride_, ++slot) {
      visit(column, slot);
    }
  }

  /// Starts to load the thread's row number `turn`, whose operands are at `starts`.
  [[nodiscard]] DEVSPAN_DETAIL_INLINE uniforms start_loading([[maybe_unused]] const uintptr* starts,
                                                             [[maybe_unused]] u32 turn) const {
    const uniforms loaded{{load_uniform<In>(starts[In::number])}...};
    for_each([&]([[maybe_unused]] u32 column, [[maybe_unused]] u32 slot) {
      (start_pack<In>(starts[In::number], column, slot, turn), ...);
    });
    return loaded;
  }

  /// An input's pack, once it has arrived.
  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE pack_of<Input> read(uintptr start, const uniforms& elements,
                                                          u32 column, u32 slot, u32 turn) const {
    using packed = pack_of<Input>;
    if constexpr (Input::is_index) {
      return {lazy_index{start, of<Input>().step, column}};
    } else {
      if (of<Input>().is_uniform) {
        return packed::filled(recast<typename packed::element>(entry<Input>(elements)));
      }
      return packed::of(load<typename packed::whole>(place<Input>(slot, turn)));
    }
  }

  template <class Output>
  DEVSPAN_DETAIL_INLINE void write(uintptr start, u32 column, u32 slot,
                                   const pack_of<Output>& made) const noexcept {
    const auto bits = recast<typename pack_of<Output>::whole>(made);
    if constexpr (is_column_sum<Output>) {
      deposit<Output>(place<Output>(slot, 0), bits);
    } else {
      store(start + uintptr{column} * Output::size, bits);
    }
  }

  template <class Output>
  DEVSPAN_DETAIL_INLINE void clear_sums() const noexcept {
    if constexpr (is_column_sum<Output>) {
      using whole = typename pack_of<Output>::whole;
      for_each([&](u32 /*column*/, u32 slot) { store(place<Output>(slot, 0), whole{}); });
    }
  }

  /// Copies the thread's sums to its seat's partial row.
  template <class Output>
  DEVSPAN_DETAIL_INLINE void hand_in_sums([[maybe_unused]] const partial_rows& partials,
                                          [[maybe_unused]] u32 seat) const noexcept {
    if constexpr (is_column_sum<Output>) {
      using whole = typename pack_of<Output>::whole;
      uintptr start = 0;
      partials.redirect<Output>(start, seat, 0);
      for_each([&](u32 column, u32 slot) {
        store(start + uintptr{column} * Output::size, load<whole>(place<Output>(slot, 0)));
      });
    }
  }

 private:
  template <class Operand>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE const typename format::operand& of() const noexcept {
    return shape_.operands[Operand::number];
  }

  template <class Operand>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE shared_address place(u32 slot, u32 turn) const noexcept {
    const u32 buffer = of<Operand>().offset + turn % 2 * of<Operand>().second_buffer;
    return offset_by(room_, buffer + slot * pack_of<Operand>::bytes);
  }

  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE typename Input::bits load_uniform(
      [[maybe_unused]] uintptr start) const noexcept {
    if constexpr (!Input::is_index) {
      if (of<Input>().is_uniform) return load<typename Input::bits>(start);
    }
    return {};
  }

  template <class Input>
  DEVSPAN_DETAIL_INLINE void start_pack([[maybe_unused]] uintptr start, [[maybe_unused]] u32 column,
                                        [[maybe_unused]] u32 slot,
                                        [[maybe_unused]] u32 turn) const noexcept {
    if constexpr (!Input::is_index) {
      if (of<Input>().is_uniform || (of<Input>().is_repeated && turn > 0)) return;
      fetch_blob<typename pack_of<Input>::whole>(place<Input>(slot, turn),
                                                 start + uintptr{column} * Input::size);
    }
  }

  const format& shape_;
  u32 first_;
  u32 stride_;
  shared_address room_;
};

template <class Side, class Group, class Outputs, class Inputs>
class aligned_row;

template <class Side, class Group, class... Out, class... In>
class aligned_row<Side, Group, type_list<Out...>, type_list<In...>> {
  using columns = thread_columns<type_list<Out...>, type_list<In...>>;

 public:
  using side = Side;
  using outputs = type_list<Out...>;

  /// The thread's row number `turn`, which has arrived. Its operands are at `starts`.
  DEVSPAN_DETAIL_INLINE aligned_row(const columns& mine, Group& group, const uintptr* starts,
                                    const typename columns::uniforms& elements, index_t number,
                                    u32 turn) noexcept
      : mine_(mine),
        group_(group),
        starts_(starts),
        elements_(elements),
        number_(number),
        turn_(turn) {}

  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t size() const noexcept { return mine_.length(); }
  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t index() const noexcept { return number_; }

  template <class Reducer>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE typename Reducer::state fold(const Reducer& how) const {
    typename Reducer::state total = how.identity();
    for_each_pack([&](u32 /*column*/, u32 /*slot*/, const auto&... packs) {
      total =
          how.combine(total, fold_packs<columns::pack_length>(type_list<In...>{}, how, packs...));
    });
    return group_.all_reduce(how, total);
  }

  template <class Action>
  DEVSPAN_DETAIL_INLINE void write(const Action& action) const {
    for_each_pack([&](u32 column, u32 slot, const auto&... packs) {
      bundle<tagged<Out, typename columns::template pack_of<Out>>...> made;
      DEVSPAN_DETAIL_UNROLL
      for (int i = 0; i < columns::pack_length; ++i) {
        const results<Out...> each = action(detail::recast<typename In::value>(packs.get(i))...);
        (entry<Out>(made).set(i, recast<blob<Out::size>>(entry<Out>(each))), ...);
      }
      (mine_.template write<Out>(starts_[Out::number], column, slot, entry<Out>(made)), ...);
    });
  }

 private:
  /// Calls `visit(column, slot, packs...)`.
  template <class Visit>
  DEVSPAN_DETAIL_INLINE void for_each_pack(const Visit& visit) const {
    mine_.for_each([&](u32 column, u32 slot) {
      visit(column, slot,
            mine_.template read<In>(starts_[In::number], elements_, column, slot, turn_)...);
    });
  }

  const columns& mine_;
  Group& group_;
  const uintptr* starts_;
  const typename columns::uniforms& elements_;
  index_t number_;
  u32 turn_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
