// The operands disagree on the fastest axis, or their rows are short.
//
// A block copies a tile of each input to shared memory, computes there, and copies the output back.
// Each copy follows its own operand's layout, so global memory sees only wide, neighbouring
// accesses.
#pragma once

#include "devspan/algorithms/tile_mover.hpp"
#include "devspan/algorithms/walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Indices, class Out, class... In>
class tile_walker;

template <std::size_t... I, class Out, class... In>
class tile_walker<std::index_sequence<I...>, Out, In...> {
  using types = signature<Out, In...>;
  static constexpr auto operand_count = static_cast<std::size_t>(types::operand_count);

 public:
  static constexpr int threads = tuning::tile_threads;

  DEVSPAN_DETAIL_COLD explicit tile_walker(const tile_plan& tile) noexcept
      : shared_bytes_(tile.shared_bytes()), tiles_(tile.layout()) {
    const end_bits bits = order_tiles(tile);
    for (int k = 0; k < types::operand_count; ++k) {
      movers_[k] = tile_mover(tile, bits, k, k == 0 ? direction::out : direction::in);
    }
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
    unsigned char* const shared = team.shared();

    team.each([&]([[maybe_unused]] u32 thread) {
      (movers_[I + 1].template move<direction::in, alignof(In)>(shared, corner[I + 1], ends,
                                                                thread),
       ...);
      wait_for_chunks();
    });
    team.sync();
    team.each([&](u32 thread) {
      const offsets origin{
          {movers_[0].shared_origin(corner[0]), movers_[I + 1].shared_origin(corner[I + 1])...}};
      DEVSPAN_DETAIL_ROLLED
      for (u32 item = thread; item < items_; item += threads) {
        compute(function, shared, origin, ends, item);
      }
    });
    team.sync();
    if constexpr (types::stores) {
      team.each([&](u32 thread) {
        movers_[0].template move<direction::out, alignof(Out)>(shared, corner[0], ends, thread);
      });
    }
  }

 private:
  static constexpr int unroll = types::widest <= 4 ? 4 : types::widest <= 16 ? 2 : 1;

  /// One place in shared memory, or one stride there, for each operand.
  struct offsets {
    int of[operand_count];

    DEVSPAN_DETAIL_INLINE void advance(const offsets& strides, u32 count) noexcept {
      DEVSPAN_DETAIL_UNROLL
      for (std::size_t k = 0; k < operand_count; ++k)
        of[k] += static_cast<int>(count) * strides.of[k];
    }
  };

  struct shared_axis {
    tile_axis axis;
    offsets strides;
  };

  /// Tiles that continue each other's runs are launched close together, so that a sector which
  /// they share is still in L2 for the second.
  end_bits order_tiles(const tile_plan& tile) noexcept {
    end_bits bits{};
    int count = 0;
    const auto add = [&](int axis) {
      if (axis < 0 || !tile.is_cut(axis) || bits.of[axis] != 0) return;
      bits.of[axis] = 1U << count++;
      tiles_.add_axis(tile.layout(), axis, tile.tile_count(axis), tile.extent(axis));
      blocks_ *= static_cast<u32>(tile.tile_count(axis));
    };
    for (int k = 0; k < types::operand_count; ++k) add(tile.first_cut(k));
    for (int axis = 0; axis < tile.layout().rank; ++axis) add(axis);
    return bits;
  }

  /// A thread decodes one place in the other axes, and loops along the longest. Up to four threads
  /// take turns along that one, so that a warp covers a 4 x 8 patch, which spreads over the banks
  /// in either operand's order.
  void share_elements(const tile_plan& tile, const end_bits& bits) noexcept {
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
    turn_bits_ = length >= 32 ? 2 : length >= 16 ? 1 : 0;
    const index_t places = tile.size() / length << turn_bits_;
    const index_t repeats = larger<index_t>(smaller(threads / places, length >> turn_bits_), 1);
    items_ = static_cast<u32>(places * repeats);
    loop_step_ = static_cast<u32>(repeats) << turn_bits_;
  }

  template <class Function>
  DEVSPAN_DETAIL_INLINE void compute(Function& function, unsigned char* shared, offsets at,
                                     u32 ends, u32 item) const {
    u32 index = item >> turn_bits_;
    const u32 turn = item - (index << turn_bits_);
    bool exists = true;
    DEVSPAN_DETAIL_UNROLL
    for (int a = 0; a < max_tile_rank - 1; ++a) {
      if (a == other_count_) break;
      const u32 digit = others_[a].axis.extent.take_digit(index);
      exists = exists && digit < others_[a].axis.limit(ends);
      at.advance(others_[a].strides, digit);
    }
    if (!exists) return;

    u32 position = (index << turn_bits_) + turn;
    at.advance(loop_.strides, position);
    offsets jump{};
    jump.advance(loop_.strides, loop_step_);
    const u32 limit = loop_.axis.limit(ends);
    DEVSPAN_DETAIL_ROLLED
    for (; position + (unroll - 1) * loop_step_ < limit; position += unroll * loop_step_) {
      finish(function, shared + at.of[0], jump.of[0],
             fetch<In>(shared + at.of[I + 1], jump.of[I + 1])...);
      at.advance(jump, unroll);
    }
    DEVSPAN_DETAIL_ROLLED
    for (; position < limit; position += loop_step_) {
      types::call_at(function, shared + at.of[0], (shared + at.of[I + 1])...);
      at.advance(jump, 1);
    }
  }

  template <class T>
  DEVSPAN_DETAIL_INLINE static auto fetch(const unsigned char* first, int jump) noexcept {
    batch<bits_of<T>, unroll> result;
    DEVSPAN_DETAIL_UNROLL
    for (int i = 0; i < unroll; ++i, first += jump) result.items[i] = load<bits_of<T>>(first);
    return result;
  }

  template <class Function>
  DEVSPAN_DETAIL_INLINE static void finish(Function& function, unsigned char* first, int jump,
                                           const batch<bits_of<In>, unroll>&... inputs) {
    DEVSPAN_DETAIL_UNROLL
    for (int i = 0; i < unroll; ++i, first += jump) {
      const auto result = types::call(function, inputs.items[i]...);
      if (types::stores) store(first, result);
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
  tile_mover movers_[operand_count];
  index_map<types::operand_count> tiles_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
