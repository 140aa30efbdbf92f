// Random calls of transform_rows with summed outputs and exact results. Some rows are not written.
#pragma once

#include "support/row_mixing.hpp"

namespace test {

/// `First` and `Second` are the outputs, as the engine describes them.
template <class First, class Second>
class summing_case {
  using digest = blob<12, 4>;
  using first_value = typename First::value;
  using second_value = typename Second::value;

  /// Small whole numbers add exactly, in any order.
  template <class T>
  DEVSPAN_HOST_DEVICE static T next(hasher& state) {
    if constexpr (std::is_arithmetic_v<T>) {
      return static_cast<T>(static_cast<int>(state.next<blob<4>>().units[0] % 16) - 8);
    } else {
      return state.next<T>();
    }
  }

 public:
  using outputs = type_list<First, Second>;
  using inputs = devspan::detail::numbered_from<2, calls::b2, calls::b4, calls::b2>;
  using per_row = type_list<>;

  struct values_after {
    digest total;
    template <class... In>
    DEVSPAN_HOST_DEVICE several<first_value, second_value> operator()(const In&... elements) const {
      hasher state;
      state.absorb(total);
      (state.absorb(elements), ...);
      return {next<first_value>(state), next<second_value>(state)};
    }
  };

  DEVSPAN_HOST_DEVICE static bool is_written(const digest& total) {
    return total.units[0] % 4 != 0;
  }

  struct functor {
    template <class Row>
    DEVSPAN_HOST_DEVICE void operator()(Row& row) const {
      const digest total = row.reduce(digest{}, hash_sum<digest>::add{}, mix<digest>{});
      if (is_written(total)) row.write(values_after{total});
    }
  };

  /// `operands` has a place for `First`, which is not used if that is summed. `smaller` has the
  /// sums.
  summing_case(dice& random, const shape_type& shape)
      : length(shape.back()),
        operands(random, shape, {{2, 2}, {2, 2}, {4, 4}, {2, 2}}, 1,
                 random_row_layouts(random, shape)),
        smaller(random, {length}, {{4, 4}, {4, 4}}, 2) {}

  [[nodiscard]] static std::vector<devspan::any_view> outputs_among(
      const std::vector<devspan::any_view>& views, const std::vector<devspan::any_view>& sums) {
    return {devspan::detail::is_column_sum<First> ? sums[0] : views[0], sums[1]};
  }

  [[nodiscard]] static devspan::detail::rows_plan plan_for(
      const std::vector<devspan::any_view>& views, const std::vector<devspan::any_view>& sums) {
    using devspan::detail::role;
    const auto written = outputs_among(views, sums);
    const role first = devspan::detail::is_column_sum<First> ? role::summed : role::written;
    const int term_sizes[] = {First::size, Second::size};
    return {{{written.data(), first},
             {&written[1], role::summed},
             {&views[1], role::read},
             {&views[2], role::read},
             {&views[3], role::read}},
            {nullptr, 0},
            term_sizes};
  }

  /// The buffers of `operands` afterwards, and then those of `smaller`.
  [[nodiscard]] auto expected() const {
    using devspan::detail::numbered;
    const std::vector<index_t> at[] = {operands.places(0), operands.places(1), operands.places(2),
                                       operands.places(3)};
    const auto apply = [&](const auto& function, std::size_t i) {
      return function(element_of<numbered<1, calls::b2>>(operands, at[1][i]),
                      element_of<numbered<2, calls::b4>>(operands, at[2][i]),
                      element_of<numbered<3, calls::b2>>(operands, at[3][i]));
    };
    std::pair all{operands.buffers(), smaller.buffers()};
    const auto columns = static_cast<std::size_t>(length);
    std::vector<double> sums[] = {std::vector<double>(columns), std::vector<double>(columns)};
    for (std::size_t start = 0; start < at[0].size(); start += columns) {
      digest total{};
      for (std::size_t i = 0; i < columns; ++i)
        total = hash_sum<digest>::add{}(total, apply(mix<digest>{}, start + i));
      for (std::size_t i = 0; i < columns && is_written(total); ++i) {
        const auto [first, second] = apply(values_after{total}, start + i);
        sums[1][i] += static_cast<double>(second);
        if constexpr (devspan::detail::is_column_sum<First>) {
          sums[0][i] += static_cast<double>(first);
        } else {
          put(all.first[0], at[0][start + i], first);
        }
      }
    }
    put_sums<First>(all.second[0], sums[0]);
    put_sums<Second>(all.second[1], sums[1]);
    return all;
  }

  index_t length;
  random_operands operands;
  random_operands smaller;

 private:
  template <class Output>
  void put_sums([[maybe_unused]] std::vector<unsigned char>& buffer,
                [[maybe_unused]] const std::vector<double>& sums) const {
    if constexpr (devspan::detail::is_column_sum<Output>) {
      const std::vector<index_t> at = smaller.places(Output::number);
      for (std::size_t i = 0; i < at.size(); ++i)
        put(buffer, at[i], static_cast<typename Output::result>(sums[i]));
    }
  }
};

namespace calls {
using one_sum =
    summing_case<devspan::detail::numbered<0, b2>, devspan::detail::column_sum<1, float>>;
using only_sums =
    summing_case<devspan::detail::column_sum<0, int>, devspan::detail::column_sum<1, float>>;
}  // namespace calls

}  // namespace test
