// The output has long dense rows, and the inputs run along them, forwards, backwards or not at all.
//
// Each row is cut into packs at the output's own 16-byte boundaries, so stores are wide however the
// row is offset. An input's pack then straddles two aligned ones, which are loaded whole and
// shifted together in registers.
#pragma once

#include "devspan/algorithms/tuning.hpp"
#include "devspan/algorithms/walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Indices, class Out, class... In>
class row_walker;

template <std::size_t... I, class Out, class... In>
class row_walker<std::index_sequence<I...>, Out, In...> {
  using types = signature<Out, In...>;
  static constexpr int operand_count = types::operand_count;
  static constexpr int length = types::pack_length;
  static constexpr std::size_t packs = types::packs_for(tuning::row_thread_bytes);

 public:
  static constexpr int threads = types::stores ? tuning::row_threads : tuning::reduce_threads;

  explicit row_walker(const plan& layout) noexcept
      : row_length_(static_cast<int>(layout.extents[0])), rows_(layout) {
    uintptr misalignment = layout.operands[0].address;
    for (int axis = 1; axis < layout.rank; ++axis) {
      rows_.add_axis(layout, axis, layout.extents[axis]);
      misalignment |= magnitude(layout.operands[0].strides[axis]);
    }
    const int slack = misalignment % (length * sizeof(Out)) == 0 ? 0 : length - 1;
    packs_per_row_ = divider(ceil_div(row_length_ + slack, length));
    pack_count_ = packs_per_row_.divisor() * static_cast<u32>(layout.size() / row_length_);
    for (int k = 0; k < operand_count; ++k) {
      const uintptr bytes = length * magnitude(layout.operands[k].element_size);
      const auto [low, high] = layout.bounds(k);
      along_[k] = {layout.operands[k].strides[0], round_up(low, bytes), high - high % bytes};
    }
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 blocks() const noexcept {
    return ceil_div<u32>(pack_count_, threads * packs);
  }
  [[nodiscard]] static constexpr int shared_bytes() noexcept { return 0; }

  template <class Team, class Function>
  DEVSPAN_DETAIL_INLINE void run(u32 block, const Team& team, Function& function) const {
    team.each([&](u32 thread) {
      const share mine = find_share(block * u32{threads * packs} + thread);
      if ((true && ... && is_inside<In>(mine, I + 1))) {
        settle_all(function, mine, fetch<In>(mine, I + 1)...);
      } else {
        one_by_one(function, mine);
      }
    });
  }

 private:
  template <class T>
  using pack_of = typename types::template pack_of<T>;

  /// How an operand moves along a row, and the part of its bytes that whole packs cover.
  struct motion {
    index_t step;
    uintptr low;
    uintptr high;
  };

  /// A thread's packs: where each one's first element would be, and which elements are in the row.
  struct share {
    addresses<operand_count> at[packs];
    int begin[packs];
    int end[packs];
  };

  /// The two aligned packs that an input's pack straddles.
  template <class T>
  struct straddle {
    pack_of<T> first;
    pack_of<T> second;
  };

  [[nodiscard]] DEVSPAN_DETAIL_INLINE share find_share(u32 first_pack) const noexcept {
    u32 rows[packs];
    u32 columns[packs];
    DEVSPAN_DETAIL_UNROLL
    for (u32 p = 0; p < packs; ++p) {
      rows[p] = first_pack + p * threads;
      columns[p] = packs_per_row_.take_digit(rows[p]) * length;
    }
    share mine;
    rows_.locate(rows, mine.at);
    DEVSPAN_DETAIL_UNROLL
    for (u32 p = 0; p < packs; ++p) {
      const int column =
          static_cast<int>(columns[p]) - static_cast<int>(mine.at[p].of[0] / sizeof(Out) % length);
      mine.begin[p] = larger(-column, 0);
      mine.end[p] = first_pack + p * threads < pack_count_
                        ? larger(smaller(row_length_ - column, int{length}), 0)
                        : 0;
      DEVSPAN_DETAIL_UNROLL
      for (int k = 0; k < operand_count; ++k) {
        mine.at[p].of[k] += static_cast<uintptr>(column * (k == 0 ? size_of<Out> : along_[k].step));
      }
    }
    return mine;
  }

  template <class T>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE bool is_adjacent(std::size_t k) const noexcept {
    return magnitude(along_[k].step) == sizeof(T);
  }

  /// The lowest address of a pack of adjacent elements.
  template <class T>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE uintptr lowest(const share& mine, std::size_t p,
                                                     std::size_t k) const noexcept {
    return mine.at[p].of[k] - (along_[k].step < 0 ? (length - 1) * sizeof(T) : 0);
  }

  /// Whether whole packs can be loaded without passing either end of the view.
  template <class T>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE bool is_inside(const share& mine,
                                                     std::size_t k) const noexcept {
    bool inside = true;
    DEVSPAN_DETAIL_UNROLL
    for (std::size_t p = 0; p < packs; ++p) {
      const uintptr start = lowest<T>(mine, p, k);
      inside = inside && start >= along_[k].low && start + length * sizeof(T) <= along_[k].high;
    }
    return inside || !is_adjacent<T>(k);
  }

  /// Starts the wide loads, of only those aligned packs that hold an element of the row.
  template <class T>
  DEVSPAN_DETAIL_INLINE auto fetch(const share& mine, std::size_t k) const noexcept {
    constexpr uintptr bytes = length * sizeof(T);
    batch<straddle<T>, packs> result;
    if (!is_adjacent<T>(k)) return result;
    const bool backwards = along_[k].step < 0;
    DEVSPAN_DETAIL_UNROLL
    for (std::size_t p = 0; p < packs; ++p) {
      const uintptr start = lowest<T>(mine, p, k);
      const uintptr aligned = start - start % bytes;
      const int in_first = length - static_cast<int>(start % bytes / sizeof(T));
      const int begin = backwards ? length - mine.end[p] : mine.begin[p];
      const int end = backwards ? length - mine.begin[p] : mine.end[p];
      if (begin < smaller(in_first, end)) result.items[p].first = pack_of<T>::load_from(aligned);
      if (larger(in_first, begin) < end) {
        result.items[p].second = pack_of<T>::load_from(aligned + bytes);
      }
    }
    return result;
  }

  /// Puts an input's elements in the output's order. Those that are not adjacent are loaded only
  /// now, behind every wide load.
  template <class T>
  DEVSPAN_DETAIL_INLINE auto settle(const share& mine, std::size_t k,
                                    const batch<straddle<T>, packs>& fetched) const noexcept {
    if (!is_adjacent<T>(k)) return gather<T>(mine, k);
    batch<pack_of<T>, packs> result;
    DEVSPAN_DETAIL_UNROLL
    for (std::size_t p = 0; p < packs; ++p) {
      const auto shift = static_cast<u32>(lowest<T>(mine, p, k) % (length * sizeof(T)));
      result.items[p] = fetched.items[p].first.shifted(fetched.items[p].second, shift);
    }
    if (along_[k].step > 0) return result;
    batch<pack_of<T>, packs> reversed;
    DEVSPAN_DETAIL_UNROLL
    for (std::size_t p = 0; p < packs; ++p) {
      DEVSPAN_DETAIL_UNROLL
      for (int i = 0; i < length; ++i)
        reversed.items[p].set(i, result.items[p].get(length - 1 - i));
    }
    return reversed;
  }

  template <class T>
  DEVSPAN_DETAIL_INLINE batch<pack_of<T>, packs> gather(const share& mine,
                                                        std::size_t k) const noexcept {
    using element = typename pack_of<T>::element;
    batch<pack_of<T>, packs> result;
    if (along_[k].step == 0) {
      DEVSPAN_DETAIL_UNROLL
      for (std::size_t p = 0; p < packs; ++p) {
        const element value = mine.end[p] > 0 ? load<element>(mine.at[p].of[k]) : element{};
        DEVSPAN_DETAIL_UNROLL
        for (int i = 0; i < length; ++i) result.items[p].set(i, value);
      }
      return result;
    }
    DEVSPAN_DETAIL_UNROLL
    for (std::size_t p = 0; p < packs; ++p) {
      const u32 mask = mask_of(mine, p);
      DEVSPAN_DETAIL_UNROLL
      for (int i = 0; i < length; ++i) {
        const bool wanted = (mask >> i & 1U) != 0;
        result.items[p].set(i, wanted ? load<element>(element_at(mine.at[p], k, i)) : element{});
      }
    }
    return result;
  }

  template <class Function>
  DEVSPAN_DETAIL_INLINE void settle_all(Function& function, const share& mine,
                                        const batch<straddle<In>, packs>&... fetched) const {
    finish(function, mine, settle<In>(mine, I + 1, fetched)...);
  }

  template <class Function>
  DEVSPAN_DETAIL_INLINE void finish(Function& function, const share& mine,
                                    const batch<pack_of<In>, packs>&... inputs) const {
    DEVSPAN_DETAIL_UNROLL
    for (std::size_t p = 0; p < packs; ++p) {
      const u32 mask = mask_of(mine, p);
      const auto result = types::call_each(function, mask, inputs.items[p]...);
      if (!types::stores) continue;
      if (mask == (1U << length) - 1) {
        result.store_to(mine.at[p].of[0]);
        continue;
      }
      DEVSPAN_DETAIL_UNROLL
      for (int i = 0; i < length; ++i) {
        const uintptr target = mine.at[p].of[0] + static_cast<uintptr>(i) * sizeof(Out);
        if ((mask >> i & 1U) != 0) store(target, result.get(i));
      }
    }
  }

  /// For the few threads at the very ends of an input.
  template <class Function>
  DEVSPAN_DETAIL_INLINE void one_by_one(Function& function, const share& mine) const {
    DEVSPAN_DETAIL_UNROLL
    for (std::size_t p = 0; p < packs; ++p) {
      DEVSPAN_DETAIL_ROLLED
      for (int i = mine.begin[p]; i < mine.end[p]; ++i) {
        types::call_at(function, element_at(mine.at[p], 0, i), element_at(mine.at[p], I + 1, i)...);
      }
    }
  }

  DEVSPAN_DETAIL_INLINE static u32 mask_of(const share& mine, std::size_t p) noexcept {
    return ((1U << mine.end[p]) - 1) >> mine.begin[p] << mine.begin[p];
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE uintptr element_at(const addresses<operand_count>& at,
                                                         std::size_t k, int index) const noexcept {
    return at.of[k] + static_cast<uintptr>(index * along_[k].step);
  }

  int row_length_;
  u32 pack_count_;
  divider packs_per_row_;
  motion along_[static_cast<std::size_t>(operand_count)];
  index_map<operand_count> rows_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
