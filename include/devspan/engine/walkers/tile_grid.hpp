// The tiles that cover a plan: their order, where each lies, and the loading of its inputs.
#pragma once

#include "devspan/engine/walkers/tile_mover.hpp"
#include "devspan/engine/walkers/walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The axes that the tile cuts, in the order in which tiles are numbered along them.
struct tile_order {
  int axes[max_rank] = {};
  int count = 0;
  end_bits bits{};

  /// Adds an axis, unless it is -1, whole or there already.
  DEVSPAN_DETAIL_PLANNING void add(const tile_plan& tile, int axis) noexcept {
    if (axis < 0 || !tile.is_cut(axis) || bits.of[axis] != 0) return;
    bits.of[axis] = 1U << count;
    axes[count++] = axis;
  }

  /// Tiles that continue each other's runs are launched close together, so that a sector which
  /// they share is still in L2 for the second. A short axis delays the others least.
  DEVSPAN_DETAIL_PLANNING static tile_order along_runs(const tile_plan& tile) noexcept {
    const plan& layout = tile.layout();
    const int own = tile.first_cut(0);
    const index_t own_count = own < 0 ? 0 : tile.tile_count(own);
    tile_order order;
    for (int k = 1; k < layout.operand_count; ++k) {
      const int cut = tile.first_cut(k);
      const bool is_short = cut >= 0 && tile.tile_count(cut) * tuning::tile_order_bias < own_count;
      if (is_short) order.add(tile, cut);
    }
    for (int k = 0; k < layout.operand_count; ++k) order.add(tile, tile.first_cut(k));
    for (int axis = 0; axis < layout.rank; ++axis) order.add(tile, axis);
    return order;
  }
};

/// The first `Outputs` operands of the plan are written, and `In` are the others.
template <int Outputs, class... In>
class tile_grid {
  static constexpr int count = Outputs + static_cast<int>(sizeof...(In));

 public:
  /// Bytes of shared memory, for each operand.
  struct offsets {
    int of[static_cast<std::size_t>(count)];

    DEVSPAN_DETAIL_PLANNING static offsets along(const tile_plan& tile, int axis,
                                                 u32 steps = 1) noexcept {
      offsets result{};
      for (int k = 0; k < count; ++k) {
        result.of[k] = static_cast<int>(index_t{tile.region_of(k).shared_strides[axis]} * steps);
      }
      return result;
    }
  };

  /// One element of each operand, in shared memory.
  struct places {
    shared_address of[static_cast<std::size_t>(count)];

    template <class Operand>
    DEVSPAN_DETAIL_INLINE shared_address operator()(Operand /*which*/) const noexcept {
      return of[Operand::number];
    }

    DEVSPAN_DETAIL_INLINE void advance(const offsets& strides, u32 steps) noexcept {
      DEVSPAN_DETAIL_UNROLL
      for (int k = 0; k < count; ++k) of[k] += steps * static_cast<shared_address>(strides.of[k]);
    }
  };

  struct staged_tile {
    addresses<count> corners;  ///< of the regions, in global memory
    places regions;            ///< the same bytes in shared memory
    places first;              ///< each operand's first element; 0 for an index
    u32 ends;                  ///< along which axes this tile is the last
    u32 position;              ///< in a reduction, the number of its first result

    [[nodiscard]] DEVSPAN_DETAIL_INLINE tile_place corner(int k) const noexcept {
      return {corners.of[k], regions.of[k], 0};
    }
  };

  DEVSPAN_DETAIL_PLANNING tile_grid(const tile_plan& tile, const tile_order& order) noexcept
      : corners_(tile.layout()) {
    for (int at = 0; at < order.count; ++at) {
      const int axis = order.axes[at];
      corners_.add_axis(tile.layout(), axis, tile.tile_count(axis), tile.extent(axis),
                        tile.extent(axis) * tile.result_weight(axis));
      tile_count_ *= static_cast<u32>(tile.tile_count(axis));
    }
    for (int k = 0; k < count; ++k) {
      corners_.set_origin(k, tile.sources().corner(k));
      regions_.of[k] = tile.region_of(k).origin;
      firsts_.of[k] = tile.first_place(k);
      if (tile.sources().is_loaded(k)) loaders_[k - Outputs] = tile_loader(tile, order.bits, k);
    }
  }

  [[nodiscard]] u32 tile_count() const noexcept { return tile_count_; }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE staged_tile find(u32 number,
                                                       shared_address memory) const noexcept {
    const location<count> found = corners_.locate(number);
    staged_tile tile{found.at, {}, {}, found.ends, found.position};
    DEVSPAN_DETAIL_UNROLL
    for (int k = 0; k < count; ++k) {
      const shared_address in_step = offset_by(memory, found.at.of[k] % sector_bytes);
      tile.regions.of[k] = offset_by(in_step, regions_.of[k]);
      tile.first.of[k] = offset_by(in_step, firsts_.of[k]);
    }
    ((tile.first.of[In::number] = In::is_index ? 0 : tile.first.of[In::number]), ...);
    return tile;
  }

  /// One thread's part of the loads. A wait for the chunks and a barrier must follow.
  DEVSPAN_DETAIL_INLINE void start_loading([[maybe_unused]] const staged_tile& tile,
                                           [[maybe_unused]] u32 thread) const noexcept {
    [[maybe_unused]] constexpr int unroll =
        count == 1 ? 2 * tuning::tile_unroll : tuning::tile_unroll;
    ((In::is_index ? void()
                   : loaders_[In::number - Outputs].template run<unroll>(tile.corner(In::number),
                                                                         tile.ends, thread)),
     ...);
  }

 private:
  u32 tile_count_ = 1;
  offsets regions_;
  offsets firsts_;
  tile_loader loaders_[sizeof...(In) == 0 ? 1 : sizeof...(In)];
  index_map<count> corners_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
