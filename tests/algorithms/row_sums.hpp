// sum_over_rows, written once and run on the host and on the GPU. See arithmetic.hpp.
#pragma once

#include <cmath>
#include <complex>
#include <vector>

#include "algorithms/totals.hpp"
#include "devspan/rows.hpp"

namespace test {

struct scaled_and_terms {
  float scaled;
  float term;
  bool is_large;
};

/// Scales each row by its own factor and by its sum. It also sums the columns, and counts the large
/// values in each.
struct scale_and_sum {
  template <class Row>
  DEVSPAN_HOST_DEVICE void operator()(Row& row) const {
    const float total = row.sum([](__half x, float /*factor*/) { return x; });
    row.write([=](__half x, float factor) {
      const float value = devspan::widen(x);
      return scaled_and_terms{value * factor / total, value * factor, value > 1.5F};
    });
  }
};

struct pass_on {
  template <class Row>
  DEVSPAN_HOST_DEVICE void operator()(Row& row) const {
    row.write([](auto x) { return x; });
  }
};

/// The terms are all positive, so a sum that is not a tree soon loses digits. Returns the sums.
template <class Side>
floats check_column_sums(Side& side, index_t rows, index_t length, bool is_transposed) {
  using namespace devspan;
  CAPTURE(rows, length, is_transposed);
  dice random(static_cast<int>(rows));
  const auto columns = static_cast<std::size_t>(length);
  std::vector<__half> values(static_cast<std::size_t>(rows) * columns);
  for (__half& value : values)
    value = round_to<__half>(1 + static_cast<float>(random.below(1024)) / 1024);
  floats factors(static_cast<std::size_t>(rows));
  for (float& factor : factors) factor = 1 + static_cast<float>(random.below(1000)) / 1000;

  const auto as_rows = [&](const auto& flat) {
    const auto matrix =
        flat.template reshape<2>(is_transposed ? dims<2>{length, rows} : dims<2>{rows, length});
    return is_transposed ? matrix.transpose() : matrix.slice(0, 0, rows);
  };
  const auto scaled = side.view(floats(values.size()));
  const auto sums_and_gaps = side.view(floats(2 * columns, -1));
  const auto sums = sums_and_gaps.template reshape<2>({length, 2}).select(1, 0);
  const auto counts = side.view(std::vector<int>(columns, -1));
  const auto each_row =
      side.view(factors).template reshape<2>({rows, 1}).template broadcast_to<2>({rows, length});
  transform_rows(std::tuple{as_rows(side.view(values)), each_row},
                 std::tuple{as_rows(scaled), sum_over_rows(sums), sum_over_rows(counts)},
                 scale_and_sum{});

  std::vector<double> expected_sums(columns);
  std::vector<int> expected_counts(columns);
  const floats found_scaled = side.read(scaled);
  index_t wrong = 0;
  for (std::size_t row = 0; row < factors.size(); ++row) {
    const auto at = [&](std::size_t column) {
      return is_transposed ? column * factors.size() + row : row * columns + column;
    };
    double total = 0;
    for (std::size_t column = 0; column < columns; ++column) total += widen(values[at(column)]);
    for (std::size_t column = 0; column < columns; ++column) {
      const double value = widen(values[at(column)]);
      expected_sums[column] += value * factors[row];
      expected_counts[column] += value > 1.5 ? 1 : 0;
      wrong +=
          std::fabs(found_scaled[at(column)] * total / (value * factors[row]) - 1) < 1e-5 ? 0 : 1;
    }
  }
  floats found = side.read(sums_and_gaps);
  for (std::size_t column = 0; column < columns; ++column) {
    const bool is_close = std::fabs(found[2 * column] / expected_sums[column] - 1) < 5e-7;
    wrong += is_close && found[2 * column + 1] == -1 ? 0 : 1;
  }
  CHECK(wrong == 0);
  CHECK((side.read(counts) == expected_counts));
  side.forget();
  return found;
}

/// Each call has about `elements`, and is made twice.
template <class Side>
void check_column_sums(Side& side, index_t elements) {
  for (const index_t length : {1, 3, 8, 96, 101, 1024, 4099, 7168, 40000}) {
    for (const bool is_transposed : {false, true}) {
      const index_t rows = elements / length + 1;
      const floats once = check_column_sums(side, rows, length, is_transposed);
      CHECK((check_column_sums(side, rows, length, is_transposed) == once));
    }
  }
}

template <class Side>
void check_column_sum_rules(Side& side) {
  using namespace devspan;
  const auto memory = side.view(floats{1, 2, 3, 4, 5, 6, 7, 7, 7});
  const auto x = memory.slice(0, 0, 6).template reshape<2>({2, 3});
  const auto sums = memory.slice(0, 6, 9);
  const auto run = [](const auto& input, const auto& output) {
    transform_rows(input, sum_over_rows(output.reshape(any_dims(output.shape()))), pass_on{});
  };

  CHECK_REFUSED(run(x, sums.slice(0, 0, 2)), shape_mismatch,
                {"sum_over_rows", "(3,)", "(2, 3)", "(2,)"});
  CHECK_REFUSED(run(x, sums.template reshape<2>({1, 3})), rank_mismatch,
                {"sum_over_rows", "(1, 3)"});
  CHECK_REFUSED(run(x, x.select(0, 1)), overlap, {"sum_over_rows"});
  CHECK_REFUSED(run(x.slice(0, 0, 1), x.select(0, 0)), overlap, {"sum_over_rows"});
  CHECK(side.read(memory) == floats{1, 2, 3, 4, 5, 6, 7, 7, 7});

  run(x, sums.flip(0));
  CHECK(side.read(memory) == floats{1, 2, 3, 4, 5, 6, 9, 7, 5});
  run(x.slice(1, 0, 0), sums.slice(0, 0, 0));
  run(x.slice(0, 0, 0), sums);
  CHECK(side.read(memory) == floats{1, 2, 3, 4, 5, 6, 0, 0, 0});
}

template <class Side>
void check_complex_column_sums(Side& side) {
  using complex = std::complex<float>;
  const auto x = side.view(std::vector<complex>{{1, 2}, {3, 4}, {5, 6}, {7, 8}});
  const auto sums = side.view(std::vector<complex>(2));
  devspan::transform_rows(x.template reshape<2>({2, 2}), devspan::sum_over_rows(sums), pass_on{});
  CHECK(side.read(sums) == std::vector<complex>{{6, 8}, {10, 12}});
}

}  // namespace test
