// What every kernel of the engine needs: its team, its launch, and a way in for a large walker.
// Only a CUDA compiler sees these.
#pragma once

#include <cstring>

#include "devspan/driver/kernel_launcher.hpp"
#include "devspan/engine/elements/load_store.hpp"
#include "devspan/engine/tuning.hpp"
#include "devspan/memory/scratch.hpp"

#ifdef __CUDACC__

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The threads of a block.
struct block_team {
  template <class Step>
  __device__ __forceinline__ void each(const Step& step) const {
    step(threadIdx.x);
  }
  __device__ __forceinline__ void sync() const { __syncthreads(); }
  __device__ __forceinline__ void sync_warp() const { __syncwarp(); }

  template <class T>
  struct own {
    T value;
    __device__ __forceinline__ T& operator[](u32 /*thread*/) { return value; }
  };
  template <class T>
  __device__ __forceinline__ own<T> each_has(const T& first) const {
    return {first};
  }

  [[nodiscard]] __device__ __forceinline__ shared_address shared() const {
    extern __shared__ __align__(sector_bytes) unsigned char devspan_tile[];
    return static_cast<shared_address>(__cvta_generic_to_shared(devspan_tile));
  }
};

template <auto Kernel, class... Arguments>
void launch_kernel(const launch_shape& shape, const queue& work, const Arguments&... arguments) {
  static_assert(std::is_same_v<decltype(Kernel), void (*)(Arguments...)>);
  static kernel_launcher launcher;
  const void* pointers[] = {&arguments...};
  launcher.launch(reinterpret_cast<const void*>(Kernel), shape, work, const_cast<void**>(pointers));
}

/// The most that a kernel's parameters may take. Only from CUDA 13 on do all the drivers and GPUs
/// that a toolkit serves allow more than 4 KiB.
inline constexpr std::size_t max_parameter_bytes = CUDART_VERSION >= 13000 ? 32764 : 4096;

/// Stands for a walker that was left in GPU memory.
template <class Walker>
struct stored_walker {
  static constexpr int threads = Walker::threads;
  const Walker* walker;
};

template <class Walker>
__device__ __forceinline__ const Walker& unstored(const Walker& walker) {
  return walker;  // NOLINT(bugprone-return-const-ref-from-parameter): a kernel's parameter
}
template <class Walker>
__device__ __forceinline__ const Walker& unstored(const stored_walker<Walker>& stored) {
  return *stored.walker;
}

template <int Words>
struct parcel {
  uint4 words[Words];
};

template <int Words>
DEVSPAN_DETAIL_KERNEL(Words)
deliver(const parcel<Words> sent, uint4* to) {
  await_predecessor();
  to[threadIdx.x] = sent.words[threadIdx.x];
}

/// Copies a walker to the GPU as the parameters of small kernels. Unlike a copy from host memory,
/// those neither wait nor leave a graph pointing at the host.
template <class Walker>
stored_walker<Walker> store_walker(const Walker& walker, scratch_space& scratch,
                                   const queue& work) {
  constexpr int words = 192;
  constexpr std::size_t bytes = sizeof(parcel<words>);
  uint4* const stored = scratch.take<uint4>(words * ceil_div(sizeof walker, bytes));
  for (std::size_t done = 0; done < sizeof walker; done += bytes) {
    parcel<words> next{};
    std::memcpy(&next, reinterpret_cast<const char*>(&walker) + done,
                smaller(bytes, sizeof walker - done));
    launch_kernel<&deliver<words>>({1, words, 0}, work, next, stored + done / bytes * words);
  }
  return {reinterpret_cast<const Walker*>(stored)};
}

/// Calls `launch(shape, passed)`. That is the walker itself if it leaves room among a kernel's
/// parameters for an `Other`, and else a stored copy.
template <class Other, std::size_t Room = max_parameter_bytes, class Walker, class Launch>
void pass_walker(const Walker& walker, [[maybe_unused]] const queue& work, const Launch& launch) {
  const launch_shape shape{walker.blocks(), Walker::threads, walker.shared_bytes()};
  if constexpr (sizeof(Walker) + sizeof(Other) + alignof(Other) <= Room) {
    launch(shape, walker);
  } else {
    scratch_space scratch(work);
    launch(shape, detail::store_walker(walker, scratch, work));
  }
}

}  // namespace detail
DEVSPAN_DETAIL_END

#endif
