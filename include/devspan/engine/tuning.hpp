// The shapes that are compiled into the kernels, and so are the same on every GPU. What can be
// chosen at run time is in policy.hpp. Percentages are of the copy rate, for axpy on an H200 unless
// marked.
#pragma once

#include <cstddef>

#include "devspan/core/config.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

// What all of NVIDIA's GPUs have in common.
inline constexpr int warp_threads = 32;
inline constexpr int chunk_bytes = 16;   ///< the widest access
inline constexpr int sector_bytes = 32;  ///< the least that moves between the caches and memory
inline constexpr int line_bytes = 128;   ///< of a cache, and of the banks of shared memory

namespace tuning {

/// Threads in a block. Dense data reaches 103% with 128 or 256, and 102% with 512.
inline constexpr int dense_threads = 128;
/// The bytes of loads that a thread has in flight. `scale` reaches 100% with 16, and 99% with 32.
inline constexpr int dense_thread_bytes = 16;

/// On an H100 a column broadcast of float16 reaches 98% with 64 or 128 threads, and 91% with 256.
inline constexpr int row_threads = 128;
/// More packs share one row's setup, but cost registers: that broadcast loses 3 points with 96,
/// and 6 with 128.
inline constexpr int row_thread_bytes = 64;

/// On an H100 128 and 256 are alike.
inline constexpr int general_threads = 128;
/// The elements that a thread has in flight: 32 bytes' worth where registers allow.
constexpr std::size_t general_steps(int loaded_bytes, int widest) noexcept {
  if (widest > 16 || loaded_bytes > 128) return 1;
  if (widest > 8 || loaded_bytes > 32) return 2;
  return loaded_bytes > 4 ? 4 : 8;
}

/// A thread of the stencil walker goes down so many rows. A 3 x 3 box filter of float32 reaches 68%
/// with 4, 70% with 8 and 66% with 32.
inline constexpr index_t stencil_steps = 8;
/// It has this many of them in flight. With 4 that filter reaches 67%.
constexpr std::size_t stencil_batch_steps(int loaded_bytes) noexcept {
  return loaded_bytes > 128 ? 1 : 2;
}

/// 128 and 256 are within 1% on the benchmark's table; ragged narrow tiles lose up to 7 points
/// with 128.
inline constexpr int tile_threads = 256;
/// A gap within one memory sector is read anyway. On an H100 three floats of every four reach 79%
/// with 0, and 91% with 32 or 64.
inline constexpr index_t tile_gap_bytes = 32;
/// Tiles are launched along the output's runs, unless an input's runs span this many times fewer.
/// At 5 tiles against 3576, that takes transposed bytes from 70% to 86%. 1 and 16 are alike.
inline constexpr index_t tile_order_bias = 4;
/// A tile grows along an axis that is as short as its halo as eagerly as along a run of this
/// length.
inline constexpr index_t halo_run_bytes = 96;
/// Having L2 fill whole lines takes five reversed axes from 89% to 92%, but 16 columns of a wide
/// float32 matrix from 86% to 73%. So data with holes needs this many bytes between them. Fills
/// of 256 bytes do worse on ragged layouts.
inline constexpr index_t line_fill_min_bytes = 512;
/// Chunks and elements in each pass of a loop. Twice as many gain nothing.
inline constexpr int tile_unroll = 2;
inline constexpr int tile_elements = 4;

/// On an H100 a dense sum reaches 102% with 128, 103% with 256 and 104% with 512; a pitched one
/// 102%, 103% and 102%.
inline constexpr int reduce_threads = 256;
/// 256 is 0.6% slower than 1024 on 1 GiB, and 1024 leaves no room for `DEVSPAN_DETAIL_KERNEL`'s
/// mark.
inline constexpr int merge_threads = 512;
/// The loads that a thread has in flight along a line: up to 128 bytes' worth.
constexpr unsigned line_steps(int loaded_bytes) noexcept {
  if (loaded_bytes > 64) return 1;
  if (loaded_bytes > 32) return 2;
  return loaded_bytes > 16 ? 4 : 8;
}
/// The columns in a thread's strip. A sum down the middle of (85, 128, 384) halves takes 3.6 us in
/// strips of 4, and 8.9 in tiles.
inline constexpr int strip_width = 4;

/// The threads of `transform_rows`: at most, in a block of short rows, and for a part of a long
/// row.
inline constexpr int rows_max_threads = 512;
inline constexpr int short_rows_threads = 128;
inline constexpr int row_part_threads = 256;

}  // namespace tuning
}  // namespace detail
DEVSPAN_DETAIL_END
