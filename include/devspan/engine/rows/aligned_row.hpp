// Aligned rows: the usual case, in which every operand's rows are whole, aligned packs, or one
// repeated element. A thread then has the same columns of every row, and none is loose. The held
// kernel and the summing kernel take only such rows.
#pragma once

#include "devspan/engine/rows/row.hpp"
#include "devspan/engine/rows/seating.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Whether operand `k` is an input with one element for a whole row.
inline bool is_uniform(const rows_plan& whole, int k) noexcept {
  return whole.rows.operands[k].use == role::read && whole.steps[k] == 0;
}

/// Whether operand `k` differs from row to row.
inline bool varies_by_row(const plan& rows, int k) noexcept {
  for (int axis = 0; axis < rows.rank; ++axis) {
    if (rows.operands[k].strides[axis] != 0) return true;
  }
  return false;
}

DEVSPAN_DETAIL_COMPACT inline bool are_aligned(const rows_plan& whole, const plan& rows,
                                               index_t pack_length) noexcept {
  if (whole.length == 0 || whole.length % pack_length != 0) return false;
  for (int k = 0; k < whole.row_operands; ++k) {
    const plan::operand& operand = rows.operands[k];
    if (operand.use == role::index || is_uniform(whole, k)) continue;
    const index_t access_bytes = smaller<index_t>(pack_length * operand.element_size, chunk_bytes);
    const bool starts_aligned = row_start_bits(rows, k) % magnitude(access_bytes) == 0;
    if (whole.steps[k] != operand.element_size || !starts_aligned) return false;
  }
  return true;
}

/// The elements in a pack: 16 bytes of the narrowest operand, unless that is over 32 of another.
template <class... Operands>
inline constexpr int aligned_pack_length = [] {
  int most = chunk_bytes;
  int wanted = 1;
  for (const int size : {Operands::memory_size...}) {
    if (size == 0) continue;
    most = smaller(most, 2 * chunk_bytes / size);
    wanted = larger(wanted, chunk_bytes / size);
  }
  return larger(smaller(most, wanted), 1);
}();

template <class Operand, int Length>
using aligned_pack = conditional<Operand::is_index, index_pack, pack<Operand::size, Length>>;

template <class Side, class Group, class Packs, class Outputs, class Inputs>
class aligned_row;

/// `Packs` are one thread's. They have a `pack_length`; `for_each(visit)`, which calls
/// `visit(slot, packs...)` with a pack of each input; and `write<Output>(slot, pack)`.
template <class Side, class Group, class Packs, class... Out, class... In>
class aligned_row<Side, Group, Packs, type_list<Out...>, type_list<In...>> {
  static constexpr int pack_length = Packs::pack_length;

 public:
  using side = Side;
  using outputs = type_list<Out...>;

  DEVSPAN_DETAIL_INLINE aligned_row(const Packs& mine, Group& group, index_t length,
                                    index_t number) noexcept
      : mine_(mine), group_(group), length_(length), number_(number) {}

  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t size() const noexcept { return length_; }
  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t index() const noexcept { return number_; }

  template <class Reducer>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE typename Reducer::state fold(const Reducer& how) const {
    typename Reducer::state total = how.identity();
    mine_.for_each([&](auto /*slot*/, const auto&... packs) {
      total = how.combine(total, fold_packs<pack_length>(type_list<In...>{}, how, packs...));
    });
    return group_.all_reduce(how, total);
  }

  template <class Action>
  DEVSPAN_DETAIL_INLINE void write(const Action& action) const {
    mine_.for_each([&](auto slot, const auto&... packs) {
      bundle<tagged<Out, aligned_pack<Out, pack_length>>...> made;
      DEVSPAN_DETAIL_UNROLL
      for (int i = 0; i < pack_length; ++i) {
        const results<Out...> each = action(detail::recast<typename In::value>(packs.get(i))...);
        (entry<Out>(made).set(i, recast<blob<Out::size>>(entry<Out>(each))), ...);
      }
      (mine_.template write<Out>(slot, entry<Out>(made)), ...);
    });
  }

 private:
  const Packs& mine_;
  Group& group_;
  index_t length_;
  index_t number_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
