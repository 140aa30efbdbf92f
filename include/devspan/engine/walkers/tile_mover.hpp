// Moves an operand's part of a tile between global and shared memory, in aligned 16-byte chunks.
#pragma once

#include "devspan/engine/elements/chunks.hpp"
#include "devspan/engine/walkers/tile_sweep.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Copies bytes [begin, end) of a chunk, which are multiples of `Size`, by aligned accesses that
/// first grow and then shrink.
template <u32 Size>
DEVSPAN_DETAIL_INLINE u32 copy_part(uintptr to, shared_address from, u32 begin, u32 end) noexcept {
  if constexpr (Size < chunk_bytes) {
    const auto copy_if = [&](bool wanted) {
      if (!wanted || begin + Size > end) return;
      store(to + begin, load<blob<Size>>(from + begin));
      begin += Size;
    };
    copy_if((begin & Size) != 0);
    begin = copy_part<2 * Size>(to, from, begin, end);
    copy_if(true);
  }
  return begin;
}

/// Moves a course from the start of its run or segment to its lane's 16 bytes.
DEVSPAN_DETAIL_INLINE void enter_lane(tile_sweep::course& course) noexcept {
  course.place.advance({chunk_bytes, chunk_bytes, chunk_bytes}, course.lane);
}

/// The aligned chunk around a place. The two addresses agree modulo 16.
DEVSPAN_DETAIL_INLINE tile_place chunk_at(const tile_place& place) noexcept {
  const shared_address past = place.shared % chunk_bytes;
  return {place.global & ~uintptr{chunk_bytes - 1}, place.shared - past,
          place.along - static_cast<int>(past)};
}

/// Loads whole chunks, gaps and all, but no byte outside the range that the view covers.
class tile_loader {
 public:
  tile_loader() = default;
  DEVSPAN_DETAIL_PLANNING tile_loader(const tile_plan& tile, const end_bits& bits, int k) noexcept {
    const tile_runs runs(tile, bits, k, tuning::tile_gap_bytes);
    sweep_ = tile_sweep(runs, runs.chunk_count());
    bytes_ = {tile.sources().low(k), tile.sources().high(k)};
    // The corners of a halo belong to no input, and may lie outside all of them.
    has_ragged_ends_ =
        (bytes_.low | bytes_.high) % chunk_bytes != 0 || tile.sources().shifted_count() > 0;
    uses_lines_ = tile.uses_whole_lines(k);
  }

  template <int Unroll>
  DEVSPAN_DETAIL_INLINE void run(const tile_place& corner, u32 ends, u32 thread) const noexcept {
    sweep_.for_each_course(corner, ends, thread, [&](tile_sweep::course course) {
      enter_lane(course);
      if (!uses_lines_ || is_near_an_end(course)) return run_sparingly(course);
      sweep_.follow<Unroll>(course, [&](const tile_place& place, bool exists) {
        const tile_place chunk = chunk_at(place);
        if (exists && chunk.along < course.run_bytes)
          fetch_chunk<fill_size::line>(chunk.shared, chunk.global);
      });
    });
  }

 private:
  [[nodiscard]] DEVSPAN_DETAIL_INLINE bool is_clear(uintptr address) const noexcept {
    const uintptr chunk = address & ~uintptr{chunk_bytes - 1};
    return bytes_.holds(chunk, chunk + chunk_bytes);
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE bool is_near_an_end(
      const tile_sweep::course& course) const noexcept {
    return has_ragged_ends_ &&
           !(is_clear(course.place.global) && is_clear(sweep_.furthest(course)));
  }

  /// Asks for no whole lines, and stops at the ends of the view.
  DEVSPAN_DETAIL_INLINE void run_sparingly(const tile_sweep::course& course) const noexcept {
    sweep_.follow<1>(course, [&](const tile_place& place, bool /*exists*/) {
      const tile_place chunk = chunk_at(place);
      if (chunk.along < course.run_bytes) bytes_.fetch_clipped(chunk.shared, chunk.global);
    });
  }

  tile_sweep sweep_;
  byte_range bytes_{};
  bool has_ragged_ends_ = false;
  bool uses_lines_ = false;
};

/// Stores an output's elements and not a byte more. The partial chunks at the ends of runs have a
/// sweep of their own, so that their many instructions are not issued for every warp of whole ones.
class tile_storer {
 public:
  tile_storer() = default;
  DEVSPAN_DETAIL_PLANNING tile_storer(const tile_plan& tile, const end_bits& bits, int k) noexcept {
    const tile_runs runs(tile, bits, k, 0);
    if (runs.whole.bytes >= chunk_bytes) wholes_ = tile_sweep(runs, runs.chunk_count());
    const index_t size = tile.layout().operands[k].element_size;
    const bool never_straddles =
        runs.whole.bytes == size && chunk_bytes % size == 0 && tile.layout().is_aligned();
    if (!runs.is_aligned) ends_ = tile_sweep(runs, never_straddles ? 1 : 2);
  }

  template <u32 Alignment>
  DEVSPAN_DETAIL_INLINE void run(const tile_place& corner, u32 ends, u32 thread) const noexcept {
    wholes_.for_each_course(corner, ends, thread, [&](tile_sweep::course course) {
      enter_lane(course);
      wholes_.follow<1>(course, [&](const tile_place& place, bool /*exists*/) {
        const tile_place chunk = chunk_at(place);
        if (is_whole(chunk, course)) store(chunk.global, load<blob<chunk_bytes>>(chunk.shared));
      });
    });
    // Lane 0 takes the chunk of a run's first byte, and lane 1 that of its last, if it is another.
    ends_.for_each_course(corner, ends, thread, [&](tile_sweep::course course) {
      course.place.advance({1, 1, 1}, course.lane * static_cast<u32>(course.run_bytes - 1));
      ends_.follow<1>(course, [&](const tile_place& place, bool /*exists*/) {
        const tile_place chunk = chunk_at(place);
        if (is_whole(chunk, course) || (course.lane == 1 && chunk.along <= 0)) return;
        copy_part<Alignment>(
            chunk.global, chunk.shared, static_cast<u32>(larger(-chunk.along, 0)),
            static_cast<u32>(smaller(course.run_bytes - chunk.along, int{chunk_bytes})));
      });
    });
  }

 private:
  DEVSPAN_DETAIL_INLINE static bool is_whole(const tile_place& chunk,
                                             const tile_sweep::course& course) noexcept {
    return chunk.along >= 0 && chunk.along <= course.run_bytes - chunk_bytes;
  }

  tile_sweep wholes_;
  tile_sweep ends_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
