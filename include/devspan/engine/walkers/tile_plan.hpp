// The shape of a tile, and where each operand's part of it lies in shared memory.
//
// A tile is a box over any of the plan's axes, chosen so that every operand sees long runs of
// neighbouring bytes in it. For y = transposed x, with a tile of 3 x 4 elements:
//
//       x in memory             shared memory             y in memory
//   . . a e i . . .         a e i _      a b c d _      . a b c d . . .
//   . . b f j . . .   ->    b f j _  ->  e f g h _  ->  . e f g h . . .
//   . . c g k . . .         c g k _      i j k l _      . i j k l . . .
//   . . d h l . . .         d h l _
//        4 runs            x's region   y's region           3 runs
//
// In its region a run keeps its layout. The stride from run to run shrinks, but keeps its value
// modulo the grain, which is 16 or 32 bytes. So a byte's two addresses agree modulo 16, aligned
// 16-byte chunks can be copied in and out whatever the alignment of the elements, and an element's
// place is still a sum of strides.
//
// Say that x is float32, with runs of 64 elements and 4100 bytes between them. A run needs 256
// bytes, and 15 more so that no chunk serves two runs: 271. The next number that is 4100 modulo 32
// is 292, and that is the stride in shared memory.
#pragma once

#include "devspan/engine/tuning.hpp"
#include "devspan/engine/walkers/shared_sources.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

inline constexpr int max_tile_rank = 6;
inline constexpr index_t max_tile_size = 65535;

/// In a reduction, the first `rank` axes. Unless a tile holds them whole, it has at most one result
/// for each thread.
struct reduced_axes {
  int rank;
  bool are_whole;
  bool are_read_in_packs = false;
};

class tile_plan {
 public:
  /// An operand's part of the tile.
  struct region {
    int axes[max_rank];  ///< those along which it moves through memory, fastest first
    int axis_count;
    int shared_strides[max_rank];  ///< by the plan's axes
    int origin;                    ///< of element (0, 0, ...), before adding its corner modulo 32
  };

  /// Grows the tile while it fits `budget` bytes of shared memory.
  DEVSPAN_DETAIL_PLANNING tile_plan(const shared_sources& sources, index_t budget,
                                    reduced_axes reduced = {max_rank, false}) noexcept
      : layout_(sources.layout()),
        sources_(sources),
        first_kept_(smaller(reduced.rank, layout_.rank)),
        most_kept_(reduced.are_whole ? max_tile_size : tuning::tile_threads),
        clashing_bytes_(reduced.are_read_in_packs ? 64 : 32) {
    for (int axis = 0; axis < layout_.rank; ++axis) {
      extents_[axis] = reduced.are_whole && axis < first_kept_ ? layout_.extents[axis] : 1;
    }
    for (int k = 0; k < layout_.operand_count; ++k) sort_axes(k);
    grow(budget);
    for (int axis = 0; axis < first_kept_ && reduced.rank < max_rank; ++axis) {
      const index_t half_as_long_again = smaller(extents_[axis] * 3 / 2, layout_.extents[axis]);
      try_extent(axis, half_as_long_again, budget);
    }
    const index_t grown_bytes = lay_out();
    for (int axis = 0; axis < layout_.rank; ++axis) try_extent(axis, balanced(axis), grown_bytes);
    shared_bytes_ = static_cast<int>(lay_out());
  }

  [[nodiscard]] const plan& layout() const noexcept { return layout_; }
  [[nodiscard]] const shared_sources& sources() const noexcept { return sources_; }
  [[nodiscard]] const region& region_of(int k) const noexcept { return regions_[k]; }
  [[nodiscard]] int shared_bytes() const noexcept { return shared_bytes_; }
  [[nodiscard]] index_t extent(int axis) const noexcept { return extents_[axis]; }
  [[nodiscard]] index_t size() const noexcept { return element_count({extents_, layout_.rank}); }
  /// The first of the tile's longest axes, among those from `first` up to `end`.
  [[nodiscard]] int longest_axis(int first, int end) const noexcept {
    int longest = first;
    for (int axis = first; axis < end; ++axis) {
      if (extents_[axis] > extents_[longest]) longest = axis;
    }
    return longest;
  }
  [[nodiscard]] bool is_cut(int axis) const noexcept {
    return extents_[axis] < layout_.extents[axis];
  }
  [[nodiscard]] index_t tile_count(int axis) const noexcept {
    return ceil_div(layout_.extents[axis], extents_[axis]);
  }
  [[nodiscard]] index_t last_extent(int axis) const noexcept {
    return layout_.extents[axis] - (tile_count(axis) - 1) * extents_[axis];
  }

  /// The results that a tile has elements of.
  [[nodiscard]] index_t kept_size() const noexcept {
    return element_count({extents_ + first_kept_, layout_.rank - first_kept_});
  }
  /// What a step along `axis` adds to the number of a result.
  [[nodiscard]] index_t result_weight(int axis) const noexcept {
    return axis < first_kept_ ? 0
                              : element_count({layout_.extents + first_kept_, axis - first_kept_});
  }

  /// Where operand `k`'s own element (0, 0, ...) lies, in a region that it may share.
  [[nodiscard]] DEVSPAN_DETAIL_PLANNING int first_place(int k) const noexcept {
    index_t place = regions_[k].origin + sources_.byte_shift(k);
    for (int axis = 0; axis < layout_.rank; ++axis) {
      place += sources_.shift(k, axis) * regions_[k].shared_strides[axis];
    }
    return static_cast<int>(place);
  }

  /// How many of operand `k`'s fastest axes make up a run with gaps of at most `gap` bytes.
  [[nodiscard]] DEVSPAN_DETAIL_PLANNING int run_rank(int k, index_t gap) const noexcept {
    index_t span = sources_.width(k);
    for (int at = 0; at < regions_[k].axis_count; ++at) {
      const int axis = regions_[k].axes[at];
      const bool shares_banks =
          has_thread_rows(k) && axis >= first_kept_ && step(k, axis) % clashing_bytes_ == 0;
      if (step(k, axis) - span > gap || shares_banks) return at;
      if (is_cut(axis)) return at + 1;
      span += (extents_[axis] + sources_.halo(k, axis) - 1) * step(k, axis);
    }
    return regions_[k].axis_count;
  }

  /// The axis along which the next tile continues operand `k`'s runs, or -1.
  [[nodiscard]] DEVSPAN_DETAIL_PLANNING int first_cut(int k) const noexcept {
    for (int at = 0; at < regions_[k].axis_count; ++at) {
      if (is_cut(regions_[k].axes[at])) return regions_[k].axes[at];
    }
    return -1;
  }

  /// Whether operand `k` uses most of each cache line that it touches, in this tile or another.
  [[nodiscard]] DEVSPAN_DETAIL_PLANNING bool uses_whole_lines(int k) const noexcept {
    index_t span = sources_.width(k);
    for (int at = 0; at < regions_[k].axis_count && span < tuning::line_fill_min_bytes; ++at) {
      const int axis = regions_[k].axes[at];
      if (step(k, axis) - span >= line_bytes / 2) return false;
      span += (layout_.extents[axis] - 1) * step(k, axis);
    }
    return true;
  }

 private:
  [[nodiscard]] index_t step(int k, int axis) const noexcept {
    return layout_.operands[k].step(axis);
  }

  /// Whether each thread of a reduction reads along a row of its own. Those rows must start in
  /// different banks, so they are padded even where they are adjacent, and with the finer grain.
  [[nodiscard]] bool has_thread_rows(int k) const noexcept {
    return first_kept_ < layout_.rank && regions_[k].axis_count > 0 &&
           regions_[k].axes[0] < first_kept_;
  }

  /// Always lengthens the shortest run. An axis that could not grow is not tried again.
  DEVSPAN_DETAIL_PLANNING void grow(index_t budget) noexcept {
    unsigned stuck = 0;
    for (int axis = neediest_axis(stuck); axis >= 0; axis = neediest_axis(stuck)) {
      const index_t before = extents_[axis];
      const index_t whole = layout_.extents[axis];
      const bool grew = (whole <= 3 * before && try_extent(axis, whole, budget)) ||
                        (whole > 2 * before && try_extent(axis, 2 * before, budget));
      if (!grew) stuck |= 1U << axis;
    }
  }

  void sort_axes(int k) noexcept {
    region& part = regions_[k];
    part.axis_count = part.origin = 0;
    for (int axis = 0; axis < layout_.rank; ++axis) {
      // An index has no region, and counts within a tile just as it does in the plan.
      part.shared_strides[axis] = static_cast<int>(layout_.operands[k].strides[axis]);
      if (step(k, axis) == 0 || !layout_.operands[k].has_memory()) continue;
      int at = part.axis_count++;
      for (; at > 0 && step(k, part.axes[at - 1]) > step(k, axis); --at) {
        part.axes[at] = part.axes[at - 1];
      }
      part.axes[at] = axis;
    }
  }

  /// The axis that lengthens the shortest run, or that has the most halo for its length; failing
  /// that, any that can still grow; or -1.
  [[nodiscard]] DEVSPAN_DETAIL_PLANNING int neediest_axis(unsigned stuck) const noexcept {
    const auto can_grow = [&](int axis) { return is_cut(axis) && (stuck >> axis & 1U) == 0; };
    int neediest = -1;
    index_t shortest = index_max;
    const auto consider = [&](int axis, index_t bytes) {
      if (!can_grow(axis) || bytes >= shortest) return;
      neediest = axis;
      shortest = bytes;
    };
    for (int k = 0; k < layout_.operand_count; ++k) {
      const int cut = first_cut(k);
      if (cut < 0) continue;
      index_t bytes = layout_.operands[k].element_size * extents_[cut];
      for (const int* axis = regions_[k].axes; *axis != cut; ++axis) bytes *= extents_[*axis];
      consider(cut, bytes);
    }
    for (int axis = 0; axis < layout_.rank; ++axis) {
      const index_t halo = sources_.widest_halo(axis);
      if (halo > 0) consider(axis, tuning::halo_run_bytes * extents_[axis] / halo);
    }
    for (int axis = 0; neediest < 0 && axis < layout_.rank; ++axis) {
      if (can_grow(axis)) neediest = axis;
    }
    return neediest;
  }

  DEVSPAN_DETAIL_PLANNING bool try_extent(int axis, index_t extent, index_t budget) noexcept {
    if (extent == extents_[axis]) return true;
    const index_t before = std::exchange(extents_[axis], extent);
    int rank = 0;
    for (int other = 0; other < layout_.rank; ++other) {
      if (extents_[other] + sources_.widest_halo(other) > 1) ++rank;
    }
    const bool is_in_bounds =
        rank <= max_tile_rank && size() <= max_tile_size && kept_size() <= most_kept_;
    if (is_in_bounds && lay_out() <= budget) return true;
    extents_[axis] = before;
    return false;
  }

  /// The least extent that needs no more tiles, kept to whole sectors where it was.
  [[nodiscard]] DEVSPAN_DETAIL_PLANNING index_t balanced(int axis) const noexcept {
    // A long reduction shares its kept axes out among blocks, where evenness matters more.
    const bool is_shared_out = axis >= first_kept_ && most_kept_ < max_tile_size;
    index_t unit = 1;
    for (int k = 0; k < layout_.operand_count; ++k) {
      if (first_cut(k) != axis || is_shared_out) continue;
      const uintptr steps_to_a_sector = sector_bytes / gcd(sector_bytes, magnitude(step(k, axis)));
      unit = larger(unit, static_cast<index_t>(steps_to_a_sector));
    }
    const index_t even = ceil_div(layout_.extents[axis], tile_count(axis));
    return smaller(round_up(even, unit), extents_[axis]);
  }

  /// Places every region, and returns their total size.
  DEVSPAN_DETAIL_PLANNING index_t lay_out() noexcept {
    index_t used = 0;
    for (int k = 0; k < layout_.operand_count; ++k) {
      if (!layout_.operands[k].has_memory()) continue;
      if (sources_.owner(k) == k) {
        used = lay_out(k, used);
      } else {
        regions_[k] = regions_[sources_.owner(k)];
      }
    }
    return used;
  }

  /// An asynchronous copy reads a sector twice from L2 if its target is 16 bytes out of step: on an
  /// H200 a transposed float32 then falls from 101% of the copy rate to 99%. Single bytes lose more
  /// to the bank conflicts of the coarser grain: 83% against 97%.
  [[nodiscard]] index_t grain_of(int k) const noexcept {
    return layout_.operands[k].element_size > 1 && !has_thread_rows(k) ? sector_bytes : chunk_bytes;
  }

  /// The stride between runs of `span` bytes that are `stride` apart in global memory.
  static index_t shrunk(index_t stride, index_t span, index_t grain) noexcept {
    const index_t apart = span + chunk_bytes - 1;  // so that two runs never share a chunk
    const index_t out_of_step = (stride - apart) & (grain - 1);
    const index_t in_step = apart + out_of_step;
    // An even number of grains would put a column in few banks.
    return in_step % (2 * grain) == 0 ? in_step + grain : in_step;
  }

  /// Places operand `k`'s region from `start` on, and returns its end.
  DEVSPAN_DETAIL_PLANNING index_t lay_out(int k, index_t start) noexcept {
    region& part = regions_[k];
    const int in_run = run_rank(k, tuning::tile_gap_bytes);
    index_t span = sources_.width(k);
    index_t below = 0;  // bytes that lie before the origin, where a run goes backwards
    for (int at = 0; at < part.axis_count; ++at) {
      const int axis = part.axes[at];
      const index_t global = layout_.operands[k].strides[axis];
      const index_t stride = at < in_run ? global : shrunk(global, span, grain_of(k));
      part.shared_strides[axis] = static_cast<int>(stride);
      const index_t reach = (extents_[axis] + sources_.halo(k, axis) - 1) * stride;
      span += larger(reach, -reach);
      below -= smaller<index_t>(reach, 0);
    }
    const index_t origin = start + round_up<index_t>(below, sector_bytes);
    part.origin = static_cast<int>(origin);
    const index_t latest_origin = origin + sector_bytes - 1;
    return round_up<index_t>(latest_origin + span - below, sector_bytes);
  }

  const plan& layout_;
  const shared_sources& sources_;
  int first_kept_;
  index_t most_kept_;
  index_t clashing_bytes_;  ///< rows that are a multiple of this apart crowd into too few banks
  index_t extents_[max_rank];
  region regions_[max_operands];
  int shared_bytes_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
