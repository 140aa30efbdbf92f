// Any layout and any element type, one element at a time.
#pragma once

#include "devspan/engine/tuning.hpp"
#include "devspan/engine/walkers/walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Indices, class Out, class... In>
class general_walker;

template <std::size_t... I, class Out, class... In>
class general_walker<std::index_sequence<I...>, Out, In...> {
  using types = signature<Out, In...>;
  using leader = typename types::leader;
  static constexpr std::size_t count = types::widest <= 4 ? 4 : types::widest <= 16 ? 2 : 1;
  using places = addresses<types::operand_count>[count];

 public:
  static constexpr int threads = types::writes ? tuning::general_threads : tuning::reduce_threads;

  explicit general_walker(const plan& layout) noexcept
      : size_(static_cast<u32>(layout.size())), map_(layout) {
    for (int axis = 0; axis < layout.rank; ++axis)
      map_.add_axis(layout, axis, layout.extents[axis]);
  }

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 blocks() const noexcept {
    return ceil_div<u32>(size_, threads * count);
  }
  [[nodiscard]] static constexpr int shared_bytes() noexcept { return 0; }

  template <class Team, class Function>
  DEVSPAN_DETAIL_INLINE void run(u32 block, const Team& team, Function& function) const {
    team.each([&](u32 thread) {
      const u32 first = block * u32{threads * count} + thread;
      u32 indices[count];
      DEVSPAN_DETAIL_UNROLL
      for (u32 i = 0; i < count; ++i) indices[i] = first + i * threads;
      places at;
      map_.locate(indices, at);
      finish(function, first, at, types::reads ? fetch<leader>(first, at, 0) : elements<leader>{},
             fetch<In>(first, at, I + 1)...);
    });
  }

 private:
  template <class T>
  using elements = batch<bits_of<T>, count>;

  template <class T>
  DEVSPAN_DETAIL_INLINE auto fetch(u32 first, const places& at, std::size_t k) const noexcept {
    elements<T> result{};
    DEVSPAN_DETAIL_UNROLL
    for (u32 i = 0; i < count; ++i) {
      if (first + i * threads < size_) result.items[i] = load<bits_of<T>>(at[i].of[k]);
    }
    return result;
  }

  template <class Function>
  DEVSPAN_DETAIL_INLINE void finish(Function& function, u32 first, const places& at,
                                    const elements<leader>& old,
                                    const elements<In>&... inputs) const {
    DEVSPAN_DETAIL_UNROLL
    for (u32 i = 0; i < count; ++i) {
      if (first + i * threads >= size_) return;
      types::finish(function, at[i].of[0], old.items[i], inputs.items[i]...);
    }
  }

  u32 size_;
  index_map<types::operand_count> map_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
