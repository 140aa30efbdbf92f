// A row, or one part of it, as a group of threads visits it.
//
// A write cuts its packs at the first output's 16-byte boundaries, as the row walker does, and a
// reduction at the first input's. An input is read through a generic address, which leads to its
// copy in shared memory if it has one. So one loop serves both.
//
// A `Group` is a `thread_group`, or what stands for one in the tests.
#pragma once

#include <tuple>

#include "devspan/engine/elements/chunks.hpp"
#include "devspan/engine/rows/column_sums.hpp"
#include "devspan/engine/rows/row.hpp"
#include "devspan/engine/walkers/index_map.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// What is the same for all the rows of a launch, for `K` operands.
template <int K>
struct row_format {
  struct operand {
    index_t step;
    byte_range bytes;
    int stage_offset;  ///< negative if it is not staged
    bool is_dense;
  };

  index_t length;
  u32 part_length;
  u32 lanes;
  bool has_packs;
  operand operands[static_cast<std::size_t>(K)];
};

/// Which of a part's elements travel in packs. The others are loose.
struct pack_cut {
  u32 head = 0;  ///< loose elements before the first pack
  u32 packs = 0;
  u32 awkward = 0;  ///< bit `k` is set if operand `k` is an input whose packs are not aligned
};

template <class... T>
using first_of = std::tuple_element_t<0, std::tuple<T...>>;

template <class Side, class Group, class Outputs, class Inputs>
class group_row;

template <class Side, class Group, class... Out, class... In>
class group_row<Side, Group, type_list<Out...>, type_list<In...>> {
  using types = operand_types<type_list<Out...>, type_list<In...>>;
  static constexpr auto pack_length = static_cast<u32>(types::pack_length);

 public:
  using side = Side;
  using outputs = type_list<Out...>;
  using format = row_format<types::count>;

  /// Loads the inputs that are staged. `starts` are the addresses of the row's first elements.
  DEVSPAN_DETAIL_INLINE group_row(const format& shape, Group& group, const uintptr* starts,
                                  index_t number, u32 part, [[maybe_unused]] shared_address stage)
      : shape_(shape), group_(group), number_(number) {
    const index_t first = index_t{part} * shape.part_length;
    columns_ = static_cast<u32>(smaller<index_t>(shape.length - first, shape.part_length));
    DEVSPAN_DETAIL_UNROLL
    for (int k = 0; k < types::count; ++k)
      at_.of[k] = offset_by(starts[k], first * shape.operands[k].step);
    if constexpr (types::is_packable) {
      if (shape.has_packs) cut_ = cut_at<first_of<Out...>>();
    }
    (start_staging<In>(stage), ...);
    read_cut_ = cut_for_reading();
    wait_for_chunks();
    group.sync();
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t size() const noexcept { return shape_.length; }
  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t index() const noexcept { return number_; }

  template <class Reducer>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE typename Reducer::state fold(const Reducer& how) const {
    cascade<Reducer> sums(how);
    for_each_pack(read_cut_, [&](u32 /*column*/, const auto&... packs) {
      sums.add(how, fold_packs<types::pack_length>(type_list<In...>{}, how, packs...));
    });
    for_each_loose(read_cut_, [&]([[maybe_unused]] u32 column) {
      sums.add(how, how.map(element<In>(column)...));
    });
    return group_.all_reduce(how, sums.total(how));
  }

  template <class Action>
  DEVSPAN_DETAIL_INLINE void write(const Action& action) const {
    // The loose elements go first, which frees their registers for the packs' loads.
    for_each_loose(cut_, [&](u32 column) {
      const results<Out...> made = action(element<In>(column)...);
      finish_loads();
      (deposit<Out>(place<Out>(column), entry<Out>(made)), ...);
    });
    for_each_pack(cut_, [&](u32 column, const auto&... packs) {
      const auto made = types::compute_packs(action, packs...);
      finish_loads();
      (store_pack<Out>(column, entry<Out>(made)), ...);
    });
  }

 private:
  template <class Operand>
  using pack_of = typename types::template pack_of<Operand>;

  template <class Operand>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t step() const noexcept {
    return shape_.operands[Operand::number].step;
  }
  template <class Operand>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE bool is_dense() const noexcept {
    return shape_.operands[Operand::number].is_dense;
  }
  template <class Operand>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE uintptr place(u32 column) const noexcept {
    return at_.of[Operand::number] + column * static_cast<uintptr>(step<Operand>());
  }
  template <class Operand>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE uintptr dense_place(u32 column) const noexcept {
    return at_.of[Operand::number] + uintptr{column} * Operand::size;
  }
  /// How far an operand's packs are from being aligned, in bytes.
  template <class Operand>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 shift(const pack_cut& cut) const noexcept {
    return static_cast<u32>(dense_place<Operand>(cut.head)) % (Operand::size * pack_length);
  }

  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE bool is_aligned(const pack_cut& cut) const noexcept {
    return Input::is_index || (is_dense<Input>() && shift<Input>(cut) == 0);
  }

  template <class Leader>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE pack_cut cut_at() const noexcept {
    const auto position = static_cast<u32>(at_.of[Leader::number] / Leader::size);
    pack_cut cut;
    cut.head = smaller((0 - position) % pack_length, columns_);
    cut.packs = (columns_ - cut.head) / pack_length;
    cut.awkward = ((is_aligned<In>(cut) ? 0 : 1U << In::number) | ... | 0);
    if (cut.awkward != 0) (keep_within_view<In>(cut), ...);
    return cut;
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE pack_cut cut_for_reading() const noexcept {
    using leader = first_of<In..., Out...>;
    if constexpr (types::is_packable && !leader::is_index) {
      if (cut_.packs > 0 && is_dense<leader>() && shift<leader>(cut_) != 0) return cut_at<leader>();
    }
    return cut_;
  }

  /// Leaves a pack at either end loose if the aligned loads around it would pass an end of the
  /// view.
  template <class Input>
  DEVSPAN_DETAIL_INLINE void keep_within_view(pack_cut& cut) const noexcept {
    const auto& input = shape_.operands[Input::number];
    const u32 skew = shift<Input>(cut);
    if (Input::is_index || input.stage_offset >= 0 || !is_dense<Input>() || skew == 0) return;
    if (cut.packs > 0 && dense_place<Input>(cut.head) - skew < input.bytes.low) {
      cut.head += pack_length;
      --cut.packs;
    }
    const uintptr end = dense_place<Input>(cut.head + (cut.packs + 1) * pack_length) - skew;
    if (cut.packs > 0 && end > input.bytes.high) --cut.packs;
  }

  /// Starts the copy of an input's chunks, and makes its address that of the copy.
  template <class Input>
  DEVSPAN_DETAIL_INLINE void start_staging(shared_address stage) noexcept {
    const auto& input = shape_.operands[Input::number];
    if (input.stage_offset < 0 || columns_ == 0) return;
    const auto skew = static_cast<u32>(at_.of[Input::number] % chunk_bytes);
    const uintptr from = at_.of[Input::number] - skew;
    const shared_address to = offset_by(stage, input.stage_offset);
    const u32 bytes = round_up<u32>(skew + columns_ * Input::size, chunk_bytes);
    const u32 stride = shape_.lanes * chunk_bytes;
    u32 at = group_.lane() * chunk_bytes;
    if (input.bytes.holds(from, from + bytes)) {
      DEVSPAN_DETAIL_ROLLED
      for (; at < bytes; at += stride) fetch_chunk<fill_size::usual>(to + at, from + at);
    }
    DEVSPAN_DETAIL_ROLLED
    for (; at < bytes; at += stride) input.bytes.fetch_clipped(to + at, from + at);
    at_.of[Input::number] = group_.generic(to + skew);
  }

  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE auto element(u32 column) const noexcept {
    if constexpr (Input::is_index) {
      return lazy_index{at_.of[Input::number], step<Input>(), column};
    } else {
      return detail::recast<typename Input::value>(
          load_if_used<typename Input::bits>(place<Input>(column)));
    }
  }

  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE static pack_of<Input> pack_at(uintptr address) noexcept {
    return pack_of<Input>::of(load_if_used<typename pack_of<Input>::whole>(address));
  }

  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE pack_of<Input> fetch_aligned(u32 column) const noexcept {
    if constexpr (Input::is_index) {
      return {element<Input>(column)};
    } else {
      return pack_at<Input>(dense_place<Input>(column));
    }
  }

  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE pack_of<Input> fetch([[maybe_unused]] const pack_cut& cut,
                                                           u32 column) const noexcept {
    if constexpr (!Input::is_index) {
      if ((cut.awkward >> Input::number & 1) != 0) {
        return is_dense<Input>() ? fetch_shifted<Input>(column) : gather<Input>(column);
      }
    }
    return fetch_aligned<Input>(column);
  }

  /// Takes a pack out of the two aligned ones that it straddles.
  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE pack_of<Input> fetch_shifted(u32 column) const noexcept {
    constexpr uintptr bytes = pack_of<Input>::bytes;
    const uintptr start = dense_place<Input>(column);
    const uintptr first = start / bytes * bytes;
    return pack_at<Input>(first).shifted(pack_at<Input>(first + bytes),
                                         static_cast<u32>(start % bytes));
  }

  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE pack_of<Input> gather(u32 column) const noexcept {
    pack_of<Input> result;
    DEVSPAN_DETAIL_UNROLL
    for (u32 i = 0; i < pack_length; ++i) {
      result.set(static_cast<int>(i),
                 load_if_used<typename pack_of<Input>::element>(place<Input>(column + i)));
    }
    return result;
  }

  template <class Output>
  DEVSPAN_DETAIL_INLINE void store_pack(u32 column, const pack_of<Output>& made) const noexcept {
    if constexpr (Output::number != 0) {
      if (!is_dense<Output>() || shift<Output>(cut_) != 0) return scatter<Output>(column, made);
    }
    deposit<Output>(dense_place<Output>(column), recast<typename pack_of<Output>::whole>(made));
  }

  template <class Output>
  DEVSPAN_DETAIL_INLINE void scatter(u32 column, const pack_of<Output>& made) const noexcept {
    DEVSPAN_DETAIL_UNROLL
    for (u32 i = 0; i < pack_length; ++i)
      deposit<Output>(place<Output>(column + i), made.get(static_cast<int>(i)));
  }

  /// Calls `visit(column, packs...)`. Aligned packs are loaded two at a time.
  template <class Visit>
  DEVSPAN_DETAIL_INLINE void for_each_pack([[maybe_unused]] const pack_cut& cut,
                                           [[maybe_unused]] const Visit& visit) const {
    if constexpr (types::is_packable) {
      const u32 stride = shape_.lanes * pack_length;
      const u32 end = cut.head + cut.packs * pack_length;
      u32 column = cut.head + group_.lane() * pack_length;
      DEVSPAN_DETAIL_ROLLED
      for (; cut.awkward == 0 && column + stride < end; column += 2 * stride) {
        const bundle<tagged<In, pack_of<In>>...> next{{fetch_aligned<In>(column + stride)}...};
        visit(column, fetch_aligned<In>(column)...);
        visit(column + stride, entry<In>(next)...);
      }
      DEVSPAN_DETAIL_ROLLED
      for (; column < end; column += stride) visit(column, fetch<In>(cut, column)...);
    }
  }

  template <class Visit>
  DEVSPAN_DETAIL_INLINE void for_each_loose(const pack_cut& cut, const Visit& visit) const {
    const u32 packed = cut.packs * pack_length;
    DEVSPAN_DETAIL_ROLLED
    for (u32 n = group_.lane(); n < columns_ - packed; n += shape_.lanes) {
      visit(n < cut.head ? n : n + packed);
    }
  }

  const format& shape_;
  Group& group_;
  index_t number_;
  addresses<types::count> at_;  ///< of the part's first elements
  u32 columns_;                 ///< in the part
  pack_cut cut_;                ///< for writing
  pack_cut read_cut_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
