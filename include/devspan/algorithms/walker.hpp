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
// barrier and `team.shared()` is shared memory. A team of one CPU thread lets tests step a kernel.
#pragma once

#include <utility>

#include "devspan/algorithms/index_map.hpp"
#include "devspan/algorithms/pack.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// In place of the output type, for a function that only accumulates. The plan's leader, of type
/// `T`, then sets the order and is not written.
template <class T>
struct no_output {
  bits_of<T> unused;
};

template <class Out>
inline constexpr bool is_stored = true;
template <class T>
inline constexpr bool is_stored<no_output<T>> = false;

/// The element types of a call, and what follows from them.
template <class Out, class... In>
struct signature {
  static constexpr int operand_count = 1 + static_cast<int>(sizeof...(In));
  static constexpr bool stores = is_stored<Out>;

  static constexpr int widest = [] {
    int size = size_of<Out>;
    for (const int other : {1, size_of<In>...}) size = larger(size, other);
    return size;
  }();

  /// Whether elements can travel in packs of at most 16 bytes.
  static constexpr bool is_packable = ((16 % sizeof(In) == 0) && ... && (16 % sizeof(Out) == 0));
  static constexpr int pack_length = is_packable ? 16 / widest : 1;
  static constexpr int pack_input_bytes = pack_length * (0 + ... + size_of<In>);

  /// Whether elements can pass through shared memory, which is aligned to 16 bytes.
  static constexpr bool is_stageable =
      ((alignof(In) <= 16) && ... && (alignof(Out) <= 16)) && widest <= 64;

  /// The packs that a thread needs to have `bytes` of input in flight.
  static constexpr std::size_t packs_for(int bytes) noexcept {
    return static_cast<std::size_t>(larger(1, smaller(4, bytes / larger(pack_input_bytes, 1))));
  }

  template <class T>
  using pack_of = pack<size_of<T>, pack_length>;

  /// The function's result, as bits, for inputs given as bits.
  template <class Function, class... Bits>
  DEVSPAN_DETAIL_INLINE static bits_of<Out> call(Function& function, const Bits&... inputs) {
    if constexpr (stores) {
      return recast<bits_of<Out>>(static_cast<Out>(function(recast<In>(inputs)...)));
    } else {
      function(recast<In>(inputs)...);
      return {};
    }
  }

  /// The same for those elements of a pack whose bit is set in `mask`.
  template <class Function>
  DEVSPAN_DETAIL_INLINE static auto call_each(Function& function, u32 mask,
                                              const pack_of<In>&... inputs) {
    pack_of<Out> result;
    DEVSPAN_DETAIL_UNROLL
    for (int i = 0; i < pack_length; ++i) {
      if ((mask >> i & 1U) == 0) continue;
      result.set(i, recast<typename pack_of<Out>::element>(call(function, inputs.get(i)...)));
    }
    return result;
  }

  /// One element, from memory to memory.
  template <class Function, class Place, class... Places>
  DEVSPAN_DETAIL_INLINE static void call_at(Function& function, Place output, Places... inputs) {
    const auto result = call(function, load<bits_of<In>>(inputs)...);
    if constexpr (stores) store(output, result);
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
