// The leader has long dense rows, and the inputs run along them, forwards, backwards or not at all.
//
// Each row is cut into packs at the leader's own 16-byte boundaries, so stores are wide however the
// row is offset. An input's pack then straddles two aligned ones, which are loaded whole and
// shifted together in registers. The few elements before the first pack and after the last go one
// to a thread. A thread's packs are all in one row, so it finds the row and the shifts only once.
#pragma once

#include "devspan/engine/tuning.hpp"
#include "devspan/engine/walkers/walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Indices, class Out, class... In>
class row_walker;

template <std::size_t... I, class Out, class... In>
class row_walker<std::index_sequence<I...>, Out, In...> {
  using types = signature<Out, In...>;
  using leader = typename types::leader;
  static constexpr int operand_count = types::operand_count;
  static constexpr auto length = static_cast<u32>(types::pack_length);
  static constexpr auto packs = static_cast<u32>(types::packs_for(tuning::row_thread_bytes));

 public:
  static constexpr int threads = types::writes ? tuning::row_threads : tuning::reduce_threads;

  DEVSPAN_DETAIL_COLD explicit row_walker(const plan& layout) noexcept
      : row_length_(static_cast<u32>(layout.extents[0])), rows_(layout) {
    uintptr offsets = layout.operands[0].address;
    for (int axis = 1; axis < layout.rank; ++axis) {
      rows_.add_axis(layout, axis, layout.extents[axis]);
      offsets |= magnitude(layout.operands[0].strides[axis]);
    }
    // In a long row, a few idle threads at the start put every warp on whole 128-byte lines.
    const u32 row_packs = row_length_ / length;
    line_mask_ = row_packs >= 1024 && offsets % 128 != 0 ? 7 : 0;
    const u32 needed = larger<u32>(ceil_div(row_packs + line_mask_, packs), 1);
    const u32 segments = ceil_div<u32>(needed, threads);
    const u32 lanes = ceil_div(needed, segments);
    lanes_ = divider(segments > 1 ? round_up<u32>(lanes, 8) : lanes);
    row_threads_ = divider(index_t{segments} * lanes_.divisor());
    thread_count_ = row_threads_.divisor() * static_cast<u32>(layout.size() / row_length_);
    for (int k = 0; k < operand_count; ++k) {
      const auto [low, high] = layout.bounds(k);
      along_[k] = {layout.operands[k].strides[0], low, high};
    }
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 blocks() const noexcept {
    return (thread_count_ + threads - 1) / threads;
  }
  [[nodiscard]] static constexpr int shared_bytes() noexcept { return 0; }

  template <class Team, class Function>
  DEVSPAN_DETAIL_INLINE void run(u32 block, const Team& team, Function& function) const {
    team.each([&](u32 thread) {
      const u32 item = block * threads + thread;
      if (item >= thread_count_) return;
      const share mine = find_share(item);
      settle_all(function, mine, types::reads ? fetch_leader(mine) : request<leader>{},
                 fetch<In>(mine, I + 1)...);
    });
  }

 private:
  template <class T>
  using pack_of = typename types::template pack_of<T>;
  template <class T>
  using packs_of = batch<pack_of<T>, packs>;

  /// How an operand moves along a row, and the range of its bytes.
  struct motion {
    index_t step;
    uintptr low;
    uintptr high;
  };

  /// A thread's part of a row.
  struct share {
    addresses<operand_count> row;
    u32 head;        ///< elements before the first pack
    u32 pack_count;  ///< in the row
    int first_pack;  ///< the thread's; it may not exist
    u32 rank;        ///< the thread's, among those of its row

    [[nodiscard]] DEVSPAN_DETAIL_INLINE bool has_pack(int pack) const noexcept {
      return static_cast<u32>(pack) < pack_count;
    }
  };

  /// What a thread has asked for, of one operand.
  template <class T>
  struct request {
    packs_of<T> current;    ///< the aligned packs that hold each pack's first element
    packs_of<T> following;  ///< the next ones along the row
    u32 shift = 0;          ///< bytes of `current` that come before that element
    bool is_wide = false;
    bits_of<T> loose{};  ///< the thread's first element outside the packs
  };

  [[nodiscard]] DEVSPAN_DETAIL_INLINE share find_share(u32 item) const noexcept {
    u32 row[] = {item};
    const u32 rank = row_threads_.take_digit(row[0]);
    u32 segment = rank;
    const u32 lane = lanes_.take_digit(segment);
    addresses<operand_count> start[1];
    rows_.locate(row, start);

    const auto position = static_cast<u32>(start[0].of[0] / sizeof(leader));
    const u32 head = smaller((0 - position) % length, row_length_);
    const u32 idle = (position + head) / length & line_mask_;
    return {start[0], head, (row_length_ - head) / length,
            static_cast<int>(segment * lanes_.divisor() * packs + lane - idle), rank};
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE int pack_number(const share& mine, u32 p) const noexcept {
    return mine.first_pack + static_cast<int>(p * lanes_.divisor());
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE uintptr element_at(const share& mine, std::size_t k,
                                                         u32 column) const noexcept {
    return mine.row.of[k] +
           column * (k == 0 ? sizeof(leader) : static_cast<uintptr>(along_[k].step));
  }

  /// The address `count` steps of `bytes` from `address`.
  DEVSPAN_DETAIL_INLINE static uintptr moved(uintptr address, int count, int bytes) noexcept {
    return address + static_cast<uintptr>(index_t{count} * bytes);
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE uintptr leader_pack(const share& mine, u32 p) const noexcept {
    return moved(element_at(mine, 0, mine.head), pack_number(mine, p), pack_of<leader>::bytes);
  }

  /// The column of the nth element that is in no pack, or one beyond the row.
  DEVSPAN_DETAIL_INLINE static u32 loose_column(const share& mine, u32 n) noexcept {
    return n < mine.head ? n : n + mine.pack_count * length;
  }

  /// An input that stands still along the row has one element, and every thread asks for it here.
  template <class T>
  DEVSPAN_DETAIL_INLINE void fetch_loose(const share& mine, std::size_t k,
                                         request<T>& result) const noexcept {
    const u32 column = loose_column(mine, mine.rank);
    if ((k > 0 && along_[k].step == 0) || (length > 1 && column < row_length_))
      result.loose = load<bits_of<T>>(element_at(mine, k, column));
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE request<leader> fetch_leader(
      const share& mine) const noexcept {
    request<leader> result;
    DEVSPAN_DETAIL_UNROLL
    for (u32 p = 0; p < packs; ++p) {
      if (!mine.has_pack(pack_number(mine, p))) continue;
      result.current.items[p] = pack_of<leader>::load_from(leader_pack(mine, p));
    }
    fetch_loose(mine, 0, result);
    return result;
  }

  /// Starts the wide loads, if the elements are adjacent and no load would pass an end of the view.
  template <class T>
  DEVSPAN_DETAIL_INLINE request<T> fetch(const share& mine, std::size_t k) const noexcept {
    constexpr int bytes = pack_of<T>::bytes;
    request<T> result;
    fetch_loose(mine, k, result);
    if (magnitude(along_[k].step) != sizeof(T)) return result;

    const int stride = static_cast<int>(along_[k].step) * int{length};
    const uintptr start = element_at(mine, k, mine.head);
    const u32 within = static_cast<u32>(start) % bytes;
    const uintptr aligned = start - within;
    result.shift = stride > 0 ? within : u32{bytes - size_of<T>} - within;
    if (result.shift != 0) {
      const uintptr a = moved(aligned, larger(mine.first_pack, 0), stride);
      const uintptr b = moved(
          aligned, smaller(pack_number(mine, packs - 1) + 1, static_cast<int>(mine.pack_count)),
          stride);
      if (smaller(a, b) < along_[k].low || larger(a, b) + bytes > along_[k].high) return result;
    }
    result.is_wide = true;
    DEVSPAN_DETAIL_UNROLL
    for (u32 p = 0; p < packs; ++p) {
      const int pack = pack_number(mine, p);
      if (!mine.has_pack(pack)) continue;
      result.current.items[p] = pack_of<T>::load_from(moved(aligned, pack, stride));
      if (result.shift != 0)
        result.following.items[p] = pack_of<T>::load_from(moved(aligned, pack + 1, stride));
    }
    return result;
  }

  /// Puts an input's elements in the leader's order. Those that had no wide loads are loaded only
  /// now, behind every one that did.
  template <class T>
  DEVSPAN_DETAIL_INLINE void settle(const share& mine, std::size_t k,
                                    request<T>& input) const noexcept {
    if (!input.is_wide) return gather(mine, k, input);
    if (along_[k].step < 0) {
      DEVSPAN_DETAIL_UNROLL
      for (u32 p = 0; p < packs; ++p) {
        input.current.items[p] = input.current.items[p].reversed();
        input.following.items[p] = input.following.items[p].reversed();
      }
    }
    if (input.shift == 0) return;
    DEVSPAN_DETAIL_UNROLL
    for (u32 p = 0; p < packs; ++p) {
      input.current.items[p] =
          input.current.items[p].shifted(input.following.items[p], input.shift);
    }
  }

  template <class T>
  DEVSPAN_DETAIL_INLINE void gather(const share& mine, std::size_t k,
                                    request<T>& input) const noexcept {
    using element = typename pack_of<T>::element;
    if (along_[k].step == 0) {
      const auto value = recast<element>(input.loose);
      pack_of<T> repeated;
      DEVSPAN_DETAIL_UNROLL
      for (int i = 0; i < int{length}; ++i) repeated.set(i, value);
      DEVSPAN_DETAIL_UNROLL
      for (pack_of<T>& each : input.current.items) each = repeated;
      return;
    }
    DEVSPAN_DETAIL_UNROLL
    for (u32 p = 0; p < packs; ++p) {
      const int pack = pack_number(mine, p);
      if (!mine.has_pack(pack)) continue;
      pack_of<T> gathered;
      uintptr at = element_at(mine, k, mine.head + static_cast<u32>(pack) * length);
      DEVSPAN_DETAIL_UNROLL
      for (int i = 0; i < int{length}; ++i, at += static_cast<uintptr>(along_[k].step)) {
        gathered.set(i, load<element>(at));
      }
      input.current.items[p] = gathered;
    }
  }

  template <class Function>
  DEVSPAN_DETAIL_INLINE void settle_all(Function& function, const share& mine,
                                        const request<leader>& old, request<In>... inputs) const {
    (settle(mine, I + 1, inputs), ...);
    DEVSPAN_DETAIL_UNROLL
    for (u32 p = 0; p < packs; ++p) {
      if (!mine.has_pack(pack_number(mine, p))) continue;
      types::finish_pack(function, leader_pack(mine, p), old.current.items[p],
                         inputs.current.items[p]...);
    }

    u32 n = mine.rank;
    if (length == 1 || loose_column(mine, n) >= row_length_) return;
    types::finish(function, element_at(mine, 0, loose_column(mine, n)), old.loose, inputs.loose...);
    DEVSPAN_DETAIL_ROLLED
    for (n += row_threads_.divisor(); loose_column(mine, n) < row_length_;
         n += row_threads_.divisor()) {
      const u32 column = loose_column(mine, n);
      types::run_at(function, element_at(mine, 0, column), element_at(mine, I + 1, column)...);
    }
  }

  u32 row_length_;
  u32 line_mask_;
  u32 thread_count_;
  divider row_threads_;
  divider
      lanes_;  ///< threads in a segment of a row, which is also the step between a thread's packs
  motion along_[static_cast<std::size_t>(operand_count)];
  index_map<operand_count> rows_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
