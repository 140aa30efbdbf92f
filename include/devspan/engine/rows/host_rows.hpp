// `transform_rows` on the CPU: one row after another, read again for each pass.
#pragma once

#include "devspan/engine/elements/host_access.hpp"
#include "devspan/engine/reduce/host_reduction.hpp"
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

  /// `at` has the address of each of the plan's operands.
  host_row(const rows_plan& whole, const uintptr* at) noexcept : whole_(whole), at_(at) {}

  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t size() const noexcept { return whole_.length; }
  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t index() const noexcept {
    return static_cast<index_t>(at_[whole_.rows.operand_count - 1]);
  }

  template <class Reducer>
  [[nodiscard]] typename Reducer::state fold(const Reducer& how) const {
    constexpr index_t stretch_length = 16;
    deep_cascade<Reducer> sums;
    for (index_t first = 0; first < size(); first += stretch_length) {
      typename Reducer::part stretch = how.nothing;
      for (index_t i = first; i < smaller(first + stretch_length, size()); ++i) {
        how.add(stretch, element<In>(i)...);
      }
      sums.add(how, stretch);
    }
    return sums.take(how);
  }

  template <class Action>
  void write(const Action& action) const {
    for (index_t i = 0; i < size(); ++i) {
      const results<Out...> made = action(element<In>(i)...);
      (write_on_host<typename Out::value>(place<Out>(i), entry<Out>(made)), ...);
    }
  }

 private:
  template <class Operand>
  [[nodiscard]] uintptr place(index_t column) const noexcept {
    return offset_by(at_[Operand::number], column * whole_.steps[Operand::number]);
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
};

template <class Outputs, class Inputs, class PerRow, class Functor>
void rows_on_host(const rows_plan& whole, Functor& functor) {
  uintptr at[plan::capacity] = {};
  for (int k = 0; k < whole.rows.operand_count; ++k) at[k] = whole.rows.operands[k].address;
  odometer rows(whole.rows, 0, whole.rows.rank);
  do {
    host_row<Outputs, Inputs> walk(whole, at);
    detail::run_functor<Inputs>(
        PerRow{}, walk, functor, [&](auto output) { return at[decltype(output)::number]; }, true);
  } while (rows.advance(at));
}

}  // namespace detail
DEVSPAN_DETAIL_END
