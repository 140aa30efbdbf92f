// The kernels of `transform_rows`, and their launches. Only a CUDA compiler sees this.
#pragma once

#include "devspan/engine/launch.hpp"
#include "devspan/engine/rows/schedule.hpp"
#include "devspan/engine/rows/thread_group.hpp"

#ifdef __CUDACC__

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Walker, class Partials, class Functor>
DEVSPAN_DETAIL_KERNEL(tuning::rows_max_threads)
walk_rows(mailbox* mailboxes, Functor functor, const Walker walker, const Partials partials) {
  constexpr bool spans_blocks = Walker::kind.spans_blocks;
  await_predecessor();
  const shared_address shared = block_team{}.shared();
  const row_seat mine = walker.seats.template seat_of<spans_blocks>(blockIdx.x, threadIdx.x);
  thread_group<Walker::kind.spans_warps, spans_blocks> group(mine, shared, mailboxes);
  walker.template run<on_gpu>(mine, group, shared, partials, functor);
}

template <class Merger>
DEVSPAN_DETAIL_KERNEL(Merger::threads)
merge_partial_rows(const Merger merger) {
  await_predecessor();
  merger.run(block_team{}, blockIdx.x);
}

template <int Threads>
DEVSPAN_DETAIL_KERNEL(Threads)
clear_chunks(uint4* chunks, index_t count) {
  await_predecessor();
  const index_t at = index_t{blockIdx.x} * Threads + threadIdx.x;
  if (at < count) chunks[at] = {};
}

/// The `Gpu` of a `rows_schedule`.
template <class Partials, class Functor>
class rows_gpu {
 public:
  /// Whether a walker leaves room for the kernel's other parameters.
  template <class Walker>
  static constexpr bool can_pass = sizeof(mailbox*) + sizeof(Functor) + alignof(Functor) +
                                       alignof(Walker) + sizeof(Walker) + sizeof(Partials) <=
                                   max_parameter_bytes;

  rows_gpu(const queue& work, const Functor& functor) noexcept
      : work_(work), functor_(functor), scratch_(work) {}

  template <class T>
  T* take(index_t count) {
    return scratch_.take<T>(count);
  }

  /// `bytes` are whole chunks.
  void clear(uintptr address, index_t bytes) const {
    constexpr int threads = 256;
    const index_t count = bytes / chunk_bytes;
    const launch_shape shape{static_cast<u32>(ceil_div<index_t>(count, threads)), threads, 0};
    launch_kernel<&clear_chunks<threads>>(shape, work_, reinterpret_cast<uint4*>(address), count);
  }

  /// From now on, a row stays with one block.
  void give_up_cooperating() noexcept { can_cooperate_ = false; }

  template <class Walker>
  [[nodiscard]] residency resident() const noexcept {
    return can_cooperate_ ? &blocks_at_once<Walker> : +[](int, int) { return index_t{0}; };
  }

  template <class Walker>
  void walk(const Walker& walker, const row_seating& seating, const Partials& partials) {
    launch_shape shape{static_cast<u32>(seating.blocks()), seating.threads(),
                       seating.shared_bytes(), tuning::rows_max_threads};
    shape.is_cooperative = seating.parts > 1;
    mailbox* mailboxes = nullptr;
    if (shape.is_cooperative) {
      const index_t count = seating.seats() * seating.parts;
      mailboxes = take<mailbox>(count);
      clear(reinterpret_cast<uintptr>(mailboxes), count * size_of<mailbox>);
    }
    launch_kernel<&walk_rows<Walker, Partials, Functor>>(shape, work_, mailboxes, functor_, walker,
                                                         partials);
  }

  template <class Merger>
  void merge(const Merger& merger) const {
    const launch_shape shape{merger.blocks(), Merger::threads, merger.shared_bytes()};
    launch_kernel<&merge_partial_rows<Merger>>(shape, work_, merger);
  }

 private:
  template <class Walker>
  static index_t blocks_at_once(int threads, int shared_bytes) {
    const gpu_limits& gpu = current_policy().gpu;
    if (!gpu.runs_blocks_together) return 0;
    const auto* kernel = reinterpret_cast<const void*>(&walk_rows<Walker, Partials, Functor>);
    int each = 0;
    if (shared_bytes > 48 << 10) allow_shared_memory(kernel, magnitude(shared_bytes));
    check_launch(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, threads,
                                                               magnitude(shared_bytes)));
    // A capture accepts a grid that is too large for the context, and its replay then hangs.
    return each * usable_multiprocessors(gpu.multiprocessors);
  }

  const queue& work_;
  const Functor& functor_;
  scratch_space scratch_;
  bool can_cooperate_ = true;
};

/// `whole` is null if there are no rows. `outputs` are the views of the outputs.
template <class Outputs, class Inputs, class PerRow, class Functor>
void rows_on_device(const rows_plan* whole, const any_view* outputs, const queue& work,
                    const Functor& functor, const policy& rules = current_policy()) {
  using gpu_type = rows_gpu<partials_for<Outputs>, Functor>;
  gpu_type gpu(work, functor);
  rows_schedule<Outputs, Inputs, PerRow, gpu_type> schedule(gpu, outputs, rules);
  whole == nullptr ? schedule.run_without_rows() : schedule.run(*whole);
}

}  // namespace detail
DEVSPAN_DETAIL_END

#endif
