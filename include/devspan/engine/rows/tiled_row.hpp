// A row, or one part of it, in a tile in shared memory, as a few lanes of a warp visit it.
#pragma once

#include "devspan/engine/rows/column_sums.hpp"
#include "devspan/engine/rows/row.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// One thread's elements of an operand. Indices and partial sums are not in shared memory.
template <class Operand>
struct tiled_elements {
  static constexpr bool is_staged = !Operand::is_index && !is_column_sum<Operand>;
  using address = conditional<is_staged, shared_address, uintptr>;

  address next;
  address step;

  /// Gives the place of the next element, and moves on.
  DEVSPAN_DETAIL_INLINE address take_place() noexcept {
    const address place = next;
    next += step;
    return place;
  }

  DEVSPAN_DETAIL_INLINE auto take() noexcept {
    return detail::recast<typename Operand::value>(fetch_element<Operand>(take_place()));
  }
};

/// If `Least` is 2 or 4, the row has one thread, and at least so many elements but not twice as
/// many. Loops would cost such a row more than its work. Otherwise `Least` is 0.
template <int Least, class Side, class Group, class Outputs, class Inputs>
class tiled_row;

template <int Least, class Side, class Group, class... Out, class... In>
class tiled_row<Least, Side, Group, type_list<Out...>, type_list<In...>> {
 public:
  using side = Side;
  using outputs = type_list<Out...>;
  using operands = bundle<tagged<Out, tiled_elements<Out>>..., tagged<In, tiled_elements<In>>...>;

  /// The thread has `count` of the row's `length` elements.
  DEVSPAN_DETAIL_INLINE tiled_row(const operands& all, Group& group, u32 count, index_t length,
                                  index_t number) noexcept
      : all_(all), group_(group), count_(count), length_(length), number_(number) {}

  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t size() const noexcept { return length_; }
  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t index() const noexcept { return number_; }
  [[nodiscard]] DEVSPAN_DETAIL_INLINE bool is_written() const noexcept { return is_written_; }

  template <class Reducer>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE typename Reducer::state fold(const Reducer& how) const {
    [[maybe_unused]] operands at = all_;
    typename Reducer::state total = how.identity();
    for_each_batch([&](auto size) {
      auto stretch = how.map(entry<In>(at).take()...);
      DEVSPAN_DETAIL_UNROLL
      for (int i = 1; i < decltype(size)::value; ++i) how.add(stretch, entry<In>(at).take()...);
      total = how.combine(total, stretch);
    });
    if constexpr (Least == 0) total = group_.all_reduce(how, total);
    return total;
  }

  template <class Action>
  DEVSPAN_DETAIL_INLINE void write(const Action& action) {
    operands at = all_;
    for_each_batch([&](auto size) {
      batch<results<Out...>, decltype(size)::value> made;
      DEVSPAN_DETAIL_UNROLL
      for (auto& each : made.items) each = action(entry<In>(at).take()...);
      DEVSPAN_DETAIL_UNROLL
      for (const auto& each : made.items)
        (deposit<Out>(entry<Out>(at).take_place(), entry<Out>(each)), ...);
    });
    is_written_ = true;
  }

 private:
  /// Calls `visit(size)` for the thread's elements, a few at a time, so that their loads overlap.
  template <class Visit>
  DEVSPAN_DETAIL_INLINE void for_each_batch(const Visit& visit) const {
    if constexpr (Least == 0) {
      DEVSPAN_DETAIL_ROLLED
      for (u32 left = count_ / 4; left > 0; --left) visit(std::integral_constant<int, 4>{});
    }
    if constexpr (Least == 4) visit(std::integral_constant<int, 4>{});
    if (Least == 2 || (count_ & 2) != 0) visit(std::integral_constant<int, 2>{});
    if ((count_ & 1) != 0) visit(std::integral_constant<int, 1>{});
  }

  const operands& all_;
  Group& group_;
  u32 count_;
  index_t length_;
  index_t number_;
  bool is_written_ = false;
};

}  // namespace detail
DEVSPAN_DETAIL_END
