// Random calls of transform_rows with exact results, for its kernel: stepped, and on a GPU.
#pragma once

#include <cstring>
#include <vector>

#include "devspan/rows.hpp"
#include "support/reducing.hpp"
#include "support/row_layouts.hpp"

namespace test {

/// Every result depends on its whole row. Some rows take one pass more than their neighbours.
template <class... Out>
struct mix_row {
  using digest = blob<12, 4>;

  template <class Row>
  DEVSPAN_HOST_DEVICE several<digest, index_t> operator()(Row& row) const {
    const typename hash_sum<digest>::add add;
    digest total = row.reduce(digest{}, add, mix<digest>{});
    if (total.units[0] % 2 != 0) total = row.reduce(digest{}, add, after<digest>{total});
    row.write(after<Out...>{total});
    return {total, 1000000 * row.size() + row.index()};
  }

  template <class... Made>
  struct after {
    digest total;
    template <class... In>
    DEVSPAN_HOST_DEVICE auto operator()(const In&... inputs) const {
      return mix<Made...>{}(total, inputs...);
    }
  };
};

template <class T>
void put(std::vector<unsigned char>& buffer, index_t place, const T& value) {
  std::memcpy(buffer.data() + place, &value, sizeof value);
}

template <class Mixing>
class row_case;

template <class... Out, class... In>
class row_case<mixing_case<type_list<Out...>, type_list<In...>>> {
  using mixing = mixing_case<type_list<Out...>, type_list<In...>>;
  using digest = typename mix_row<Out...>::digest;
  static constexpr int count = mixing::types::count;

 public:
  using outputs = typename mixing::outputs;
  using inputs = typename mixing::inputs;
  using per_row = devspan::detail::numbered_from<count, digest, index_t>;
  using functor = mix_row<Out...>;

  row_case(dice& random, const shape_type& shape)
      : length(shape.back()),
        operands(random, shape, random_row_layouts(random, shape)),
        smaller(random, {shape.begin(), shape.end() - 1},
                {describe_element<digest>(), describe_element<index_t>()}, 2) {}

  [[nodiscard]] static std::vector<devspan::any_view> outputs_among(
      const std::vector<devspan::any_view>& views,
      const std::vector<devspan::any_view>& /*results*/) {
    return views;
  }

  [[nodiscard]] static devspan::detail::rows_plan plan_for(
      const std::vector<devspan::any_view>& views, const std::vector<devspan::any_view>& results) {
    using devspan::detail::role;
    const auto list = mixing::with_roles(views);
    return {{list.data(), count}, {{results.data(), role::written}, {&results[1], role::written}}};
  }

  /// The operands' buffers afterwards, and then the per-row outputs'.
  [[nodiscard]] auto expected() const { return expected(outputs{}, inputs{}); }

  index_t length;
  mixing operands;
  random_operands smaller;  ///< the per-row outputs

 private:
  template <class... O, class... I>
  [[nodiscard]] auto expected(type_list<O...> /*outputs*/, type_list<I...> /*inputs*/) const {
    const std::vector<index_t> at[] = {operands.places(O::number)...,
                                       operands.places(I::number)...};
    const std::vector<index_t> row_at[] = {smaller.places(0), smaller.places(1)};
    std::pair all{operands.buffers(), smaller.buffers()};
    for (std::size_t row = 0; row < row_at[0].size(); ++row) {
      const std::size_t first = row * static_cast<std::size_t>(length);
      const std::size_t end = first + static_cast<std::size_t>(length);
      const auto hash = [&](std::size_t i, const auto&... before) {
        hasher state;
        (state.absorb(before), ...);
        (state.absorb(element_of<I>(operands, at[I::number][i])), ...);
        return state;
      };
      const auto add_up = [&](const auto&... before) {
        digest sum{};
        for (std::size_t i = first; i < end; ++i) {
          sum = typename hash_sum<digest>::add{}(sum, hash(i, before...).template next<digest>());
        }
        return sum;
      };
      digest total = add_up();
      if (total.units[0] % 2 != 0) total = add_up(total);
      for (std::size_t i = first; i < end; ++i) {
        hasher state = hash(i, total);
        (put(all.first[O::number], at[O::number][i], state.next<typename O::value>()), ...);
      }
      put(all.second[0], row_at[0][row], total);
      put(all.second[1], row_at[1][row], 1000000 * length + static_cast<index_t>(row));
    }
    return all;
  }
};

}  // namespace test
