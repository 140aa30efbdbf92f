// Moves one operand's part of a tile between global and shared memory, in aligned 16-byte chunks.
#pragma once

#include "devspan/algorithms/access.hpp"
#include "devspan/algorithms/index_map.hpp"
#include "devspan/algorithms/tile_plan.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// For each of the plan's axes, its bit in the `ends` that say which tiles are last; or 0.
struct end_bits {
  u32 of[max_rank];
};

/// One axis of a tile. The last tile along it may be shorter.
struct tile_axis {
  tile_axis() = default;
  tile_axis(const tile_plan& tile, const end_bits& bits, int axis) noexcept
      : extent(tile.extent(axis)),
        last_extent(static_cast<u32>(tile.last_extent(axis))),
        end_bit(bits.of[axis]) {}

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 limit(u32 ends) const noexcept {
    return (ends & end_bit) != 0 ? last_extent : extent.divisor();
  }

  divider extent;
  u32 last_extent;
  u32 end_bit;
};

enum class direction : bool { in, out };

/// Starts a copy that `wait_for_chunks` completes. From Ampere on it bypasses the registers, so a
/// thread can have all its chunks in flight at once.
DEVSPAN_DETAIL_INLINE void fetch_chunk(unsigned char* shared, uintptr source) noexcept {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
               :
               : "r"(static_cast<u32>(__cvta_generic_to_shared(shared))), "l"(source)
               : "memory");
#else
  store(shared, load<blob<chunk_bytes>>(source));
#endif
}

DEVSPAN_DETAIL_INLINE void wait_for_chunks() noexcept {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" : : : "memory");
#endif
}

/// Copies bytes [begin, end) of a chunk, which are multiples of `Size`, by aligned accesses that
/// first grow and then shrink.
template <u32 Size, class To, class From>
DEVSPAN_DETAIL_INLINE u32 copy_part(To to, From from, u32 begin, u32 end) noexcept {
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

/// Copies what a chunk holds of the bytes [begin, end).
template <u32 Alignment, class To, class From>
DEVSPAN_DETAIL_INLINE void copy_chunk(To to, From from, int begin, int end) noexcept {
  if (begin <= 0 && end >= chunk_bytes) return store(to, load<blob<chunk_bytes>>(from));
  copy_part<Alignment>(to, from, static_cast<u32>(larger(begin, 0)),
                       static_cast<u32>(smaller(end, int{chunk_bytes})));
}

class tile_mover {
 public:
  tile_mover() = default;

  /// Loads may pass over small gaps between elements. Stores may not.
  DEVSPAN_DETAIL_COLD tile_mover(const tile_plan& tile, const end_bits& bits, int k,
                                 direction way) noexcept
      : origin_(tile.region_of(k).origin), end_bit_(0), rank_(0) {
    const plan::operand& operand = tile.layout().operands[k];
    const tile_plan::region& part = tile.region_of(k);
    const int in_run = tile.run_rank(k, way == direction::in ? tuning::tile_gap_bytes : 0);
    whole_ = last_ = {0, static_cast<int>(operand.element_size)};
    index_t runs = 1;
    for (int at = 0; at < part.axis_count; ++at) {
      const int axis = part.axes[at];
      if (tile.extent(axis) == 1) continue;
      if (at < in_run) {
        whole_.extend(tile.extent(axis), operand.strides[axis]);
        last_.extend(tile.last_extent(axis), operand.strides[axis]);
        end_bit_ |= bits.of[axis];
      } else {
        axes_[rank_++] = {{tile, bits, axis}, part.shared_strides[axis], operand.strides[axis]};
        runs *= tile.extent(axis);
      }
    }
    lanes_ = divider(lanes_for(ceil_div(whole_.bytes, chunk_bytes), runs));
    items_ = static_cast<u32>(runs) * lanes_.divisor();
    const auto [low, high] = tile.layout().bounds(k);
    low_ = low;
    high_ = high;
  }

  /// Where in shared memory the element lies that is at `address` in the tile's corner.
  [[nodiscard]] DEVSPAN_DETAIL_INLINE int shared_origin(uintptr address) const noexcept {
    return origin_ + static_cast<int>(address % chunk_bytes);
  }

  /// One thread's part of the work. No byte outside the view's range is read, and none outside its
  /// elements is written.
  template <direction Way, u32 Alignment>
  DEVSPAN_DETAIL_INLINE void move(unsigned char* shared, uintptr corner, u32 ends,
                                  u32 thread) const noexcept {
    const run_shape run = (ends & end_bit_) != 0 ? last_ : whole_;
    DEVSPAN_DETAIL_ROLLED
    for (u32 item = thread; item < items_; item += tuning::tile_threads) {
      u32 index = item;
      const u32 lane = lanes_.take_digit(index);
      uintptr address = corner + static_cast<uintptr>(index_t{run.start});
      int place = shared_origin(corner) + run.start;
      bool exists = true;
      DEVSPAN_DETAIL_UNROLL
      for (int a = 0; a < max_tile_rank; ++a) {
        if (a == rank_) break;
        const u32 digit = axes_[a].axis.extent.take_digit(index);
        exists = exists && digit < axes_[a].axis.limit(ends);
        address += digit * static_cast<uintptr>(axes_[a].stride);
        place += static_cast<int>(digit) * axes_[a].shared_stride;
      }
      if (exists) move_run<Way, Alignment>(shared + place, address, run.bytes, lane);
    }
  }

 private:
  /// A run's bytes, from `start` bytes before or at its first element.
  struct run_shape {
    int start;
    int bytes;

    void extend(index_t extent, index_t stride) noexcept {
      const auto reach = static_cast<int>((extent - 1) * stride);
      start += smaller(reach, 0);
      bytes += larger(reach, -reach);
    }
  };

  struct outer_axis {
    tile_axis axis;
    int shared_stride;
    index_t stride;
  };

  /// How many threads share a run. Fewer spread the cost of finding it over more chunks; enough
  /// keep each request wide, and every thread busy.
  static index_t lanes_for(index_t chunks, index_t runs) noexcept {
    const index_t wanted = larger<index_t>(tuning::tile_run_lanes, tuning::tile_threads / runs);
    return smaller(chunks, wanted - wanted % tuning::tile_run_lanes);
  }

  template <direction Way, u32 Alignment>
  DEVSPAN_DETAIL_INLINE void move_run(unsigned char* shared, uintptr address, int bytes,
                                      u32 lane) const noexcept {
    const auto begin = static_cast<int>(address % chunk_bytes);
    const int end = begin + bytes;
    shared -= begin;
    address -= address % chunk_bytes;
    const int first = static_cast<int>(lane) * chunk_bytes;
    const int step = static_cast<int>(lanes_.divisor()) * chunk_bytes;
    const auto padded = static_cast<u32>((end + chunk_bytes - 1) & -chunk_bytes);
    if (Way == direction::in && address >= low_ && address + padded <= high_) {
      DEVSPAN_DETAIL_ROLLED
      for (int at = first; at < end; at += step) fetch_chunk(shared + at, address + u32(at));
      return;
    }
    DEVSPAN_DETAIL_ROLLED
    for (int at = first; at < end; at += step) {
      const uintptr far = address + static_cast<u32>(at);
      if constexpr (Way == direction::in) {
        copy_chunk<Alignment>(shared + at, far, begin - at, end - at);
      } else {
        copy_chunk<Alignment>(far, shared + at, begin - at, end - at);
      }
    }
  }

  uintptr low_;
  uintptr high_;
  int origin_;
  run_shape whole_;
  run_shape last_;  ///< in the last tile along the axis of `end_bit_`
  u32 end_bit_;
  divider lanes_;
  u32 items_;
  int rank_;
  outer_axis axes_[max_tile_rank];
};

}  // namespace detail
DEVSPAN_DETAIL_END
