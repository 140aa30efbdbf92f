// The leader has long dense rows, and the inputs run along them, forwards, backwards or not at all.
//
// Each row is cut into packs at the leader's own 16-byte boundaries, so its accesses are wide
// however the row is offset. An input's pack then straddles two aligned ones, which are loaded
// whole and shifted together in registers. The few loose elements at either end go one to a thread.
//
//   leader    . . a b|c d e f|g h i j|k . . .      a, b and k are loose; | is a 16-byte boundary
//   input     . a b c|d e f g|h i j k|. . . .      c d e f comes from two loads
//
// A thread's packs are all in one row, so it finds the row and the shifts only once.
#pragma once

#include "devspan/engine/elements/chunks.hpp"
#include "devspan/engine/walkers/row_sharing.hpp"
#include "devspan/engine/walkers/walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// How an operand moves along a row, and the bytes that a wide load must stay within.
struct row_motion {
  index_t step;
  byte_range bytes;
};

template <class Outputs, class Inputs>
class row_walker;

template <class... Out, class... In>
class row_walker<type_list<Out...>, type_list<In...>>
    : public one_share_each<row_walker<type_list<Out...>, type_list<In...>>, tuning::row_threads> {
  using types = operand_types<type_list<Out...>, type_list<In...>>;
  static constexpr auto length = static_cast<u32>(types::pack_length);
  static constexpr auto packs = static_cast<u32>(types::packs_for(tuning::row_thread_bytes));

 public:
  DEVSPAN_DETAIL_PLANNING explicit row_walker(const plan& layout) noexcept
      : row_(layout, length, packs, tuning::row_threads),
        shares_(row_.threads.divisor() * static_cast<u32>(layout.size() / row_.length)),
        rows_(layout) {
    for (int axis = 1; axis < layout.rank; ++axis) {
      rows_.add_axis(layout, axis, layout.extents[axis]);
    }
    for (int k = 0; k < types::count; ++k) {
      const auto [low, high] = layout.bounds(k);
      along_[k] = {layout.operands[k].strides[0], {low, high}};
    }
  }

  /// A share is what one thread does.
  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 shares() const noexcept { return shares_; }

  template <class Action>
  DEVSPAN_DETAIL_INLINE void run_share(u32 number, Action& action) const {
    const share mine = find_share(number);
    [[maybe_unused]] overhang spare;
    [[maybe_unused]] bundle<tagged<In, request<In>>...> inputs{{fetch<In>(mine, spare)}...};
    (settle(mine, spare, entry<In>(inputs)), ...);
    finish(action, mine, entry<In>(inputs)...);
  }

 private:
  template <class Operand>
  using pack_of = typename types::template pack_of<Operand>;

  /// The leader and the outputs are dense along a row, and aligned wherever the leader is.
  template <class Operand>
  static constexpr bool packs_evenly =
      Operand::number < larger(types::output_count, 1) || Operand::output >= 0;

  static constexpr int movable_inputs = (0 + ... + (In::is_index || packs_evenly<In> ? 0 : 1));

  struct share {
    addresses<types::count> row;
    u32 head;        ///< elements before the first pack
    u32 pack_count;  ///< in the row
    int first_pack;  ///< the thread's; it may not exist
    u32 seat;        ///< the thread's number among those of its row

    [[nodiscard]] DEVSPAN_DETAIL_INLINE bool has_pack(int pack) const noexcept {
      return static_cast<u32>(pack) < pack_count;
    }
    [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 pack_column(int pack) const noexcept {
      return head + static_cast<u32>(pack) * length;
    }
    /// The column of the nth loose element, or one beyond the row.
    [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 loose_column(u32 n) const noexcept {
      return n < head ? n : n + pack_count * length;
    }
  };

  /// What a thread has asked for, of one input.
  template <class Input>
  struct request {
    batch<pack_of<Input>, packs> current;  ///< the aligned packs that hold each one's first element
    u32 shift = 0;                         ///< bytes of `current` that come before that element
    bool is_wide = false;
    typename Input::bits loose{};  ///< the thread's first loose element
  };

  /// The aligned packs that follow a shifted input's. Few inputs are shifted, so the first that is
  /// has the only registers for them. Any other loads them when it needs them, mostly from L1.
  struct overhang {
    batch<pack<chunk_bytes, 1>, packs> following;
    int owner = -1;
  };

  [[nodiscard]] DEVSPAN_DETAIL_INLINE share find_share(u32 number) const noexcept {
    const u32 seat = row_.threads.take_digit(number);
    u32 segment = seat;
    const u32 lane = row_.lanes.take_digit(segment);
    const addresses<types::count> row = rows_.locate(number).at;

    const auto position = static_cast<u32>(row.of[0] / types::leader_size);
    const u32 head = smaller((0 - position) % length, row_.length);
    const u32 idle = (position + head) / length & row_.line_mask;
    const u32 first_pack = segment * row_.lanes.divisor() * packs + lane - idle;
    return {row, head, (row_.length - head) / length, static_cast<int>(first_pack), seat};
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE int pack_number(const share& mine, u32 p) const noexcept {
    return mine.first_pack + static_cast<int>(p * row_.lanes.divisor());
  }

  template <class Operand>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE uintptr place(const share& mine, u32 column) const noexcept {
    const index_t step = packs_evenly<Operand> ? Operand::size : along_[Operand::number].step;
    return mine.row.of[Operand::number] + column * static_cast<uintptr>(step);
  }

  /// Gives any output's address at a column.
  [[nodiscard]] DEVSPAN_DETAIL_INLINE static element_place<types::count> place_of(
      const share& mine, u32 column) noexcept {
    return {mine.row, column};
  }

  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE lazy_index index_at(const share& mine,
                                                          u32 column) const noexcept {
    return {mine.row.of[Input::number], along_[Input::number].step, column};
  }

  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE auto element(const share& mine, u32 column) const noexcept {
    if constexpr (Input::is_index) {
      return index_at<Input>(mine, column);
    } else {
      return load<typename Input::bits>(place<Input>(mine, column));
    }
  }

  /// Starts an input's loads. One that stands still along the row has one element, its loose one.
  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE request<Input> fetch(
      const share& mine, [[maybe_unused]] overhang& spare) const noexcept {
    request<Input> result;
    const u32 column = mine.loose_column(mine.seat);
    const bool is_still = !packs_evenly<Input> && along_[Input::number].step == 0;
    if (is_still || Input::is_index || (length > 1 && column < row_.length)) {
      result.loose = element<Input>(mine, column);
    }
    if constexpr (Input::is_index) {
      DEVSPAN_DETAIL_UNROLL
      for (u32 p = 0; p < packs; ++p) {
        result.current.items[p] = {index_at<Input>(mine, mine.pack_column(pack_number(mine, p)))};
      }
    } else if constexpr (packs_evenly<Input>) {
      DEVSPAN_DETAIL_UNROLL
      for (u32 p = 0; p < packs; ++p) {
        const int pack = pack_number(mine, p);
        if (!mine.has_pack(pack)) continue;
        result.current.items[p] =
            pack_of<Input>::load_from(place_of(mine, mine.pack_column(pack))(Input{}));
      }
    } else if (magnitude(along_[Input::number].step) == Input::size) {
      fetch_shifted(mine, spare, result);
    }
    return result;
  }

  /// The aligned pack that holds the first element of a dense input's pack.
  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE uintptr aligned_pack(const share& mine,
                                                           int pack) const noexcept {
    const uintptr start = place<Input>(mine, mine.head);
    const int stride = static_cast<int>(along_[Input::number].step) * int{length};
    return offset_by(start - start % pack_of<Input>::bytes, index_t{pack} * stride);
  }

  /// Starts the wide loads of adjacent elements, unless one would pass an end of the view.
  template <class Input>
  DEVSPAN_DETAIL_INLINE void fetch_shifted(const share& mine, overhang& spare,
                                           request<Input>& result) const noexcept {
    constexpr int bytes = pack_of<Input>::bytes;
    const row_motion& along = along_[Input::number];
    const u32 within = static_cast<u32>(place<Input>(mine, mine.head)) % bytes;
    result.shift = along.step > 0 ? within : u32{bytes - Input::size} - within;
    if (result.shift != 0) {
      const int last = smaller(pack_number(mine, packs - 1) + 1, static_cast<int>(mine.pack_count));
      const uintptr a = aligned_pack<Input>(mine, larger(mine.first_pack, 0));
      const uintptr b = aligned_pack<Input>(mine, last);
      if (!along.bytes.holds(smaller(a, b), larger(a, b) + bytes)) return;
      if (spare.owner < 0) spare.owner = Input::number;
    }
    result.is_wide = true;
    DEVSPAN_DETAIL_UNROLL
    for (u32 p = 0; p < packs; ++p) {
      if (!mine.has_pack(pack_number(mine, p))) continue;
      result.current.items[p] =
          pack_of<Input>::load_from(aligned_pack<Input>(mine, pack_number(mine, p)));
    }
    if (spare.owner == Input::number) fetch_following<Input>(mine, spare);
  }

  template <class Input>
  DEVSPAN_DETAIL_INLINE void fetch_following(const share& mine, overhang& spare) const noexcept {
    DEVSPAN_DETAIL_UNROLL
    for (u32 p = 0; p < packs; ++p) {
      if (!mine.has_pack(pack_number(mine, p))) continue;
      const auto next =
          pack_of<Input>::load_from(aligned_pack<Input>(mine, pack_number(mine, p) + 1));
      DEVSPAN_DETAIL_UNROLL
      for (int i = 0; i < next.word_count; ++i) spare.following.items[p].words[i] = next.words[i];
    }
  }

  /// Puts an input's elements in the leader's order. Those that had no wide loads are loaded only
  /// now, behind every one that did.
  template <class Input>
  DEVSPAN_DETAIL_INLINE void settle([[maybe_unused]] const share& mine,
                                    [[maybe_unused]] overhang& spare,
                                    [[maybe_unused]] request<Input>& input) const noexcept {
    if constexpr (!Input::is_index && !packs_evenly<Input>) {
      if (!input.is_wide) return gather(mine, input);
      const bool is_reversed = along_[Input::number].step < 0;
      if (is_reversed) {
        DEVSPAN_DETAIL_UNROLL
        for (pack_of<Input>& each : input.current.items) each = each.reversed();
      }
      if (input.shift == 0) return;
      if constexpr (movable_inputs > 1) {
        if (spare.owner != Input::number) fetch_following<Input>(mine, spare);
      }
      DEVSPAN_DETAIL_UNROLL
      for (u32 p = 0; p < packs; ++p) {
        auto next = recast<pack_of<Input>>(spare.following.items[p]);
        if (is_reversed) next = next.reversed();
        input.current.items[p] = input.current.items[p].shifted(next, input.shift);
      }
    }
  }

  template <class Input>
  DEVSPAN_DETAIL_INLINE void gather(const share& mine, request<Input>& input) const noexcept {
    using packed = pack_of<Input>;
    const index_t step = along_[Input::number].step;
    if (step == 0) {
      const packed repeated = packed::filled(recast<typename packed::element>(input.loose));
      DEVSPAN_DETAIL_UNROLL
      for (packed& each : input.current.items) each = repeated;
      return;
    }
    DEVSPAN_DETAIL_UNROLL
    for (u32 p = 0; p < packs; ++p) {
      const int pack = pack_number(mine, p);
      if (!mine.has_pack(pack)) continue;
      input.current.items[p] = packed::gather(place<Input>(mine, mine.pack_column(pack)), step);
    }
  }

  template <class Action>
  DEVSPAN_DETAIL_INLINE void finish(Action& action, const share& mine,
                                    const request<In>&... inputs) const {
    DEVSPAN_DETAIL_UNROLL
    for (u32 p = 0; p < packs; ++p) {
      if (!mine.has_pack(pack_number(mine, p))) continue;
      types::finish_pack(action, place_of(mine, mine.pack_column(pack_number(mine, p))),
                         inputs.current.items[p]...);
    }
    if constexpr (length > 1) finish_loose(action, mine, inputs.loose...);
  }

  template <class Action>
  DEVSPAN_DETAIL_INLINE void finish_loose(Action& action, const share& mine,
                                          typename In::bits... inputs) const {
    u32 n = mine.seat;
    if (mine.loose_column(n) >= row_.length) return;
    if constexpr (types::output_count == 0) action.end_stretch();  // they may lie before the packs
    DEVSPAN_DETAIL_ROLLED
    while (true) {
      types::finish(action, place_of(mine, mine.loose_column(n)), inputs...);
      n += row_.threads.divisor();
      if (mine.loose_column(n) >= row_.length) return;
      ((inputs = element<In>(mine, mine.loose_column(n))), ...);
    }
  }

  row_sharing row_;
  u32 shares_;
  row_motion along_[static_cast<std::size_t>(types::count)];
  index_map<types::count> rows_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
