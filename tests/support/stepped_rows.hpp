// Steps the kernels of transform_rows on the CPU. Their threads meet inside the user's functor, so
// each is a fiber.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <list>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include "devspan/engine/rows/schedule.hpp"
#include "support/fibers.hpp"
#include "support/stepping.hpp"

namespace test {

/// A barrier, which may also combine a state from each thread.
class meeting_place {
 public:
  /// `on_last` runs when all have come, and before any leaves.
  template <class OnLast>
  void attend(std::size_t attendance, const OnLast& on_last) {
    if (++present_ < attendance) return await_change(meetings_);
    on_last();
    present_ = 0;
    ++meetings_;
  }

  template <class Reducer, class State>
  State combine(std::size_t attendance, const Reducer& how, const State& mine) {
    using devspan::detail::recast;
    const State so_far = present_ == 0 ? mine : how.combine(recast<State>(running_), mine);
    std::memcpy(running_.data(), &so_far, sizeof so_far);
    attend(attendance, [&] { outcome_ = running_; });
    return recast<State>(outcome_);
  }

 private:
  std::size_t present_ = 0;
  std::size_t meetings_ = 0;
  std::array<unsigned char, devspan::detail::max_state_bytes> running_{}, outcome_{};
};

/// Stands for a `thread_group`.
struct stepped_group {
  unsigned own_lane;
  std::size_t block_threads;
  std::size_t part_threads;
  std::size_t row_threads;
  meeting_place& block;
  meeting_place& part;
  meeting_place& row;

  [[nodiscard]] unsigned lane() const { return own_lane; }
  static std::uintptr_t generic(std::uintptr_t place) { return place; }
  void sync() const {
    part.attend(part_threads, [] {});
  }
  void sync_block() const {
    block.attend(block_threads, [] {});
  }

  template <class Reducer, class State>
  [[nodiscard]] State all_reduce(const Reducer& how, const State& mine) const {
    return row.combine(row_threads, how, mine);
  }
};

/// How often a kernel ran: at all, with rows in parts, and with several rows to a seat.
struct kernel_counts {
  int launches = 0;
  int split = 0;
  int in_turn = 0;
};

struct rows_coverage {
  kernel_counts aligned;  ///< the held kernel, or the summing one
  kernel_counts tiled;
  kernel_counts general;
  int merges_in_stages = 0;
};

/// The `Gpu` of a `rows_schedule`. New memory is full of garbage.
template <class Functor>
class stepped_gpu {
 public:
  template <class Walker>
  static constexpr bool can_pass = true;

  explicit stepped_gpu(rows_coverage& seen) : seen_(seen) {}

  template <class T>
  T* take(index_t count) {
    const auto bytes = static_cast<std::size_t>(count) * sizeof(T);
    return reinterpret_cast<T*>(scratch_.emplace_back(bytes, 0x7B).data());
  }
  static void clear(std::uintptr_t address, index_t bytes) {
    REQUIRE(bytes % 16 == 0);
    std::memset(reinterpret_cast<void*>(address), 0, static_cast<std::size_t>(bytes));
  }
  static void give_up_cooperating() { FAIL("nothing refuses a launch here"); }

  template <class Walker>
  static devspan::detail::residency resident() {
    return [](int /*threads*/, int /*shared_bytes*/) { return index_t{6}; };
  }

  template <class Walker, class Partials>
  void walk(const Walker& walker, const devspan::detail::row_seating& seating,
            const Partials& partials) {
    using devspan::detail::u32;
    note(Walker::kind, seating);
    const auto threads = static_cast<u32>(seating.threads());
    const auto parts = static_cast<u32>(seating.parts);
    const auto seats = static_cast<u32>(seating.seats_per_block);
    for (u32 group = 0; group < seating.groups; ++group) {
      const std::vector<cpu_team> blocks(parts, {seating.threads(), seating.shared_bytes()});
      for (const cpu_team& block : blocks) {
        std::fill_n(reinterpret_cast<char*>(block.shared()), seating.shared_bytes(), 0x7B);
      }
      std::vector<meeting_place> of_blocks(parts);
      std::vector<meeting_place> of_parts(std::size_t{parts} * seats);
      std::vector<meeting_place> of_rows(seats);
      const bool has_ended = run_fibers(std::size_t{parts} * threads, [&](std::size_t number) {
        const auto thread = static_cast<u32>(number);
        const auto seat = walker.seats.template seat_of<Walker::kind.spans_blocks>(
            group * parts + thread / threads, thread % threads);
        stepped_group others{seat.lane,
                             threads,
                             seat.lanes,
                             std::size_t{seat.lanes} * parts,
                             of_blocks[seat.part],
                             of_parts[seat.part * seats + seat.slot],
                             of_rows[seat.slot]};
        Functor functor;
        walker.template run<devspan::detail::on_cpu>(seat, others, blocks[seat.part].shared(),
                                                     partials, functor);
      });
      REQUIRE(has_ended);
    }
  }

  template <class Merger>
  void merge(const Merger& merger) {
    seen_.merges_in_stages += merger.slices() > 1 ? 1 : 0;
    for (unsigned block = 0; block < merger.blocks(); ++block) {
      merger.run(cpu_team(Merger::threads, merger.shared_bytes()), block);
    }
  }

 private:
  void note(devspan::detail::row_kernel kind, const devspan::detail::row_seating& seating) {
    using devspan::detail::warp_threads;
    REQUIRE(seating.threads() % warp_threads == 0);
    REQUIRE(seating.threads() <= devspan::detail::tuning::rows_max_threads);
    REQUIRE((seating.lanes <= warp_threads || (kind.spans_warps && seating.seats_per_block == 1)));
    REQUIRE((seating.parts == 1 || (kind.spans_blocks && seating.blocks() <= 6)));
    kernel_counts& counts = !kind.spans_blocks  ? seen_.aligned
                            : !kind.spans_warps ? seen_.tiled
                                                : seen_.general;
    ++counts.launches;
    counts.split += seating.parts > 1 ? 1 : 0;
    counts.in_turn += seating.rows_per_seat > 1 ? 1 : 0;
  }

  rows_coverage& seen_;
  std::list<std::vector<unsigned char>> scratch_;
};

}  // namespace test
