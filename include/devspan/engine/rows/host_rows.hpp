// `transform_rows` on the CPU: one row after another, read again for each pass.
#pragma once

#include "devspan/engine/elements/host_access.hpp"
#include "devspan/engine/reduce/host_reduction.hpp"
#include "devspan/engine/rows/host_column_sums.hpp"
#include "devspan/engine/rows/row.hpp"
#include "devspan/engine/rows/rows_plan.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Outputs, class Inputs>
class host_row;

template <class... Out, class... In>
class host_row<type_list<Out...>, type_list<In...>> {
 public:
  using side = on_cpu;
  using outputs = type_list<Out...>;
  using sums = bundle<tagged<Out, host_column_sums<Out>>...>;

  /// `at` has the address of each of the plan's operands.
  host_row(const rows_plan& whole, const uintptr* at, sums& columns) noexcept
      : whole_(whole), at_(at), columns_(columns) {}

  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t size() const noexcept { return whole_.length; }
  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t index() const noexcept {
    return static_cast<index_t>(at_[whole_.rows.operand_count - 1]);
  }

  template <class Reducer>
  [[nodiscard]] typename Reducer::state fold(const Reducer& how) const {
    constexpr index_t stretch_length = 16;
    deep_cascade<Reducer> total;
    for (index_t first = 0; first < size(); first += stretch_length) {
      typename Reducer::part stretch = how.nothing;
      for (index_t i = first; i < smaller(first + stretch_length, size()); ++i) {
        how.add(stretch, element<In>(i)...);
      }
      total.add(how, stretch);
    }
    return total.take(how);
  }

  template <class Action>
  void write(const Action& action) const {
    for (index_t i = 0; i < size(); ++i) {
      const results<Out...> made = action(element<In>(i)...);
      (put<Out>(i, entry<Out>(made)), ...);
    }
  }

 private:
  template <class Operand>
  [[nodiscard]] uintptr place(index_t column) const noexcept {
    return offset_by(at_[Operand::number], column * whole_.steps[Operand::number]);
  }

  template <class Output>
  void put(index_t column, const typename Output::bits& bits) const noexcept {
    if constexpr (is_column_sum<Output>) {
      entry<Output>(columns_).add(column, detail::recast<typename Output::value>(bits));
    } else {
      write_on_host<typename Output::value>(place<Output>(column), bits);
    }
  }

  template <class Input>
  [[nodiscard]] auto element(index_t column) const noexcept {
    if constexpr (Input::is_index) {
      return lazy_index{place<Input>(column), 0, 0};
    } else {
      return read_on_host<typename Input::value>(place<Input>(column));
    }
  }

  const rows_plan& whole_;
  const uintptr* at_;
  sums& columns_;
};

/// `whole` is null if there are no rows. `outputs` are the views of the outputs.
template <class Inputs, class PerRow, class... Out, class Functor>
void rows_on_host(type_list<Out...> /*types*/, const rows_plan* whole, const any_view* outputs,
                  Functor& functor) {
  using row = host_row<type_list<Out...>, Inputs>;
  const index_t row_count = whole == nullptr ? 0 : whole->rows.size();
  typename row::sums columns{{{outputs[Out::number], row_count}}...};
  if (whole != nullptr) {
    uintptr at[plan::capacity] = {};
    for (int k = 0; k < whole->rows.operand_count; ++k) at[k] = whole->rows.operands[k].address;
    odometer rows(whole->rows, 0, whole->rows.rank);
    do {
      row walk(*whole, at, columns);
      detail::run_functor<Inputs>(
          PerRow{}, walk, functor, [&](auto output) { return at[decltype(output)::number]; }, true);
      (entry<Out>(columns).end_row(), ...);
    } while (rows.advance(at));
  }
  (entry<Out>(columns).write(), ...);
}

}  // namespace detail
DEVSPAN_DETAIL_END
