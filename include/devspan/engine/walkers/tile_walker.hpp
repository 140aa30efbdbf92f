// The operands disagree on the fastest axis, or their rows are short.
//
// A block copies a tile of each input to shared memory, computes there, and copies the output back.
// Each copy follows its own operand's layout, so global memory sees only wide, neighbouring
// accesses.
#pragma once

#include "devspan/engine/walkers/tile_mover.hpp"
#include "devspan/engine/walkers/walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Indices, class Out, class... In>
class tile_walker;

template <std::size_t... I, class Out, class... In>
class tile_walker<std::index_sequence<I...>, Out, In...> {
  using types = signature<Out, In...>;
  using leader = typename types::leader;
  static constexpr auto operand_count = static_cast<std::size_t>(types::operand_count);

 public:
  static constexpr int threads = tuning::tile_threads;

  DEVSPAN_DETAIL_COLD explicit tile_walker(const tile_plan& tile) noexcept
      : shared_bytes_(tile.shared_bytes()), tiles_(tile.layout()) {
    const end_bits bits = order_tiles(tile);
    bool holds_leader = false;  // inputs that are the leader share its region, and one load
    for (int k = types::reads ? 0 : 1; k < types::operand_count; ++k) {
      const bool is_leader = tile.layout().coincide(0, k);
      if (!is_leader || !holds_leader) loaders_[k] = tile_loader(tile, bits, k);
      holds_leader = holds_leader || is_leader;
    }
    for (int k = 0; k < types::operand_count; ++k) origins_.of[k] = tile.region_of(k).origin;
    if (types::writes) storer_ = tile_storer(tile, bits);
    share_elements(tile, bits);
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 blocks() const noexcept { return blocks_; }
  [[nodiscard]] int shared_bytes() const noexcept { return shared_bytes_; }

  template <class Team, class Function>
  DEVSPAN_DETAIL_INLINE void run(u32 block, const Team& team, Function& function) const {
    u32 index[] = {block};
    addresses<types::operand_count> corners[1];
    const u32 ends = tiles_.locate(index, corners);
    const auto& corner = corners[0].of;
    places origin;
    DEVSPAN_DETAIL_UNROLL
    for (std::size_t k = 0; k < operand_count; ++k) {
      origin.of[k] = offset_by(offset_by(team.shared(), origins_.of[k]), corner[k] % sector_bytes);
    }

    team.each([&]([[maybe_unused]] u32 thread) {
      DEVSPAN_DETAIL_UNROLL
      for (std::size_t k = types::reads ? 0 : 1; k < operand_count; ++k) {
        loaders_[k].run({corner[k], origin.of[k], 0}, ends, thread);
      }
      wait_for_chunks();
    });
    team.sync();
    team.each([&](u32 thread) {
      DEVSPAN_DETAIL_ROLLED
      for (u32 item = thread; item < items_; item += threads) {
        compute(function, origin, ends, item);
      }
    });
    team.sync();
    if constexpr (types::writes) {
      team.each([&](u32 thread) {
        storer_.run<alignof(leader)>({corner[0], origin.of[0], 0}, ends, thread);
      });
    }
  }

 private:
  static constexpr int unroll = types::widest <= 4    ? tuning::tile_elements
                                : types::widest <= 16 ? 2
                                                      : 1;

  /// Bytes of shared memory, for each operand.
  struct offsets {
    int of[operand_count];
  };

  struct places {
    shared_address of[operand_count];

    DEVSPAN_DETAIL_INLINE void advance(const offsets& strides, u32 count) noexcept {
      DEVSPAN_DETAIL_UNROLL
      for (std::size_t k = 0; k < operand_count; ++k) {
        of[k] = offset_by(of[k], static_cast<int>(count) * strides.of[k]);
      }
    }
  };

  template <class T>
  using elements = batch<bits_of<T>, unroll>;

  struct shared_axis {
    tile_axis axis;
    offsets strides;
  };

  /// Tiles that continue each other's runs are launched close together, so that a sector which
  /// they share is still in L2 for the second. A short axis delays the others least.
  DEVSPAN_DETAIL_COLD end_bits order_tiles(const tile_plan& tile) noexcept {
    end_bits bits{};
    int count = 0;
    const auto add = [&](int axis) {
      if (axis < 0 || !tile.is_cut(axis) || bits.of[axis] != 0) return;
      bits.of[axis] = 1U << count++;
      tiles_.add_axis(tile.layout(), axis, tile.tile_count(axis), tile.extent(axis));
      blocks_ *= static_cast<u32>(tile.tile_count(axis));
    };
    const int own = tile.first_cut(0);
    const index_t own_count = own < 0 ? 0 : tile.tile_count(own);
    for (int k = 1; k < types::operand_count; ++k) {
      const int cut = tile.first_cut(k);
      if (cut >= 0 && tile.tile_count(cut) * tuning::tile_order_bias < own_count) add(cut);
    }
    for (int k = 0; k < types::operand_count; ++k) add(tile.first_cut(k));
    for (int axis = 0; axis < tile.layout().rank; ++axis) add(axis);
    return bits;
  }

  /// A thread decodes one place in the other axes, and loops along the longest. If that is an
  /// operand's fastest, up to four threads take turns along it, so that a warp covers a 4 x 8
  /// patch, which spreads over the banks in either operand's order.
  DEVSPAN_DETAIL_COLD void share_elements(const tile_plan& tile, const end_bits& bits) noexcept {
    const auto entry = [&](int axis) {
      shared_axis result{{tile, bits, axis}, {}};
      for (int k = 0; k < types::operand_count; ++k) {
        result.strides.of[k] = tile.region_of(k).shared_strides[axis];
      }
      return result;
    };
    int longest = 0;
    for (int axis = 0; axis < tile.layout().rank; ++axis) {
      if (tile.extent(axis) > tile.extent(longest)) longest = axis;
    }
    loop_ = entry(longest);
    for (int axis = 0; axis < tile.layout().rank; ++axis) {
      if (axis != longest && tile.extent(axis) > 1) others_[other_count_++] = entry(axis);
    }
    const index_t length = tile.extent(longest);
    for (int k = 0; k < types::operand_count; ++k) {
      const tile_plan::region& part = tile.region_of(k);
      if (part.axis_count > 0 && part.axes[0] == longest)
        turn_bits_ = length >= 32 ? 2 : length >= 16 ? 1 : 0;
    }
    const index_t starts = tile.size() / length << turn_bits_;
    const index_t repeats = larger<index_t>(smaller(threads / starts, length >> turn_bits_), 1);
    items_ = static_cast<u32>(starts * repeats);
    loop_step_ = static_cast<u32>(repeats) << turn_bits_;
    for (std::size_t k = 0; k < operand_count; ++k)
      jump_.of[k] = loop_.strides.of[k] * static_cast<int>(loop_step_);
  }

  template <class Function>
  DEVSPAN_DETAIL_INLINE void compute(Function& function, places at, u32 ends, u32 item) const {
    u32 index = item >> turn_bits_;
    const u32 turn = item - (index << turn_bits_);
    bool exists = true;
    DEVSPAN_DETAIL_ROLLED
    for (int a = 0; a < other_count_; ++a) {
      const u32 digit = others_[a].axis.extent.take_digit(index);
      exists = exists && digit < others_[a].axis.limit(ends);
      at.advance(others_[a].strides, digit);
    }
    if (!exists) return;

    u32 position = (index << turn_bits_) + turn;
    at.advance(loop_.strides, position);
    const u32 limit = loop_.axis.limit(ends);
    DEVSPAN_DETAIL_ROLLED
    for (; position + (unroll - 1) * loop_step_ < limit; position += unroll * loop_step_) {
      finish(function, at.of[0], jump_.of[0],
             types::reads ? fetch<leader>(at.of[0], jump_.of[0]) : elements<leader>{},
             fetch<In>(at.of[I + 1], jump_.of[I + 1])...);
      at.advance(jump_, unroll);
    }
    DEVSPAN_DETAIL_ROLLED
    for (; position < limit; position += loop_step_) {
      types::run_at(function, at.of[0], at.of[I + 1]...);
      at.advance(jump_, 1);
    }
  }

  template <class T>
  DEVSPAN_DETAIL_INLINE static auto fetch(shared_address first, int jump) noexcept {
    elements<T> result;
    DEVSPAN_DETAIL_UNROLL
    for (int i = 0; i < unroll; ++i, first = offset_by(first, jump))
      result.items[i] = load<bits_of<T>>(first);
    return result;
  }

  template <class Function>
  DEVSPAN_DETAIL_INLINE static void finish(Function& function, shared_address first, int jump,
                                           const elements<leader>& old,
                                           const elements<In>&... inputs) {
    DEVSPAN_DETAIL_UNROLL
    for (int i = 0; i < unroll; ++i, first = offset_by(first, jump)) {
      types::finish(function, first, old.items[i], inputs.items[i]...);
    }
  }

  int shared_bytes_;
  u32 blocks_ = 1;
  u32 items_ = 0;
  u32 turn_bits_ = 0;
  u32 loop_step_ = 0;
  int other_count_ = 0;
  shared_axis loop_;
  shared_axis others_[max_tile_rank - 1];
  offsets jump_;
  offsets origins_;
  tile_loader loaders_[operand_count];
  tile_storer storer_;
  index_map<types::operand_count> tiles_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
