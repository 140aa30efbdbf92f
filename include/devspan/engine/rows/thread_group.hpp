// The GPU threads that share a row, and how they agree on a total. Only a CUDA compiler sees this.
//
// Rows that share a warp may take different paths through the functor, so nothing that a functor
// calls waits for a thread of another row.
#pragma once

#include "devspan/engine/elements/order.hpp"
#include "devspan/engine/rows/seating.hpp"

#ifdef __CUDACC__

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Where the blocks of one row leave their totals. Each word travels beside the number of its
/// exchange in one 64-bit store, so a reader needs no fence: it polls until the number is right.
/// Two sets alternate, since a block can be at most one exchange ahead. They start as zeros.
struct mailbox {
  static constexpr int words = max_state_bytes / 4;
  std::uint64_t sets[2][words];
};

/// Whether `Combine` gives the same bits for two `State`s in either order.
template <class Combine, class State>
inline constexpr bool is_symmetric = false;
template <class State>
inline constexpr bool is_symmetric<addition, State> = is_integral<State> || is_same<State, float>;
template <bool Greatest, class State>
inline constexpr bool is_symmetric<extreme<Greatest>, State> =
    is_integral<State> || (is_same<State, float> && has_nan_extremes);

template <bool SpansWarps, bool SpansBlocks>
class thread_group {
 public:
  __device__ __forceinline__ thread_group(const row_seat& seat, shared_address exchange,
                                          mailbox* all_mailboxes)
      : seat_(seat),
        exchange_(exchange),
        mailboxes_(all_mailboxes + std::size_t{seat.number} * seat.parts) {
    const u32 first_in_warp = (threadIdx.x - seat.lane) % warp_threads;
    mask_ = seat.lanes >= warp_threads ? ~0U : ((1U << seat.lanes) - 1) << first_in_warp;
  }

  [[nodiscard]] __device__ __forceinline__ u32 lane() const { return seat_.lane; }

  /// Waits for the threads that share this part of the row.
  __device__ __forceinline__ void sync() const {
    if (has_warps()) {
      __syncthreads();
    } else {
      __syncwarp(mask_);
    }
  }

  __device__ __forceinline__ static void sync_block() { __syncthreads(); }

  [[nodiscard]] __device__ __forceinline__ static uintptr generic(shared_address place) {
    uintptr address = 0;
    asm("cvta.shared.u64 %0, %1;" : "=l"(address) : "l"(uintptr{place}));
    return address;
  }

  /// Gives every thread of every part the same bits.
  template <class Reducer, class State>
  __device__ __forceinline__ State all_reduce(const Reducer& how, State mine) {
    if (!SpansWarps && (seat_.lanes | seat_.parts) == 1) return mine;
    if (SpansWarps && !has_warps()) return within_warp(how, mine);
    bool awaits_parts = SpansBlocks && seat_.parts > 1;
    DEVSPAN_DETAIL_ROLLED
    for (u32 holders = seat_.lanes;; awaits_parts = false) {
      mine = SpansWarps ? across_warps(how, mine, holders) : within_warp(how, mine);
      if (!awaits_parts) return mine;
      mine = from_the_parts(how, mine);
      holders = smaller(seat_.parts, seat_.lanes);
    }
  }

 private:
  [[nodiscard]] __device__ __forceinline__ bool has_warps() const {
    return SpansWarps && seat_.lanes > warp_threads;
  }

  template <class State>
  union in_words {
    static constexpr u32 count = (sizeof(State) + 3) / 4;

    __device__ __forceinline__ explicit in_words(const State& value) : state(value) {}
    State state;
    u32 words[count];
  };

  /// A mask that is known only at run time costs a vote before each shuffle, so a warp that is all
  /// here names itself.
  template <class Reducer, class State>
  __device__ __forceinline__ State within_warp(const Reducer& how, const State& mine) const {
    if (__activemask() == ~0U) return butterfly(how, mine, seat_.lanes, ~0U);
    return butterfly(how, mine, seat_.lanes, mask_);
  }

  /// Both partners combine in the same order, so all lanes end with the same bits.
  template <class Reducer, class State>
  __device__ __forceinline__ State butterfly(const Reducer& how, State mine, u32 width,
                                             u32 mask) const {
    constexpr u32 warp_levels = 5;  // clang unrolls only a loop that counts
    DEVSPAN_DETAIL_UNROLL
    for (u32 level = 0; level < warp_levels; ++level) {
      const u32 distance = 1U << level;
      if (distance >= width) break;
      const bool is_upper =
          !is_symmetric<decltype(how.combine), State> && (seat_.lane & distance) != 0;
      // The order is chosen word by word. A choice between whole states puts them in local memory.
      in_words<State> lower(mine);
      in_words<State> upper(mine);
      DEVSPAN_DETAIL_UNROLL
      for (u32 i = 0; i < in_words<State>::count; ++i) {
        const u32 own = lower.words[i];
        const u32 theirs = __shfl_xor_sync(mask, own, static_cast<int>(distance));
        lower.words[i] = is_upper ? theirs : own;
        upper.words[i] = is_upper ? own : theirs;
      }
      mine = how.combine(lower.state, upper.state);
    }
    return mine;
  }

  /// Only the first `holders` threads have anything but the identity.
  template <class Reducer, class State>
  __device__ __forceinline__ State across_warps(const Reducer& how, State mine, u32 holders) {
    constexpr u32 bytes = sizeof(State);
    const u32 warp = seat_.lane / warp_threads;
    const u32 warps = (holders + warp_threads - 1) / warp_threads;
    // Small states use the two halves of the room in turn. A warp can then post its next total
    // while another still reads these, and one barrier is enough.
    constexpr u32 half_state = max_state_bytes / 2;
    constexpr bool alternates = bytes <= half_state;
    const u32 half = alternates ? meetings_++ % 2 : 0;
    const shared_address room =
        offset_by(exchange_, half * (seat_.lanes / warp_threads) * half_state);
    if (!alternates) __syncthreads();  // a small state may have come before
    if (!SpansBlocks || warp < warps) {
      mine = butterfly(how, mine, warp_threads, ~0U);
      if (seat_.lane % warp_threads == 0) how.store_state(offset_by(room, warp * bytes), mine);
    }
    __syncthreads();
    // Every stretch of `width` lanes gathers the warps' totals for itself.
    constexpr u32 width = tuning::rows_max_threads / warp_threads;
    const u32 source = seat_.lane % width;
    const State theirs =
        source < warps ? how.load_state(offset_by(room, source * bytes)) : how.identity();
    if (!alternates) __syncthreads();
    return butterfly(how, theirs, width, ~0U);
  }

  /// Posts this block's total, and gives each thread its share of all the blocks' totals.
  template <class Reducer, class State>
  __device__ __forceinline__ State from_the_parts(const Reducer& how, const State& own) {
    constexpr u32 words = in_words<State>::count;
    const std::uint64_t tag = ++exchanges_;
    in_words<State> letter(own);
    if (seat_.lane == 0) {
      volatile std::uint64_t* const box = mailboxes_[seat_.part].sets[tag % 2];
      DEVSPAN_DETAIL_UNROLL
      for (u32 i = 0; i < words; ++i) box[i] = tag << 32 | letter.words[i];
    }
    State share = how.identity();
    DEVSPAN_DETAIL_ROLLED
    for (u32 part = seat_.lane; part < seat_.parts; part += seat_.lanes) {
      const volatile std::uint64_t* const box = mailboxes_[part].sets[tag % 2];
      DEVSPAN_DETAIL_UNROLL
      for (u32 i = 0; i < words; ++i) {
        std::uint64_t posted = box[i];
        while (posted >> 32 != tag) posted = box[i];
        letter.words[i] = static_cast<u32>(posted);
      }
      share = how.combine(share, letter.state);
    }
    return share;
  }

  row_seat seat_;
  shared_address exchange_;
  mailbox* mailboxes_;
  u32 mask_;
  u32 meetings_ = 0;   ///< of the warps
  u32 exchanges_ = 0;  ///< among the parts
};

}  // namespace detail
DEVSPAN_DETAIL_END

#endif
