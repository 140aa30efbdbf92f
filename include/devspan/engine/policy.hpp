// The choices that depend on the GPU, and are made at run time.
//
// Hopper's values are measured; percentages are of the copy rate, for axpy on an H200 unless
// marked. To tune another architecture, give it a function like `hopper_policy`, and name it in
// `policy_for`.
#pragma once

#include <atomic>

#include "devspan/core/layout.hpp"
#include "devspan/driver/context.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// What a GPU says of itself.
struct gpu_limits {
  int major;  ///< of its compute capability
  index_t multiprocessors;
  index_t shared_per_multiprocessor;
  index_t shared_per_block;          ///< for a kernel that opts in
  bool runs_blocks_together = true;  ///< whether it has cooperative launches

  /// The dynamic shared memory of which `blocks` fit one multiprocessor. CUDA keeps 1 KiB of each
  /// block's, and a kernel may have as much again that is static.
  [[nodiscard]] index_t shared_for(index_t blocks) const noexcept {
    return smaller(shared_per_multiprocessor / blocks, shared_per_block) - 2048;
  }
};

struct policy {
  gpu_limits gpu;

  /// The general walker takes every call up to this size, and gives it at least so many threads.
  index_t general_max_elements;
  index_t general_min_threads;
  /// An output with gaps that touches so many bytes gets two steps if the gaps are large, and is
  /// prefetched if they are small.
  index_t general_sparse_bytes;
  /// The row walker needs rows of so many packs: narrow elements, and wide.
  index_t row_min_packs;
  index_t wide_row_min_packs;
  /// The unit in which `prefers_tiles` weighs a call's size.
  index_t tile_min_elements;

  /// The shared memory of a tile: the usual amount, the least for a small array, and the most for
  /// many operands, each of which asks for `tile_operand_bytes`.
  index_t tile_bytes;
  index_t tile_min_bytes;
  index_t tile_max_bytes;
  index_t tile_operand_bytes;
  /// A small array's tiles shrink until there are this many.
  index_t tile_min_count;

  /// A reduction whose first input has so many bytes is large: the caches are no help to it.
  index_t reduce_large_bytes;
  /// It goes along rows of at least so many packs. Odd rows need more, if a result has several.
  index_t reduce_row_packs;
  index_t reduce_odd_row_packs;
  /// If it is large, an odd row of wide elements that is all of a result needs so many bytes.
  index_t reduce_lone_row_bytes;
  /// Other rows go through tiles from this size on, so many of which share a multiprocessor.
  /// Elements of one or two bytes take more instructions, and so one more.
  index_t reduce_tile_min_elements;
  index_t reduce_resident_tiles;
  /// Columns go in strips from the first size on, and through tiles from a multiple of the second.
  index_t reduce_strip_min_elements;
  index_t reduce_direct_column_elements;
  /// Without tiles, so many blocks share a multiprocessor.
  index_t reduce_resident_blocks;
  /// The blocks that a large one aims for. It takes no second launch if it has so many already.
  index_t reduce_blocks;
  index_t reduce_unsplit_blocks;
  /// Nor does any whose threads wait for their loads only so many times.
  index_t reduce_unsplit_rounds;

  /// In `transform_rows`, a thread has so many bytes of a row, unless that leaves too few threads.
  index_t rows_thread_bytes;
  index_t rows_min_threads;
  /// A row of up to so many bytes stays with one block. A longer one is cut into parts of so many.
  index_t rows_whole_bytes;
  index_t rows_part_bytes;
  /// A call of up to so many elements is bound by latency, and not by memory.
  index_t rows_small_elements;
  /// Aligned rows are held in registers if they have up to so many bytes, or the call has.
  index_t held_row_bytes;
  index_t held_call_bytes;
  /// With column sums, a thread has so many packs of a row, and a seat at least so many rows.
  index_t summing_thread_packs;
  index_t summing_min_rows;
  /// A multiprocessor's blocks are then loading about so many bytes at any time.
  index_t summing_loading_bytes;
  /// Other rows of up to so many bytes go through tiles.
  index_t tiled_row_bytes;
  /// A tile of rows has so many bytes and threads. In a small call it shrinks, until there are so
  /// many tiles.
  index_t row_tile_bytes;
  index_t row_tile_threads;
  index_t row_tile_min_count;
  /// A thread has at least so many elements of a row in a tile, unless that leaves too few threads.
  index_t row_tile_thread_elements;
  /// Where rows lie side by side in memory, a tile takes at least so many bytes of each column.
  index_t row_tile_run_bytes;

  // These are bounds and not tuning. Tests lower them.
  index_t reduce_unsplit_elements = 16384;            ///< always one launch, as the manual says
  index_t reduce_launch_elements = index_t{1} << 30;  ///< so that indices have 32 bits
  index_t reduce_max_partials = index_t{1} << 19;     ///< states in scratch memory
  index_t reduce_carried_results = index_t{1} << 16;  ///< states kept from one launch to the next
  index_t launch_rows = index_t{1} << 30;             ///< so that their numbers have 32 bits
  index_t rows_per_partial = 64;                      ///< of a column sum, for its accuracy
};

DEVSPAN_DETAIL_PLANNING inline policy hopper_policy(const gpu_limits& gpu) noexcept {
  policy rules{};
  rules.gpu = gpu;
  // In a graph, 2^19 transposed floats take 3.2 us one at a time and 5.8 in tiles.
  rules.general_max_elements = (index_t{1} << 20) - 1;
  // With twice as many, 700 random calls take 0.6% longer.
  rules.general_min_threads = 256 * gpu.multiprocessors;
  // Three floats of every 64 take 151 us with four steps, and 142 with two. A fill of three in
  // four takes 38 us with a prefetch and 44 without in 64 MiB, but 8.5 and 6.6 in 16 MiB.
  rules.general_sparse_bytes = index_t{48} << 20;
  // Rows of 128 bytes take 140 us as rows and 325 as tiles. Rows of 109 floats take 10.4 us as
  // rows, and 7.8 one at a time.
  rules.row_min_packs = 8;
  rules.wide_row_min_packs = 32;
  rules.tile_min_elements = index_t{1} << 22;
  // With half as much, transposed bytes lose 9 points and five reversed axes 12.
  rules.tile_bytes = 46080;
  rules.tile_min_bytes = 9216;  // on an H100 half and twice as much are alike
  // Five inputs, two transposed, take 523 us with 45 KiB, and 373 with 73 KiB or with 111.
  rules.tile_max_bytes = gpu.shared_for(3);
  rules.tile_operand_bytes = 12288;
  // 2^21 transposed floats on an H100 take 6.9 us with 1, 6.5 with 512 and 10.2 with 2048.
  rules.tile_min_count = 4 * gpu.multiprocessors;

  // From here on the figures are for sums. The thresholds without one were fitted to 2,500
  // reductions on layouts from real models, for which large sizes of 32 to 64 MiB are alike.
  rules.reduce_large_bytes = index_t{48} << 20;
  // Rows of 8 halves reach 49% as rows and 84% as tiles; of 48, 94% and 70%. With many rows of 49
  // to a result, they reach 64% and 93%.
  rules.reduce_row_packs = 2;
  rules.reduce_odd_row_packs = 12;
  rules.reduce_lone_row_bytes = 4096;
  rules.reduce_tile_min_elements = index_t{1} << 20;
  // 512^3 floats down the middle axis reach 98% with 2, and 94% with 3.
  rules.reduce_resident_tiles = 2;
  // Around 2^17 elements, strips take 3% longer than single columns. Around 2^20, 10% less.
  rules.reduce_strip_min_elements = index_t{1} << 20;
  rules.reduce_direct_column_elements = index_t{1} << 23;
  // 15 million halves take 9.1 us in 233 blocks, 8.8 in 466 and 11.2 in 1,862.
  rules.reduce_resident_blocks = 4;
  // A pitched sum takes 123 us with 8192, and 124 with 4096.
  rules.reduce_blocks = 8192;
  rules.reduce_unsplit_blocks = 2048;
  // 512 rows of 16,392 halves take 5.2 us in one launch of three rounds, and 7.9 in two launches.
  rules.reduce_unsplit_rounds = 4;

  // For rows of bfloat16. RMSNorm of 4096 reaches 72% with 32, 96% with 128 and 92% with 256.
  rules.rows_thread_bytes = 128;
  rules.rows_min_threads = 512 * gpu.multiprocessors;
  // A softmax of 49151 reaches 79% whole and 68% in parts. One of 128256 reaches 70% to 73% with
  // parts of 32 to 68 KiB, and 67% with 107.
  rules.rows_whole_bytes = gpu.shared_for(2);
  rules.rows_part_bytes = gpu.shared_for(4) - 1024;

  // The rest is from an H100.
  rules.rows_small_elements = index_t{1} << 18;
  // Held, a softmax of 64 reaches 99% instead of 90%, and RMSNorm of 4096 x 4096 takes 24 us
  // instead of 26. But a large layer norm of 768 falls from 96% to 90%.
  rules.held_row_bytes = 512;
  rules.held_call_bytes = index_t{64} << 20;
  // Layer norm's backward on 16384 x 4096 takes 200 us with 1 pack, 147 with 4 and 186 with 8.
  // RMSNorm's on 256 x 4096 takes 8.8 with 1 row, and 7.1 with 2.
  rules.summing_thread_packs = 4;
  rules.summing_min_rows = 2;
  // That layer norm takes 147 us with 32 KiB, and 170 with 48.
  rules.summing_loading_bytes = 32768;
  // RMSNorm of 65 reaches 83% in tiles and 41% without; of 129, 57% and 70%.
  rules.tiled_row_bytes = 192;
  // A softmax over 256 channels reaches 42% with 8 KiB and 69% with 32. One of 2 reaches 61% with
  // 128 threads and 68% with 256.
  rules.row_tile_bytes = 32768;
  rules.row_tile_threads = 256;
  // The small calls that it affects take 7% longer with twice as many.
  rules.row_tile_min_count = 2 * gpu.multiprocessors;
  // A softmax of 33 reaches 86% with one thread to a row, and 72% with two.
  rules.row_tile_thread_elements = 24;
  // The large calls that it affects take 15% longer with 32.
  rules.row_tile_run_bytes = 64;
  return rules;
}

/// Not measured on any GPU. It keeps Hopper's thresholds, and takes so little shared memory that
/// three tiles fit a multiprocessor.
inline policy cautious_policy(const gpu_limits& gpu) noexcept {
  policy rules = hopper_policy(gpu);
  rules.tile_bytes = rules.tile_max_bytes = smaller(rules.tile_bytes, gpu.shared_for(3));
  return rules;
}

inline policy policy_for(const gpu_limits& gpu) noexcept {
  return gpu.major == 9 ? hopper_policy(gpu) : cautious_policy(gpu);
}

DEVSPAN_DETAIL_COMPACT inline gpu_limits limits_of(int device) {
  const auto ask = [&](CUdevice_attribute question) {
    int answer = 0;
    check(driver().device_attribute(&answer, question, device), "cuDeviceGetAttribute");
    return answer;
  };
  return {ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
          ask(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
          ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
          ask(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) != 0};
}

/// The policy of the current context's GPU, which is asked once.
DEVSPAN_DETAIL_OUTLINED inline const policy& current_policy() {
  struct known_gpu {  // never freed, since other threads may be reading it
    int device;
    policy rules;
    const known_gpu* older;
  };
  static std::atomic<const known_gpu*> newest{nullptr};

  const int device = device_of(nullptr);
  for (const known_gpu* known = newest.load(); known != nullptr; known = known->older) {
    if (known->device == device) return known->rules;
  }
  auto* const fresh = new known_gpu{device, policy_for(limits_of(device)), newest.load()};
  while (!newest.compare_exchange_weak(fresh->older, fresh)) {
  }
  return fresh->rules;
}

}  // namespace detail
DEVSPAN_DETAIL_END
