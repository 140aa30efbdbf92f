// The kernels' constants. Percentages are of the copy rate, for axpy on an H100.
#pragma once

#include "devspan/core/config.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::tuning {

/// Threads in a block, and the bytes of loads that each has in flight. Dense data reaches 102%.
inline constexpr int dense_threads = 128;
inline constexpr int dense_thread_bytes = 16;

/// A column broadcast of float16 reaches 98% with 64 or 128 threads, and 91% with 256.
inline constexpr int row_threads = 128;
/// From 64 to 128 all are within 2%. More packs share one row's setup, but cost registers.
inline constexpr int row_thread_bytes = 64;
/// Rows of 128 bytes reach 98% as rows and 54% as tiles; rows of 112 bytes, 93% and 98%.
inline constexpr index_t row_min_bytes = 128;

inline constexpr int general_threads = 128;
inline constexpr index_t general_max_elements = 65536;

/// 128, 192 and 256 are within 1%.
inline constexpr int tile_threads = 256;
/// Transposed bytes reach 83% with 18 KiB and 98% with 36; ragged ones, 69% with 36 and 80%
/// with 45. More than 48 KiB would need each kernel to opt in.
inline constexpr index_t tile_bytes = 46080;
inline constexpr index_t tile_min_bytes = 9216;
inline constexpr index_t tile_min_count = 512;
/// A gap within one memory sector is read anyway.
inline constexpr index_t tile_gap_bytes = 32;
/// Chunks and elements in each pass of a loop. Twice as many gain nothing.
inline constexpr int tile_unroll = 2;
inline constexpr int tile_elements = 4;

inline constexpr int reduce_threads = 256;
inline constexpr int reduce_thread_bytes = 64;
inline constexpr int reduce_blocks = 8192;
inline constexpr int merge_threads = 1024;
inline constexpr index_t one_block_max_elements = 16384;

}  // namespace detail::tuning
DEVSPAN_DETAIL_END
