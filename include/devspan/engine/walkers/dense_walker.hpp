// Every operand is one aligned block of memory: 16 bytes an access, and no index to decode.
#pragma once

#include "devspan/engine/walkers/walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

inline constexpr index_t max_dense_launch_size = index_t{1} << 37;

inline bool suits_dense(const plan& layout, int pack_length) noexcept {
  if (layout.rank != 1 || layout.extents[0] > max_dense_launch_size) return false;
  for (int k = 0; k < layout.operand_count; ++k) {
    const plan::operand& operand = layout.operands[k];
    if (operand.strides[0] != operand.element_size) return false;
    if ((operand.address & magnitude(pack_length * operand.element_size - 1)) != 0) return false;
  }
  return true;
}

template <class Outputs, class Inputs>
class dense_walker;

template <class... Out, class... In>
class dense_walker<type_list<Out...>, type_list<In...>> {
  using types = operand_types<type_list<Out...>, type_list<In...>>;
  static constexpr auto length = static_cast<u32>(types::pack_length);
  static constexpr std::size_t packs = types::packs_for(tuning::dense_thread_bytes);

 public:
  static constexpr int threads = tuning::dense_threads;

  explicit dense_walker(const plan& layout) noexcept
      : at_{{layout.operands[Out::number].address..., layout.operands[In::number].address...}},
        size_(magnitude(layout.extents[0])) {}

  [[nodiscard]] u32 blocks() const noexcept {
    return static_cast<u32>(ceil_div<uintptr>(size_, block_length));
  }
  [[nodiscard]] static constexpr int shared_bytes() noexcept { return 0; }

  template <class Team, class Action>
  DEVSPAN_DETAIL_INLINE void run(u32 block, const Team& team, Action& action) const {
    team.each([&](u32 thread) {
      // In the last block fewer threads have packs, and the elements left over go one to a thread.
      const uintptr start = block * block_length;
      const auto count = static_cast<u32>(smaller<uintptr>(size_ - start, block_length));
      const u32 workers = count / share;
      if (thread < workers) {
        const course mine{start + u32{thread * length}, workers * length};
        finish(action, mine, fetch<In>(mine)...);
      }
      if (thread < count % share)
        types::run_at(action, place_of(start + u32{workers * share} + thread));
    });
  }

 private:
  static constexpr auto share = static_cast<u32>(packs * length);  ///< a thread's elements
  static constexpr uintptr block_length = uintptr{threads} * share;
  static_assert(share <= threads);

  /// Where a thread's packs are, in elements.
  struct course {
    uintptr first;
    u32 step;
  };

  [[nodiscard]] DEVSPAN_DETAIL_INLINE element_place<types::count> place_of(
      uintptr element) const noexcept {
    return {at_, element};
  }

  template <class Input>
  using packs_of = batch<typename types::template pack_of<Input>, packs>;

  template <class Input>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE packs_of<Input> fetch(const course& mine) const noexcept {
    packs_of<Input> result;
    DEVSPAN_DETAIL_UNROLL
    for (std::size_t p = 0; p < packs; ++p) {
      const uintptr place = place_of(mine.first + p * mine.step)(Input{});
      if constexpr (Input::is_index) {
        result.items[p] = {{place, 1, 0}};
      } else {
        result.items[p] = types::template pack_of<Input>::load_from(place);
      }
    }
    return result;
  }

  template <class Action>
  DEVSPAN_DETAIL_INLINE void finish(Action& action, const course& mine,
                                    const packs_of<In>&... inputs) const {
    DEVSPAN_DETAIL_UNROLL
    for (std::size_t p = 0; p < packs; ++p) {
      types::finish_pack(action, place_of(mine.first + p * mine.step), inputs.items[p]...);
    }
  }

  addresses<types::count> at_;
  uintptr size_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
