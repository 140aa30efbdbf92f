// What the four walkers share.
//
// A walker is the body of a kernel, with its run-time shape as data:
//
//   explicit walker(const plan&);
//   static constexpr int threads;    u32 blocks() const;    int shared_bytes() const;
//   void run(u32 block, const Team& team, Function& function) const;
//
// `run` calls the function once for each of the block's elements, and stores the results. The team
// supplies the threads: `team.each(step)` runs `step(thread)` on all of them, `team.sync()` is a
// barrier and `team.shared()` is the address of shared memory. A team of one CPU thread lets tests
// step a kernel.
#pragma once

#include <utility>

#include "devspan/engine/elements/pack.hpp"
#include "devspan/engine/walkers/index_map.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

// A plan's leader is plainly written, unless its type is wrapped in one of these. Where it is read,
// its element is the function's last argument.

/// Read and then written, as by `axpy`.
template <class T>
struct updated;

/// Only read, by a function that accumulates.
template <class T>
struct only_read;

template <class T, bool Reads = false, bool Writes = true>
struct leader_role {
  using leader = T;
  static constexpr bool reads = Reads;
  static constexpr bool writes = Writes;
};
template <class T>
struct leader_role<updated<T>> : leader_role<T, true, true> {};
template <class T>
struct leader_role<only_read<T>> : leader_role<T, true, false> {};

/// The element types of a call, and what follows from them.
template <class Out, class... In>
struct signature : leader_role<Out> {
  using leader = typename leader_role<Out>::leader;
  using leader_role<Out>::reads;
  using leader_role<Out>::writes;

  static constexpr int operand_count = 1 + static_cast<int>(sizeof...(In));
  static constexpr int widest = [] {
    int size = size_of<leader>;
    for (const int other : {1, size_of<In>...}) size = larger(size, other);
    return size;
  }();

  /// Whether elements can travel in packs of at most 16 bytes.
  static constexpr bool is_packable = ((16 % sizeof(In) == 0) && ... && (16 % sizeof(leader) == 0));
  static constexpr int pack_length = is_packable ? 16 / widest : 1;

  /// Whether elements can pass through shared memory, which is aligned to 16 bytes.
  static constexpr bool is_stageable =
      ((alignof(In) <= 16) && ... && (alignof(leader) <= 16)) && widest <= 64;

  /// The packs, up to four, that a thread needs to have `bytes` of loads in flight.
  static constexpr std::size_t packs_for(int bytes) noexcept {
    const int each = pack_length * ((reads ? size_of<leader> : 0) + ... + size_of<In>);
    return static_cast<std::size_t>(larger(1, smaller(4, bytes / larger(each, 1))));
  }

  template <class T>
  using pack_of = pack<size_of<T>, pack_length>;

  /// The function's result, as bits, for elements given as bits.
  template <class Function, class Old, class... Bits>
  DEVSPAN_DETAIL_INLINE static bits_of<leader> call(Function& function,
                                                    [[maybe_unused]] const Old& old,
                                                    const Bits&... inputs) {
    if constexpr (!writes) {
      function(recast<In>(inputs)..., recast<leader>(old));
      return {};
    } else if constexpr (reads) {
      return recast<bits_of<leader>>(
          static_cast<leader>(function(recast<In>(inputs)..., recast<leader>(old))));
    } else {
      return recast<bits_of<leader>>(static_cast<leader>(function(recast<In>(inputs)...)));
    }
  }

  /// The leader's bits at `place`, if it is read at all.
  template <class Place>
  DEVSPAN_DETAIL_INLINE static bits_of<leader> old_at(Place place) noexcept {
    return reads ? load<bits_of<leader>>(place) : bits_of<leader>{};
  }

  /// Calls the function, and stores the result at `place`.
  template <class Function, class Place>
  DEVSPAN_DETAIL_INLINE static void finish(Function& function, Place place,
                                           const bits_of<leader>& old,
                                           const bits_of<In>&... inputs) {
    const auto result = call(function, old, inputs...);
    if (writes) store(place, result);
  }

  /// The same for a whole pack.
  template <class Function>
  DEVSPAN_DETAIL_INLINE static void finish_pack(Function& function, uintptr place,
                                                const pack_of<leader>& old,
                                                const pack_of<In>&... inputs) {
    pack_of<leader> result;
    DEVSPAN_DETAIL_UNROLL
    for (int i = 0; i < pack_length; ++i) {
      result.set(i, recast<typename pack_of<leader>::element>(
                        call(function, old.get(i), inputs.get(i)...)));
    }
    if (writes) result.store_to(place);
  }

  /// One element, from memory to memory.
  template <class Function, class Place, class... Places>
  DEVSPAN_DETAIL_INLINE static void run_at(Function& function, Place place, Places... inputs) {
    finish(function, place, old_at(place), load<bits_of<In>>(inputs)...);
  }
};

/// Values that a thread holds side by side, so that their loads overlap.
template <class T, std::size_t Count>
struct batch {
  T items[Count];
};

/// Lets a walker expand its inputs together with their operand numbers, less one.
template <template <class, class, class...> class Walker, class Out, class... In>
using walker_for = Walker<std::index_sequence_for<In...>, Out, In...>;

}  // namespace detail
DEVSPAN_DETAIL_END
