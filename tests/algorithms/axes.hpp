// Reductions along axes, written once and run on the host and on the GPU. See arithmetic.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "algorithms/totals.hpp"
#include "support/reducing.hpp"

namespace test {

/// `memory` under a layout, at a rank known at run time.
template <class T, class Span>
auto laid_out(const Span& memory, const layout& shape) {
  using namespace devspan;
  using view = std::conditional_t<detail::is_on_host<Span>, host_view<T, any_rank>,
                                  strided_view<T, any_rank>>;
  return shape.over(memory.data(), dtype_of<T>, detail::access::where(memory)).template as<view>();
}

/// Runs `reduce(result)` twice on a strided result of either shape, and returns the values in
/// row-major order, having checked that they came twice and that the gaps are untouched.
template <class T, class Side, class Reduce>
std::vector<T> reduced(Side& side, dice& random, const random_axes& axes, const Reduce& reduce) {
  const layout strided = random_layout(random, axes.kept_shape, role::output);
  const auto memory = side.view(std::vector<T>(static_cast<std::size_t>(strided.capacity), 77));
  auto result = laid_out<T>(memory, strided);
  if (random.one_in(2)) {
    shape_type dropped = axes.axes;
    for (index_t& axis : dropped) axis += axis < 0 ? result.rank() : 0;
    std::sort(dropped.rbegin(), dropped.rend());
    for (const index_t axis : dropped) result = result.select(static_cast<int>(axis), 0);
  }
  reduce(result);
  std::vector<T> all = side.read(memory);
  reduce(result);
  REQUIRE(std::memcmp(all.data(), side.read(memory).data(), all.size() * sizeof(T)) == 0);
  std::vector<T> values;
  for (const index_t place : strided.places()) {
    values.push_back(std::exchange(all[static_cast<std::size_t>(place)], 77));
  }
  REQUIRE(static_cast<std::size_t>(std::count(all.begin(), all.end(), 77)) == all.size());
  return values;
}

/// As NumPy has it: the first NaN, or else the first of the least.
inline index_t first_least(const floats& values) {
  const auto first_nan =
      std::find_if(values.begin(), values.end(), [](float x) { return std::isnan(x); });
  return (first_nan != values.end() ? first_nan : std::min_element(values.begin(), values.end())) -
         values.begin();
}

/// Values under a random layout, which may be empty, and random axes of it.
struct random_input {
  layout shape;
  random_axes axes;
  std::vector<index_t> places;
  floats values;

  random_input(dice& random, const layout& given)
      : shape(given),
        axes(random, given.shape),
        places(given.places()),
        values(static_cast<std::size_t>(given.capacity)) {}

  /// The elements that go into a result.
  [[nodiscard]] floats members(std::size_t result) const {
    floats group;
    for (const std::size_t element : axes.groups[result]) {
      group.push_back(values[static_cast<std::size_t>(places[element])]);
    }
    return group;
  }
};

template <class Side>
void check_random_sum(Side& side, dice& random, random_input& input) {
  for (float& value : input.values)
    value = static_cast<float>(random.between(1, 1 << 20)) * -0x1p-20F;
  const auto x = laid_out<const float>(side.view(input.values), input.shape);
  const auto add = [&](const auto& to) { devspan::sum(x, devspan::along{input.axes.axes}, to); };
  const floats sums = reduced<float>(side, random, input.axes, add);
  for (std::size_t at = 0; at < sums.size(); ++at) {
    const floats group = input.members(at);
    const long double exact = std::accumulate(group.begin(), group.end(), 0.0L);
    if (!is_close(sums[at], exact, 2e-6L))
      FAIL("sum " << at << ": " << sums[at] << ", not " << exact);
  }
}

/// The data has ties, and NaN, infinities or signed zeros.
template <class Side>
void check_random_argmin(Side& side, dice& random, random_input& input) {
  const float odd_ones[] = {nan, HUGE_VALF, -HUGE_VALF, -0.0F};
  const float odd_one = odd_ones[random.below(4)];
  const index_t rarity = random.between(1, 300);
  for (float& value : input.values) {
    value = random.one_in(rarity) ? odd_one : static_cast<float>(random.between(0, 9));
  }
  const auto x = laid_out<const float>(side.view(input.values), input.shape);
  const auto find = [&](const auto& to) {
    devspan::argmin(x, devspan::along{input.axes.axes}, to);
  };
  if (input.places.empty()) {
    CHECK_REFUSED(reduced<index_t>(side, random, input.axes, find), invalid_argument,
                  {"empty axis"});
    return;
  }
  std::vector<index_t> expected(input.axes.groups.size());
  for (std::size_t at = 0; at < expected.size(); ++at)
    expected[at] = first_least(input.members(at));
  REQUIRE((reduced<index_t>(side, random, input.axes, find) == expected));
}

/// Each trial is two reductions.
template <class Side>
void check_random_axes(Side& side, int trials, index_t max_size) {
  dice random(2);
  for (int trial = 0; trial < trials; ++trial) {
    const shape_type shape =
        random_shape(random, random.between(1, random.one_in(100) ? max_size : 9000));
    layout strided = random_layout(random, shape, role::input);
    if (random.one_in(20)) strided.shape[random.below(shape.size())] = 0;
    random_input input(random, strided);
    INFO(strided.text() << " into " << row_major_layout(input.axes.kept_shape).text());
    if (input.axes.groups.empty()) continue;
    check_random_sum(side, random, input);
    check_random_argmin(side, random, input);
    side.forget();
  }
}

template <class Side>
void check_named_reductions(Side& side) {
  using namespace devspan;
  const auto x = side.view(floats{-3, -4, -12, -8, -4, -1}).template reshape<2>({2, 3});
  const auto rows = side.view(floats(2));
  const auto columns = side.view(floats(3));
  const auto places = side.view(std::vector<index_t>(3));
  mean(x, along{0}, columns);
  CHECK(side.read(columns) == floats{-5.5, -4, -6.5});
  max_value(x, along{-1}, rows);
  CHECK(side.read(rows) == floats{-3, -1});
  nrm2(x, along{1}, rows.template reshape<2>({2, 1}));
  CHECK(side.read(rows) == floats{13, 9});
  dot(x, x.flip(1), along{0}, columns);
  CHECK(side.read(columns) == floats{44, 32, 44});
  argmax(x, along{0}, places);
  CHECK(side.read(places) == std::vector<index_t>{0, 0, 1});
  CHECK(argmax(x.transpose().flip(0)) == 1);
  CHECK(max_value(x) == -1);

  const auto odd = side.view(floats{-HUGE_VALF, -HUGE_VALF, nan, HUGE_VALF, nan});
  CHECK(std::isnan(max_value(odd)));
  CHECK(argmax(odd) == 2);
  CHECK(argmax(odd.slice(0, 0, 2).flip(0)) == 0);
  CHECK(max_value(odd.slice(0, 0, 2)) == -HUGE_VALF);

  const auto bytes = side.view(std::vector<std::int8_t>{-128, 127, 127, 3});
  static_assert(std::is_same_v<decltype(mean(bytes)), double>);
  static_assert(std::is_same_v<decltype(min_value(bytes)), std::int8_t>);
  CHECK(mean(bytes) == 32.25);
  CHECK(min_value(bytes) == -128);

  const auto none = x.slice(0, 0, 0);
  mean(none, along{0}, columns);
  CHECK(std::isnan(side.read(columns)[2]));
  CHECK_REFUSED(max_value(none, along{0}, columns), invalid_argument, {"empty axis"});
  CHECK_REFUSED(argmax(none), invalid_argument, {"empty axis"});
  max_value(none, along{1}, rows.slice(0, 0, 0));
  CHECK(side.read(rows) == floats{13, 9});
}

template <class Side>
void check_axis_refusals(Side& side) {
  using namespace devspan;
  const auto memory = side.view(floats{1, 2, 3, 4, 5, 6});
  const auto x = memory.template reshape<2>({2, 3});
  const auto y = side.view(floats{7, 7, 7});
  CHECK_REFUSED(sum(x, along{1}, y), shape_mismatch, {"result: ", "(2,)", "(2, 1)", "(3,)"});
  CHECK_REFUSED(sum(x, along{0}, y.template reshape<2>({3, 1})), shape_mismatch);
  CHECK_REFUSED(sum(x, along{0, 1}, y), rank_mismatch, {"result: "});
  CHECK_REFUSED(sum(x, along{0, -2}, y), invalid_argument, {"each axis once", "(0, -2)"});
  CHECK_REFUSED(sum(x, along{2}, y), invalid_argument, {"axis 2"});
  CHECK_REFUSED(sum(x, along{index_t{1} << 32}, y), invalid_argument, {"axis 4294967296"});
  CHECK_REFUSED(sum(x, along{0}, x.select(0, 1)), overlap, {"result: "});
  CHECK(side.read(y) == floats{7, 7, 7});
  CHECK(side.read(memory) == floats{1, 2, 3, 4, 5, 6});
}

struct plus {
  DEVSPAN_HOST_DEVICE float operator()(float a, float b) const { return a + b; }
};

struct masked_moment {
  DEVSPAN_HOST_DEVICE float operator()(float x, std::uint8_t mask, index_t column) const {
    return mask != 0 ? x * static_cast<float>(column + 1) : 0;
  }
};

template <class Side>
void check_transform_reduce(Side& side) {
  using namespace devspan;
  const auto x = side.view(floats{1, 2, 3, 4, 5, 6}).template reshape<2>({2, 3});
  const auto mask = side.view(std::vector<std::uint8_t>{1, 0, 1}).template broadcast_to<2>({2, 3});
  const std::tuple inputs{x, mask, index_along(x, 1)};
  const auto y = side.view(floats(3));
  transform_reduce(inputs, along{1}, y.slice(0, 0, 2), 0.0F, plus{}, masked_moment{});
  transform_reduce(inputs, y.select(0, 2), 0.0F, plus{}, masked_moment{});
  CHECK(side.read(y) == floats{10, 22, 32});
  CHECK(transform_reduce(inputs, 0.0F, plus{}, masked_moment{}) == 32);

  // One after another, these floats would add up to about a hundredth too much.
  constexpr index_t rows = 3000000;
  const auto tenths = side.view(floats{0.1F, 0.1F, 0.1F}).template broadcast_to<2>({rows, 3});
  const auto ones = mask.select(0, 0).select(0, 0).template broadcast_to<2>({rows, 3});
  transform_reduce(std::tuple{tenths, ones, index_along(tenths, 1)}, along{0}, y, 0.0F, plus{},
                   masked_moment{});
  CHECK(is_close(side.read(y)[0], rows * static_cast<long double>(0.1F), 1e-6L));
}

template <class Side>
void check_long_columns(Side& side) {
  using namespace devspan;
  constexpr index_t rows = 20000000;
  const auto ones = side.view(floats(2 * rows, 1)).template reshape<2>({rows, 2});
  const auto y = side.view(floats(2));
  sum(ones, along{0}, y);
  CHECK(side.read(y) == floats{rows, rows});
}

}  // namespace test
