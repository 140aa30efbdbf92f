// Reductions on the GPU. Blocks walk the plan and leave partial results, which a second kernel
// merges. Every order is fixed by the layout, so the same input gives the same bits.
#pragma once

#include "devspan/engine/elements/arithmetic.hpp"
#include "devspan/engine/launch.hpp"
#include "devspan/engine/schedule.hpp"
#include "devspan/memory/scratch.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

inline constexpr int reduce_blocks_limit = 8192;
inline constexpr int merge_threads = 512;
inline constexpr index_t one_block_max_elements = 16384;

/// Hands a walker's elements to a reducer.
template <class Part>
struct feeding {
  Part& part;

  template <class... Elements>
  DEVSPAN_DETAIL_INLINE results<> operator()(const Elements&... elements) const {
    part(elements...);
    return {};
  }
  DEVSPAN_DETAIL_INLINE void end_stretch() const {}
};

#ifdef __CUDACC__

/// The merge of every thread's reducer, in thread 0.
template <int Threads, class Reducer>
__device__ __forceinline__ Reducer merge_block(Reducer mine) {
  const auto merge_warp = [&](int width) {
    for (int distance = width / 2; distance > 0; distance /= 2) {
      auto words = recast<bits_of<Reducer>>(mine);
      for (u32& word : words.units) word = __shfl_down_sync(~0U, word, static_cast<u32>(distance));
      mine.merge(recast<Reducer>(words));
    }
  };
  __shared__ Reducer warps[Threads / 32];
  merge_warp(32);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = mine;
  __syncthreads();
  mine = warps[threadIdx.x % (Threads / 32)];
  merge_warp(Threads / 32);
  return mine;
}

/// Adds to the first `started` partial results, and starts the others. With none to write, there is
/// one block, which writes the result itself.
template <class Walker, class Reducer, class Result>
DEVSPAN_DETAIL_KERNEL(Walker::threads)
reduce_blocks(const Walker walker, u32 blocks, Reducer* partials, u32 started, Result* result) {
  await_predecessor();
  Reducer mine{};
  for (u32 block = blockIdx.x; block < blocks; block += gridDim.x) {
    typename Reducer::part few{};
    const feeding<typename Reducer::part> action{few};
    walker.run(block, block_team{}, action);
    mine.merge(few);
  }
  mine = merge_block<Walker::threads>(mine);
  if (threadIdx.x != 0) return;
  if (partials == nullptr) {
    *result = round_to<Result>(mine.total());
    return;
  }
  if (blockIdx.x < started) mine.merge(partials[blockIdx.x]);
  partials[blockIdx.x] = mine;
}

template <class Reducer, class Result>
DEVSPAN_DETAIL_KERNEL(merge_threads)
merge_partials(Reducer* partials, u32 count, Result* result) {
  await_predecessor();
  Reducer mine{};
  for (u32 i = threadIdx.x; i < count; i += merge_threads) mine.merge(partials[i]);
  mine = merge_block<merge_threads>(mine);
  if (threadIdx.x == 0) *result = round_to<Result>(mine.total());
}

/// `layout` is null for empty input.
template <class Reducer, class T, class... More, class Result>
void reduce_on_device(const plan* layout, const queue& work, Result* result) {
  scratch_space scratch(work);
  Reducer* partials = nullptr;
  u32 started = 0;
  if (layout != nullptr) {
    if (layout->size() > one_block_max_elements) {
      partials = scratch.take<Reducer>(reduce_blocks_limit);
    }
    schedule<type_list<>, numbered_from<0, T, More...>>(
        *layout, &current_policy, [&](const auto& walker) {
          using walker_type = std::decay_t<decltype(walker)>;
          const u32 blocks =
              smaller<u32>(walker.blocks(), partials != nullptr ? reduce_blocks_limit : 1);
          launch_kernel<&reduce_blocks<walker_type, Reducer, Result>>(
              {blocks, walker_type::threads, walker.shared_bytes()}, work, walker, walker.blocks(),
              partials, started, result);
          started = larger(started, blocks);
        });
    if (partials == nullptr) return;
  }
  launch_kernel<&merge_partials<Reducer, Result>>({1, merge_threads, 0}, work, partials, started,
                                                  result);
}

#else

template <class Reducer, class T, class... More, class Result>
void reduce_on_device(const plan* /*layout*/, const queue& /*work*/, Result* /*result*/) {
  static_assert(always_false<Reducer>,
                "devspan: work on device views needs a kernel; compile this file with nvcc");
}

#endif

}  // namespace detail
DEVSPAN_DETAIL_END
