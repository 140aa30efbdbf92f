// Reduces on the CPU, with several parts side by side so that the compiler can vectorise them.
#pragma once

#include <cstdint>

#include "devspan/engine/elements/host_access.hpp"
#include "devspan/engine/host_order.hpp"
#include "devspan/engine/reduce/reducer.hpp"
#include "devspan/engine/reduce/reduction_plan.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Combines any number of states as a tree with sixteen branches. Level `n` holds what digit `n` of
/// the count, in hexadecimal, stands for.
template <class Reducer>
class deep_cascade {
  using state = typename Reducer::state;
  using bits = bits_of<state>;

 public:
  void add(const Reducer& how, state next) {
    std::uint64_t digits = count_++;
    for (bits& level : levels_) {
      if (digits % 16 != 0) next = how.combine(detail::recast<state>(level), next);
      level = detail::bytes_of<bits>(next);
      if (digits % 16 != 15) return;
      digits /= 16;
    }
  }

  /// Gives the total, and starts afresh.
  state take(const Reducer& how) {
    state total = how.identity();
    for (int level = 0; count_ != 0; ++level, count_ /= 16) {
      if (count_ % 16 != 0) total = how.combine(detail::recast<state>(levels_[level]), total);
    }
    return total;
  }

 private:
  std::uint64_t count_ = 0;
  bits levels_[16];
};

template <class Inputs, class Result, class Reducer>
class host_reduction;

template <class... In, class Result, class Reducer>
class host_reduction<type_list<In...>, Result, Reducer> {
  using part = typename Reducer::part;
  using state = typename Reducer::state;
  static constexpr int result_number = sizeof...(In);

 public:
  host_reduction(const reduction_plan& whole, const Reducer& how) noexcept
      : kept_(whole.kept), reduced_(whole.reduced), how_(how) {
    make_index_ascend(reduced_);
  }

  void run() const {
    const bool goes_down = is_columnar(kept_, reduced_) && reduced_.size() > 0;
    uintptr at[max_operands] = {kept_.operands[In::number].address...,
                                kept_.operands[result_number].address};
    odometer slower(kept_, 1, kept_.rank);
    do {
      index_t column = 0;
      for (; goes_down && column + lanes <= kept_.extents[0]; column += lanes)
        run_columns(at, column);
      for (; column < kept_.extents[0]; ++column) run_one(at, column);
    } while (slower.advance(at));
  }

 private:
  static constexpr u32 lanes = 16;
  static constexpr index_t stretch_length = 16;

  /// Addresses or strides, for each input.
  struct offsets {
    uintptr of[sizeof...(In)];

    [[nodiscard]] offsets moved(const offsets& strides, index_t steps) const noexcept {
      return {{of[In::number] + static_cast<uintptr>(steps) * strides.of[In::number]...}};
    }
  };

  static offsets strides_of(const plan& layout) noexcept {
    return {{static_cast<uintptr>(layout.operands[In::number].strides[0])...}};
  }

  template <class Input>
  static auto element(uintptr first, uintptr step, u32 position) noexcept {
    if constexpr (Input::is_index) {
      return lazy_index{first, static_cast<index_t>(step), position};
    } else {
      return read_on_host<typename Input::value>(first + position * step);
    }
  }

  /// Calls `visit` with the start of each run along the first reduced axis, for one result.
  template <class Visit>
  void for_each_run(const uintptr* at, index_t column, const Visit& visit) const {
    if (reduced_.size() == 0) return;
    const offsets first = offsets{{at[In::number]...}}.moved(strides_of(kept_), column);
    uintptr start[max_operands] = {first.of[In::number] + reduced_.operands[In::number].address...};
    odometer slower(reduced_, 1, reduced_.rank);
    do {
      visit(offsets{{start[In::number]...}});
    } while (slower.advance(start));
  }

  static offsets dense_offsets(uintptr lane) noexcept { return {{lane * In::size...}}; }

  void add_lane(part& stretch, const offsets& first, const offsets& lane, const offsets& along,
                u32 position) const {
    how_.add(stretch, element<In>(first.of[In::number] + lane.of[In::number], along.of[In::number],
                                  position)...);
  }

  /// One stretch for each lane, whose starts are `across` apart. Each goes to `take(lane, state)`.
  template <std::size_t... Lane, class Take>
  void fold_lanes(std::index_sequence<Lane...> /*lanes*/, const offsets& first,
                  const offsets& across, const offsets& along, index_t length,
                  const Take& take) const {
    part stretches[] = {(static_cast<void>(Lane), how_.nothing)...};
    if (((across.of[In::number] == In::size) && ...)) {
      for (u32 position = 0; position < length; ++position) {
        (add_lane(stretches[Lane], first, dense_offsets(Lane), along, position), ...);
      }
    } else {
      for (u32 position = 0; position < length; ++position) {
        for (u32 lane = 0; lane < lanes; ++lane)
          add_lane(stretches[lane], first, offsets{}.moved(across, lane), along, position);
      }
    }
    for (u32 lane = 0; lane < sizeof...(Lane); ++lane) take(lane, how_.settled(stretches[lane]));
  }

  /// The lanes are neighbouring results.
  void run_columns(const uintptr* at, index_t column) const {
    deep_cascade<Reducer> sums[lanes];
    const offsets along = strides_of(reduced_);
    for_each_run(at, column, [&](const offsets& start) {
      for (index_t done = 0; done < reduced_.extents[0]; done += stretch_length) {
        fold_lanes(std::make_index_sequence<lanes>{}, start.moved(along, done), strides_of(kept_),
                   along, smaller(stretch_length, reduced_.extents[0] - done),
                   [&](u32 lane, const state& few) { sums[lane].add(how_, few); });
      }
    });
    for (u32 lane = 0; lane < lanes; ++lane) put(at, column + lane, sums[lane].take(how_));
  }

  /// The lanes are neighbouring elements of one result.
  void run_one(const uintptr* at, index_t column) const {
    deep_cascade<Reducer> sums;
    const offsets along = strides_of(reduced_);
    const offsets across = along;
    const offsets along_lane = offsets{}.moved(along, lanes);
    for_each_run(at, column, [&](const offsets& start) {
      index_t done = 0;
      while (reduced_.extents[0] - done >= lanes) {
        const index_t length = smaller(stretch_length, (reduced_.extents[0] - done) / lanes);
        state all = how_.identity();
        fold_lanes(std::make_index_sequence<lanes>{}, start.moved(along, done), across, along_lane,
                   length, [&](u32 /*lane*/, const state& few) { all = how_.combine(all, few); });
        sums.add(how_, all);
        done += length * lanes;
      }
      const offsets rest = start.moved(along, done);
      part stretch = how_.nothing;
      for (u32 position = 0; position < reduced_.extents[0] - done; ++position) {
        how_.add(stretch, element<In>(rest.of[In::number], along.of[In::number], position)...);
      }
      sums.add(how_, how_.settled(stretch));
    });
    put(at, column, sums.take(how_));
  }

  void put(const uintptr* at, index_t column, const state& total) const {
    const index_t offset = column * kept_.operands[result_number].strides[0];
    how_.template store_result<Result>(offset_by(at[result_number], offset), total);
  }

  const plan& kept_;
  plan reduced_;
  const Reducer& how_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
