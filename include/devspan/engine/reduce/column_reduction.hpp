// Reduces aligned columns straight from global memory, a strip of up to four to a thread.
//
// The line walker sees each strip's neighbouring elements as one wide element, so one load
// serves all of its results. The lanes then leave their states in shared memory as a table, with a
// row for each lane and a column for each result. The whole block folds that table, four rows into
// one at each step.
#pragma once

#include "devspan/engine/reduce/division.hpp"
#include "devspan/engine/reduce/line_walker.hpp"
#include "devspan/engine/reduce/split_launch.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Whether the first kept axis is whole strips of `width` results, each of which is one aligned
/// access in every input that has memory.
DEVSPAN_DETAIL_OUTLINED inline bool suits_strips(const reduction_job& job, int width) noexcept {
  const plan& layout = job.layout;
  const int across = job.reduced_rank;
  if (!job.is_columnar || layout.extents[across] % width != 0) return false;
  for (int k = 0; k < layout.operand_count; ++k) {
    const plan::operand& input = layout.operands[k];
    if (!input.has_memory()) continue;
    uintptr starts = input.address;
    for (int axis = 0; axis < layout.rank; ++axis) {
      if (axis != across) starts |= magnitude(input.strides[axis]);
    }
    const bool is_aligned = starts % magnitude(width * input.element_size) == 0;
    if (!is_aligned || input.strides[across] != input.element_size) return false;
  }
  return true;
}

/// The job's inputs, with one index of the first kept axis for each strip.
DEVSPAN_DETAIL_OUTLINED inline plan in_strips(const reduction_job& job, int width) noexcept {
  plan strips = job.layout;
  strips.extents[job.reduced_rank] /= width;
  for (int k = 0; k < strips.operand_count; ++k) {
    strips.operands[k].strides[job.reduced_rank] *= width;
  }
  return strips;
}

template <class Inputs>
class column_reduction;

template <class... In>
class column_reduction<type_list<In...>> : public split_launch {
  using types = operand_types<type_list<>, type_list<In...>>;

 public:
  static constexpr int threads = tuning::reduce_threads;
  static constexpr int width = smaller(types::pack_length, tuning::strip_width);
  static constexpr u32 batch_steps = tuning::line_steps(width * types::loaded_bytes);

  /// The division's slots are strips.
  DEVSPAN_DETAIL_OUTLINED column_reduction(const reduction_job& job, const stepping& along,
                                           const reduction_division& parts) noexcept
      : split_launch(job.target),
        seats_(parts.slots, parts.lanes, true),
        strip_count_(job.target.count() / width),
        index_steps_{job.layout.operands[In::number].strides[job.reduced_rank]...},
        walker_(in_strips(job, width), along) {
    set_blocks(ceil_div(strip_count_, seats_.slots()), parts.splits);
    const index_t cells = parts.slots * parts.lanes * width;
    shared_bytes_ = static_cast<int>(round_up<index_t>(cells * job.state_bytes, chunk_bytes));
    shares_ = walker_.shares() / strip_count_;
  }

  template <class Result, class Team, class Reducer>
  DEVSPAN_DETAIL_INLINE void run(u32 block, const Team& team, const Reducer& how) const {
    u32 split = block;
    const u32 first_strip = groups_.take_digit(split) * seats_.slots();
    const state_table<Reducer> table{how, team.shared()};
    team.each([&](u32 thread) {
      const seating::seat mine = seats_.seat_of(thread);
      if (!mine.is_taken) return;
      const u32 first_share = split * seats_.lanes() + mine.lane;
      fold_strip(table, thread * width, first_strip + mine.slot, first_share,
                 std::make_integer_sequence<u32, width>{});
    });
    team.sync();

    const u32 columns = seats_.slots() * width;
    u32 rows = seats_.lanes();
    DEVSPAN_DETAIL_ROLLED
    while (rows > radix) {
      const u32 fewer_rows = (rows + radix - 1) / radix;
      team.each([&](u32 thread) {
        DEVSPAN_DETAIL_ROLLED
        for (u32 cell = thread; cell < fewer_rows * columns; cell += threads)
          table.set(cell, table.combined(cell, fewer_rows * columns, rows * columns));
      });
      team.sync();
      rows = fewer_rows;
    }
    team.each([&](u32 thread) {
      const u32 first_result = first_strip * width;
      const u32 results = smaller(columns, target_.count() - first_result);
      DEVSPAN_DETAIL_ROLLED
      for (u32 cell = thread; cell < results; cell += threads) {
        target_.put<Result>(how, first_result + cell, split,
                            table.combined(cell, columns, rows * columns));
      }
    });
  }

 private:
  static constexpr u32 radix = 4;

  template <class Input>
  using strip_of =
      conditional<Input::is_index, lazy_index, blob<static_cast<std::size_t>(Input::size) * width>>;
  using walker = line_walker<type_list<numbered<In::number, strip_of<In>>...>>;

  /// States in shared memory.
  template <class Reducer>
  struct state_table {
    using state = typename Reducer::state;

    const Reducer& how;
    shared_address memory;

    [[nodiscard]] DEVSPAN_DETAIL_INLINE state get(u32 cell) const {
      return how.load_state(offset_by(memory, cell * sizeof(state)));
    }
    DEVSPAN_DETAIL_INLINE void set(u32 cell, const state& value) const {
      how.store_state(offset_by(memory, cell * sizeof(state)), value);
    }

    /// Up to `radix` cells that are `step` apart, and lie before `end`.
    [[nodiscard]] DEVSPAN_DETAIL_INLINE state combined(u32 first, u32 step, u32 end) const {
      state total = get(first);
      DEVSPAN_DETAIL_UNROLL
      for (u32 i = 1; i < radix; ++i) {
        if (first + i * step < end) total = how.combine(total, get(first + i * step));
      }
      return total;
    }
  };

  /// The action that hands each element of the walker's strips to its own result's action.
  template <class Reducer>
  struct strip_accumulation {
    const column_reduction& owner;
    accumulation<Reducer> columns[static_cast<std::size_t>(width)];

    DEVSPAN_DETAIL_INLINE void operator()(const strip_of<In>&... strips) {
      DEVSPAN_DETAIL_UNROLL
      for (int i = 0; i < width; ++i) columns[i](owner.element<In>(strips, i)...);
    }

    DEVSPAN_DETAIL_INLINE void end_stretch() {
      DEVSPAN_DETAIL_UNROLL
      for (accumulation<Reducer>& column : columns) column.end_stretch();
    }
  };

  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE auto element(const strip_of<Input>& strip,
                                                   int i) const noexcept {
    if constexpr (Input::is_index) {
      const uintptr origin = offset_by(strip.origin, i * index_steps_[Input::number]);
      return lazy_index{origin, strip.step, strip.position};
    } else {
      return detail::recast<typename Input::value>(pack<Input::size, width>::of(strip).get(i));
    }
  }

  /// Leaves one lane's totals in the table. A strip beyond the last leaves the identity.
  template <class Reducer, u32... I>
  DEVSPAN_DETAIL_INLINE void fold_strip(const state_table<Reducer>& table, u32 first_cell,
                                        u32 strip, u32 first_share,
                                        std::integer_sequence<u32, I...> /*results*/) const {
    const Reducer& how = table.how;
    cascade<Reducer> sums[] = {(void(I), cascade<Reducer>(how))...};
    const u32 end = strip < strip_count_ ? shares_ : 0;
    DEVSPAN_DETAIL_ROLLED
    for (u32 share = first_share; share < end; share += splits_ * seats_.lanes()) {
      strip_accumulation<Reducer> action{*this, {{how, sums[I], how.nothing}...}};
      walker_.run_share(strip * shares_ + share, action);
      action.end_stretch();
    }
    (table.set(first_cell + I, sums[I].total(how)), ...);
  }

  seating seats_;
  u32 strip_count_;
  u32 shares_;                          ///< for each strip
  index_t index_steps_[sizeof...(In)];  ///< from one result of a strip to the next
  walker walker_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
