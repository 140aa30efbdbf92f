// Reductions on the GPU. Blocks walk the plan and leave partial results, which a second kernel
// merges. Every order is fixed by the layout, so the same input gives the same bits.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "devspan/algorithms/launch.hpp"
#include "devspan/algorithms/number.hpp"
#include "devspan/memory/allocation.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The device's default pool returns its memory at every synchronisation, and would map it again
/// for each reduction. This one keeps it, for the life of the process.
inline CUmemoryPool scratch_pool(int device) {
  static std::mutex mutex;
  static std::map<int, CUmemoryPool> pools;
  const std::scoped_lock lock(mutex);
  CUmemoryPool& pool = pools[device];
  if (pool != nullptr) return pool;

  const relaxed_capture_mode relaxed;
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = device;
  CUmemoryPool created = nullptr;
  check(driver().pool_create(&created, &properties), "cuMemPoolCreate");
  pool = created;
  cuuint64_t keep = ~cuuint64_t{0};
  check(driver().pool_set(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep), "cuMemPoolSetAttribute");
  return pool;
}

/// Room for `count` values of `T`, freed in the stream's order.
template <class T>
class scratch {
 public:
  scratch(const queue& work, index_t count)
      : memory_(place_on(work), count * size_of<T>, scratch_pool(device_of(work.context))) {}

  [[nodiscard]] T* data() const noexcept { return reinterpret_cast<T*>(memory_.address()); }

 private:
  allocation memory_;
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
reduce_blocks(const Walker walker, Reducer* partials, u32 started, Result* result) {
  await_predecessor();
  Reducer mine{};
  for (u32 block = blockIdx.x; block < walker.blocks(); block += gridDim.x) {
    walker.run(block, block_team{}, mine);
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
DEVSPAN_DETAIL_KERNEL(tuning::merge_threads)
merge_partials(Reducer* partials, u32 count, Result* result) {
  await_predecessor();
  Reducer mine{};
  for (u32 i = threadIdx.x; i < count; i += tuning::merge_threads) mine.merge(partials[i]);
  mine = merge_block<tuning::merge_threads>(mine);
  if (threadIdx.x == 0) *result = round_to<Result>(mine.total());
}

/// `layout` is null for empty input.
template <class Reducer, class T, class... More, class Result>
void reduce_on_device(const plan* layout, const queue& work, Result* result) {
  std::optional<scratch<Reducer>> buffer;
  Reducer* partials = nullptr;
  u32 started = 0;
  if (layout != nullptr) {
    if (layout->size() > tuning::one_block_max_elements) {
      partials = buffer.emplace(work, tuning::reduce_blocks).data();
    }
    schedule<32, only_read<T>, More...>(*layout, [&](const auto& walker) {
      using walker_type = std::decay_t<decltype(walker)>;
      const u32 blocks = smaller<u32>(walker.blocks(), buffer ? tuning::reduce_blocks : 1);
      launch_kernel<&reduce_blocks<walker_type, Reducer, Result>>(
          {blocks, walker_type::threads, walker.shared_bytes()}, work, walker, partials, started,
          result);
      started = larger(started, blocks);
    });
    if (!buffer) return;
  }
  launch_kernel<&merge_partials<Reducer, Result>>({1, tuning::merge_threads, 0}, work, partials,
                                                  started, result);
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
