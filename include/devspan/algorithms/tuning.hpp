// The kernels' constants.
#pragma once

#include "devspan/core/config.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::tuning {

inline constexpr int dense_threads = 128;
inline constexpr int dense_thread_bytes = 16;
inline constexpr int row_threads = 128;
inline constexpr int row_thread_bytes = 96;
inline constexpr index_t row_min_bytes = 128;
inline constexpr int general_threads = 128;
inline constexpr index_t general_max_elements = 65536;
inline constexpr int tile_threads = 256;
inline constexpr index_t tile_bytes = 46080;
inline constexpr index_t tile_min_bytes = 9216;
inline constexpr index_t tile_min_count = 512;
inline constexpr index_t tile_gap_bytes = 32;
inline constexpr int tile_unroll = 2;
inline constexpr int tile_elements = 4;
inline constexpr int reduce_threads = 256;
inline constexpr int reduce_thread_bytes = 64;
inline constexpr int reduce_blocks = 8192;
inline constexpr int merge_threads = 1024;
inline constexpr index_t one_block_max_elements = 16384;

}  // namespace detail::tuning
DEVSPAN_DETAIL_END
