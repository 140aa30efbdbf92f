// The operands disagree on the fastest axis, or their rows are short, or they are shifted views.
//
// A block copies a tile of each input to shared memory, computes there, and copies the outputs
// back. Each copy follows its own operand's layout, so global memory sees only wide, neighbouring
// accesses.
#pragma once

#include "devspan/engine/walkers/tile_grid.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Outputs, class Inputs>
class tile_walker;

template <class... Out, class... In>
class tile_walker<type_list<Out...>, type_list<In...>> {
  using types = operand_types<type_list<Out...>, type_list<In...>>;
  using grid = tile_grid<types::output_count, In...>;
  using places = typename grid::places;
  using offsets = typename grid::offsets;

 public:
  static constexpr int threads = tuning::tile_threads;

  DEVSPAN_DETAIL_PLANNING explicit tile_walker(const tile_plan& tile) noexcept
      : tile_walker(tile, tile_order::along_runs(tile)) {}

  [[nodiscard]] u32 blocks() const noexcept { return grid_.tile_count(); }
  [[nodiscard]] int shared_bytes() const noexcept { return shared_bytes_; }

  template <class Team, class Action>
  DEVSPAN_DETAIL_INLINE void run(u32 block, const Team& team, Action& action) const {
    const staged_tile tile = grid_.find(block, team.shared());
    team.each([&](u32 thread) {
      grid_.start_loading(tile, thread);
      wait_for_chunks();
    });
    team.sync();
    team.each([&](u32 thread) {
      DEVSPAN_DETAIL_ROLLED
      for (u32 item = thread; item < items_; item += threads) compute(action, tile, item);
    });
    team.sync();
    team.each([&](u32 thread) {
      (storers_[Out::number].template run<alignof(typename Out::bits)>(tile.corner(Out::number),
                                                                       tile.ends, thread),
       ...);
    });
  }

 private:
  using staged_tile = typename grid::staged_tile;

  static constexpr std::size_t unroll = types::widest <= 4 && types::loaded_bytes <= 32
                                            ? tuning::tile_elements
                                        : types::widest <= 16 ? 2
                                                              : 1;

  template <class Input>
  using elements = batch<typename Input::bits, unroll>;

  struct shared_axis {
    tile_axis axis;
    offsets strides;
  };

  DEVSPAN_DETAIL_PLANNING tile_walker(const tile_plan& tile, const tile_order& order) noexcept
      : shared_bytes_(tile.shared_bytes()), grid_(tile, order) {
    for (int k = 0; k < types::output_count; ++k) storers_[k] = tile_storer(tile, order.bits, k);
    share_elements(tile, order.bits);
  }

  /// A thread decodes one place in the other axes, and loops along the longest. If that is an
  /// operand's fastest, up to four threads take turns along it, so that a warp covers a 4 x 8
  /// patch, which spreads over the banks in either operand's order.
  DEVSPAN_DETAIL_PLANNING void share_elements(const tile_plan& tile,
                                              const end_bits& bits) noexcept {
    const auto describe = [&](int axis) {
      return shared_axis{{tile, bits, axis}, offsets::along(tile, axis)};
    };
    const int longest = tile.longest_axis(0, tile.layout().rank);
    loop_ = describe(longest);
    for (int axis = 0; axis < tile.layout().rank; ++axis) {
      if (axis != longest && tile.extent(axis) > 1) others_[other_count_++] = describe(axis);
    }
    const index_t length = tile.extent(longest);
    for (int k = 0; k < types::count; ++k) {
      const tile_plan::region& part = tile.region_of(k);
      if (part.axis_count == 0 || part.axes[0] != longest) continue;
      turn_bits_ = length >= 32 ? 2 : length >= 16 ? 1 : 0;
    }
    const index_t starts = tile.size() / length << turn_bits_;
    const index_t repeats = larger<index_t>(smaller(threads / starts, length >> turn_bits_), 1);
    items_ = static_cast<u32>(starts * repeats);
    loop_step_ = static_cast<u32>(repeats) << turn_bits_;
    jump_ = offsets::along(tile, longest, loop_step_);
  }

  template <class Action>
  DEVSPAN_DETAIL_INLINE void compute(Action& action, const staged_tile& tile, u32 item) const {
    places at = tile.first;
    u32 index = item >> turn_bits_;
    const u32 turn = item - (index << turn_bits_);
    bool exists = true;
    DEVSPAN_DETAIL_ROLLED
    for (int a = 0; a < other_count_; ++a) {
      const u32 digit = others_[a].axis.extent.take_digit(index);
      exists = exists && digit < others_[a].axis.limit(tile.ends);
      at.advance(others_[a].strides, digit);
    }
    if (!exists) return;

    u32 position = (index << turn_bits_) + turn;
    at.advance(loop_.strides, position);
    const u32 limit = loop_.axis.limit(tile.ends);
    DEVSPAN_DETAIL_ROLLED
    for (; position + u32{unroll - 1} * loop_step_ < limit; position += u32{unroll} * loop_step_) {
      finish(action, at, fetch<In>(tile, at)...);
      at.advance(jump_, unroll);
    }
    DEVSPAN_DETAIL_ROLLED
    for (; position < limit; position += loop_step_) {
      types::finish(action, at, element<In>(tile, at(In{}))...);
      at.advance(jump_, 1);
    }
  }

  /// An index's place counts from the tile's corner.
  template <class Input>
  DEVSPAN_DETAIL_INLINE static auto element([[maybe_unused]] const staged_tile& tile,
                                            shared_address place) noexcept {
    if constexpr (Input::is_index) {
      return fetch_element<Input>(
          offset_by(tile.corners.of[Input::number], static_cast<int>(place)));
    } else {
      return fetch_element<Input>(place);
    }
  }

  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE auto fetch(const staged_tile& tile,
                                                 const places& first) const noexcept {
    elements<Input> result;
    shared_address place = first(Input{});
    DEVSPAN_DETAIL_UNROLL
    for (auto& each : result.items) {
      each = element<Input>(tile, place);
      place = offset_by(place, jump_.of[Input::number]);
    }
    return result;
  }

  template <class Action>
  DEVSPAN_DETAIL_INLINE void finish(Action& action, places at,
                                    const elements<In>&... inputs) const {
    DEVSPAN_DETAIL_UNROLL
    for (std::size_t i = 0; i < unroll; ++i, at.advance(jump_, 1)) {
      types::finish(action, at, inputs.items[i]...);
    }
  }

  int shared_bytes_;
  u32 items_ = 0;
  u32 turn_bits_ = 0;
  u32 loop_step_ = 0;
  int other_count_ = 0;
  shared_axis loop_;
  shared_axis others_[max_tile_rank - 1];
  offsets jump_;
  tile_storer storers_[sizeof...(Out)];
  grid grid_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
