// Every operand is one aligned block of memory: 16 bytes an access, and no index to decode.
#pragma once

#include "devspan/engine/tuning.hpp"
#include "devspan/engine/walkers/walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Indices, class Out, class... In>
class dense_walker;

template <std::size_t... I, class Out, class... In>
class dense_walker<std::index_sequence<I...>, Out, In...> {
  using types = signature<Out, In...>;
  using leader = typename types::leader;
  static constexpr auto length = static_cast<u32>(types::pack_length);
  static constexpr std::size_t packs =
      types::packs_for(types::writes ? tuning::dense_thread_bytes : tuning::reduce_thread_bytes);

 public:
  static constexpr int threads = types::writes ? tuning::dense_threads : tuning::reduce_threads;

  explicit dense_walker(const plan& layout) noexcept
      : at_{{layout.operands[0].address, layout.operands[I + 1].address...}},
        size_(magnitude(layout.extents[0])) {}

  [[nodiscard]] DEVSPAN_DETAIL_INLINE u32 blocks() const noexcept {
    return static_cast<u32>(ceil_div<uintptr>(size_, block_length));
  }
  [[nodiscard]] static constexpr int shared_bytes() noexcept { return 0; }

  template <class Team, class Function>
  DEVSPAN_DETAIL_INLINE void run(u32 block, const Team& team, Function& function) const {
    team.each([&](u32 thread) {
      // In the last block fewer threads have packs, and the elements left over go one to a thread.
      const uintptr start = block * block_length;
      const auto count = static_cast<u32>(smaller<uintptr>(size_ - start, block_length));
      const u32 workers = count / share;
      if (thread < workers) {
        const course mine{start + u32{thread * length}, workers * length};
        finish(function, mine, types::reads ? fetch<leader>(at_.of[0], mine) : packs_of<leader>{},
               fetch<In>(at_.of[I + 1], mine)...);
      }
      if (thread < count % share) {
        const uintptr i = start + u32{workers * share} + thread;
        types::run_at(function, at_.of[0] + i * sizeof(leader), at_.of[I + 1] + i * sizeof(In)...);
      }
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

    template <class T>
    [[nodiscard]] DEVSPAN_DETAIL_INLINE uintptr offset(std::size_t p) const noexcept {
      return (first + p * step) * sizeof(T);
    }
  };

  template <class T>
  using packs_of = batch<typename types::template pack_of<T>, packs>;

  template <class T>
  DEVSPAN_DETAIL_INLINE static packs_of<T> fetch(uintptr origin, const course& mine) noexcept {
    packs_of<T> result;
    DEVSPAN_DETAIL_UNROLL
    for (std::size_t p = 0; p < packs; ++p) {
      result.items[p] = types::template pack_of<T>::load_from(origin + mine.template offset<T>(p));
    }
    return result;
  }

  template <class Function>
  DEVSPAN_DETAIL_INLINE void finish(Function& function, const course& mine,
                                    const packs_of<leader>& old,
                                    const packs_of<In>&... inputs) const {
    DEVSPAN_DETAIL_UNROLL
    for (std::size_t p = 0; p < packs; ++p) {
      types::finish_pack(function, at_.of[0] + mine.template offset<leader>(p), old.items[p],
                         inputs.items[p]...);
    }
  }

  addresses<types::operand_count> at_;
  uintptr size_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
