// Many results over a few elements each. A tile holds the reduced axes whole, so a thread finishes
// its results alone. It does four at a time, from a table of where their elements lie.
//
// Rows that are whole packs are read a pack at a time. They start in only eight of the 32 banks, so
// threads that read them by the element would wait for each other.
#pragma once

#include "devspan/engine/reduce/job.hpp"
#include "devspan/engine/walkers/row_sharing.hpp"
#include "devspan/engine/walkers/tile_grid.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Whether each result is one dense row of whole, aligned packs, in every input that has memory.
DEVSPAN_DETAIL_PLANNING inline bool are_rows_of_whole_packs(const reduction_job& job,
                                                            int pack_length) noexcept {
  const plan& layout = job.layout;
  for (int k = 0; k < layout.operand_count; ++k) {
    const plan::operand& input = layout.operands[k];
    if (!input.has_memory()) continue;
    const bool is_dense = input.strides[0] == input.element_size;
    if (!is_dense || !has_whole_packs(layout, k, pack_length)) return false;
  }
  return job.reduced_rank == 1;
}

/// How far each element of a result lies from the first, for one input: in bytes of shared memory,
/// or as an index.
struct short_table {
  int offsets[max_short_length] = {};

  /// The elements are listed in the order of the last operand's strides, so that `argmax`'s index
  /// grows.
  DEVSPAN_DETAIL_PLANNING short_table(const tile_plan& tile, int reduced_rank, int k) noexcept {
    const plan& layout = tile.layout();
    const plan::operand& last = layout.operands[layout.operand_count - 1];
    index_t listed = 1;
    for (unsigned done = 0; done + 1 < 1U << reduced_rank;) {
      int axis = -1;
      for (int other = 0; other < reduced_rank; ++other) {
        if ((done >> other & 1U) == 0 && (axis < 0 || last.step(other) < last.step(axis)))
          axis = other;
      }
      done |= 1U << axis;
      const int stride = tile.region_of(k).shared_strides[axis];
      for (index_t i = listed; i < listed * layout.extents[axis]; ++i)
        offsets[i] = offsets[i - listed] + stride;
      listed *= layout.extents[axis];
    }
  }
};

template <class Inputs>
class short_reduction;

template <class... In>
class short_reduction<type_list<In...>> {
  using types = operand_types<type_list<>, type_list<In...>>;
  using grid = tile_grid<0, In...>;
  using places = typename grid::places;
  using offsets = typename grid::offsets;

 public:
  static constexpr int threads = tuning::tile_threads;

  DEVSPAN_DETAIL_PLANNING short_reduction(const tile_plan& tile, const reduction_job& job) noexcept
      : short_reduction(tile, job, tile_order::along_runs(tile)) {}

  static bool reads_packs(const reduction_job& job) noexcept {
    return has_packs && are_rows_of_whole_packs(job, types::pack_length);
  }

  [[nodiscard]] u32 blocks() const noexcept { return grid_.tile_count(); }
  [[nodiscard]] int shared_bytes() const noexcept { return shared_bytes_; }

  template <class Result, class Team, class Reducer>
  DEVSPAN_DETAIL_INLINE void run(u32 block, const Team& team, const Reducer& how) const {
    const typename grid::staged_tile tile = grid_.find(block, team.shared());
    team.each([&](u32 thread) {
      grid_.start_loading(tile, thread);
      wait_for_chunks();
    });
    team.sync();
    team.each([&](u32 thread) {
      const uintptr corner = target_.address_of(tile.position);
      DEVSPAN_DETAIL_ROLLED
      for (u32 item = thread; item < items_; item += threads)
        run_item<Result>(how, tile, corner, item);
    });
  }

 private:
  static constexpr u32 together = 4;
  static constexpr bool has_packs = types::pack_length > 1;

  /// A kept axis. The longest has a quarter of its extent here, and a thread takes four steps on
  /// it.
  struct axis_entry {
    tile_axis axis;
    offsets strides;
    index_t result_stride;
  };

  DEVSPAN_DETAIL_PLANNING short_reduction(const tile_plan& tile, const reduction_job& job,
                                          const tile_order& order) noexcept
      : shared_bytes_(tile.shared_bytes()),
        length_(static_cast<u32>(tile.size() / tile.kept_size())),
        reads_packs_(reads_packs(job)),
        tables_{short_table(tile, job.reduced_rank, In::number)...},
        grid_(tile, order),
        target_(job.target) {
    const auto describe = [&](int axis, u32 steps) {
      const index_t result_stride =
          job.kept.operands[sizeof...(In)].strides[axis - job.reduced_rank];
      return axis_entry{
          {tile, order.bits, axis}, offsets::along(tile, axis, steps), result_stride * steps};
    };
    const int longest = tile.longest_axis(job.reduced_rank, tile.layout().rank);
    lanes_ = static_cast<u32>(ceil_div<index_t>(tile.extent(longest), together));
    step_ = describe(longest, lanes_);
    items_ = static_cast<u32>(tile.kept_size() / tile.extent(longest)) * lanes_;
    for (int axis = job.reduced_rank; axis < tile.layout().rank; ++axis) {
      if (axis != longest && tile.extent(axis) == 1) continue;
      axes_[axis_count_] = describe(axis, 1);
      if (axis == longest) {
        axes_[axis_count_].axis = tile_axis(lanes_);
        stepped_ = axis_count_;
      }
      ++axis_count_;
    }
  }

  template <class Result, class Reducer>
  DEVSPAN_DETAIL_INLINE void run_item(const Reducer& how, const typename grid::staged_tile& tile,
                                      uintptr result, u32 item) const {
    places first = tile.first;
    u32 position = 0;
    DEVSPAN_DETAIL_ROLLED
    for (int a = 0; a < axis_count_; ++a) {
      const u32 digit = axes_[a].axis.extent.take_digit(item);
      if (digit >= axes_[a].axis.limit(tile.ends)) return;
      if (a == stepped_) position = digit;
      first.advance(axes_[a].strides, digit);
      result = offset_by(result, digit * axes_[a].result_stride);
    }
    const u32 limit = step_.axis.limit(tile.ends);
    if (position >= limit) return;

    // A result beyond the tile's end repeats the first, and is not stored.
    places at[together] = {first, first, first, first};
    typename Reducer::part stretches[together] = {how.nothing, how.nothing, how.nothing,
                                                  how.nothing};
    DEVSPAN_DETAIL_UNROLL
    for (u32 i = 1; i < together; ++i)
      at[i].advance(step_.strides, position + i * lanes_ < limit ? i : 0);
    u32 n = 0;
    if constexpr (has_packs) {
      DEVSPAN_DETAIL_ROLLED
      for (; reads_packs_ && n < length_; n += types::pack_length) {
        DEVSPAN_DETAIL_UNROLL
        for (u32 i = 0; i < together; ++i)
          add_packs(how, stretches[i], pack_at<In>(tile, at[i](In{}), n)...);
      }
    }
    DEVSPAN_DETAIL_ROLLED
    for (; n < length_; ++n) {
      DEVSPAN_DETAIL_UNROLL
      for (u32 i = 0; i < together; ++i)
        how.add(stretches[i], element<In>(tile, at[i](In{}), n)...);
    }
    DEVSPAN_DETAIL_UNROLL
    for (u32 i = 0; i < together && position + i * lanes_ < limit; ++i) {
      how.template store_result<Result>(offset_by(result, i * step_.result_stride),
                                        how.settled(stretches[i]));
    }
  }

  /// An index may run backwards, so its positions count from well before its first value.
  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE auto element(
      [[maybe_unused]] const typename grid::staged_tile& tile, shared_address first,
      u32 n) const noexcept {
    const int offset = tables_[Input::number].offsets[n];
    if constexpr (Input::is_index) {
      const uintptr origin =
          offset_by(tile.corners.of[Input::number], static_cast<int>(first) - max_short_length);
      return lazy_index{origin, 1, static_cast<u32>(offset + max_short_length)};
    } else {
      return detail::recast<typename Input::value>(
          load<typename Input::bits>(offset_by(first, offset)));
    }
  }

  /// The pack that starts at element `n` of a row.
  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE auto pack_at(
      [[maybe_unused]] const typename grid::staged_tile& tile, shared_address first,
      u32 n) const noexcept {
    using packed = typename types::template pack_of<Input>;
    if constexpr (Input::is_index) {
      const uintptr origin = offset_by(tile.corners.of[Input::number], static_cast<int>(first));
      return packed{{origin, tables_[Input::number].offsets[1], n}};
    } else {
      return packed::of(load<typename packed::whole>(offset_by(first, n * Input::size)));
    }
  }

  template <class Reducer, class... Packs>
  DEVSPAN_DETAIL_INLINE static void add_packs(const Reducer& how, typename Reducer::part& stretch,
                                              const Packs&... inputs) {
    DEVSPAN_DETAIL_UNROLL
    for (int i = 0; i < types::pack_length; ++i)
      how.add(stretch, detail::recast<typename In::value>(inputs.get(i))...);
  }

  int shared_bytes_;
  u32 length_;
  bool reads_packs_;
  u32 lanes_;
  u32 items_;
  int axis_count_ = 0;
  int stepped_ = 0;  ///< which of `axes_` is the longest
  axis_entry step_;
  axis_entry axes_[max_tile_rank];
  short_table tables_[sizeof...(In)];
  grid grid_;
  destination target_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
