// The kernels' constants. Percentages are of the copy rate, for axpy on an H200 unless marked.
#pragma once

#include "devspan/core/config.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::tuning {

/// Threads in a block. Dense data reaches 103% with 128 or 256, and 102% with 512.
inline constexpr int dense_threads = 128;
/// The bytes of loads that a thread has in flight. `scale` reaches 100% with 16, and 99% with 32.
inline constexpr int dense_thread_bytes = 16;

/// On an H100 a column broadcast of float16 reaches 98% with 64 or 128 threads, and 91% with 256.
inline constexpr int row_threads = 128;
/// More packs share one row's setup, but cost registers: that broadcast loses 3 points with 96,
/// and 6 with 128.
inline constexpr int row_thread_bytes = 64;
/// On an H100 rows of 128 bytes reach 98% as rows and 54% as tiles; rows of 112 bytes, 93% and 98%.
inline constexpr index_t row_min_bytes = 128;

/// On an H100 128 and 256 are alike.
inline constexpr int general_threads = 128;
/// Up to here a transposed call on an H100 takes 3.7 us, and planning a tile would make it 5.3. At
/// 2^19 elements the two are level, and at 2^20 they take 9.6 us and 6.0.
inline constexpr index_t general_max_elements = 65536;

/// 128 and 256 are within 1% on the benchmark's table; ragged narrow tiles lose up to 7 points
/// with 128.
inline constexpr int tile_threads = 256;
/// With half as much, transposed bytes lose 9 points and five reversed axes 12. More than 48 KiB
/// would need each kernel to opt in.
inline constexpr index_t tile_bytes = 46080;
/// On an H100 half and twice as much are alike.
inline constexpr index_t tile_min_bytes = 9216;
/// 2^21 transposed floats on an H100 take 6.9 us with 1, 6.5 with 512 and 10.2 with 2048.
inline constexpr index_t tile_min_count = 512;
/// A gap within one memory sector is read anyway. On an H100 three floats of every four reach 79%
/// with 0, and 91% with 32 or 64.
inline constexpr index_t tile_gap_bytes = 32;
/// Tiles are launched along the output's runs, unless an input's runs span this many times fewer.
/// At 5 tiles against 3576, that takes transposed bytes from 70% to 86%. 1 and 16 are alike.
inline constexpr index_t tile_order_bias = 4;
/// Having L2 fill whole lines takes five reversed axes from 89% to 92%, but 16 columns of a wide
/// float32 matrix from 86% to 73%. So data with holes needs this many bytes between them. Fills
/// of 256 bytes do worse on ragged layouts.
inline constexpr index_t line_fill_min_bytes = 512;
/// Chunks and elements in each pass of a loop. Twice as many gain nothing.
inline constexpr int tile_unroll = 2;
inline constexpr int tile_elements = 4;

// The reductions, on an H100.

/// A dense sum reaches 102% with 128, 103% with 256 and 104% with 512; a pitched one 102%, 103%
/// and 102%.
inline constexpr int reduce_threads = 256;
/// 32, 64 and 128 are within 1%.
inline constexpr int reduce_thread_bytes = 64;
/// A transposed dot reaches 90% with 1024, 94% with 2048, and 97% with 8192 or 32768.
inline constexpr int reduce_blocks = 8192;
/// 256 is 0.6% slower than 1024 on 1 GiB, and 1024 leaves no room for `DEVSPAN_DETAIL_KERNEL`'s
/// mark.
inline constexpr int merge_threads = 512;
/// Two kernels take 8.5 us. One block sums 2^14 unaligned floats in 6.0, and 2^15 in 11.0.
inline constexpr index_t one_block_max_elements = 16384;

}  // namespace detail::tuning
DEVSPAN_DETAIL_END
