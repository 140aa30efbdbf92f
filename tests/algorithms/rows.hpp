// transform_rows, written once and run on the host and on the GPU. See arithmetic.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "algorithms/totals.hpp"
#include "devspan/rows.hpp"

namespace test {

struct centred_and_coded {
  float centred;
  float code;
};

struct row_summary {
  float mean;
  float lowest;
  index_t positives;
  index_t number;
};

/// Subtracts the mean, applies a weight, and also codes each value as a share of the row's
/// greatest.
struct centre {
  template <class Row>
  DEVSPAN_HOST_DEVICE row_summary operator()(Row& row) const {
    const auto value = [](float x, __half /*weight*/) { return x; };
    const float mean = row.sum(value) / static_cast<float>(row.size());
    const float top = row.max(value);
    const row_summary summary{mean, row.min(value),
                              row.sum([](float x, __half /*weight*/) { return x > 0; }),
                              row.index()};
    row.write([=](float x, __half weight) {
      return centred_and_coded{(x - mean) * devspan::widen(weight), x == top ? 1000 : x};
    });
    return summary;
  }
};

template <class Side>
struct summaries {
  template <class T>
  using list = decltype(std::declval<Side>().view(std::vector<T>()));

  summaries(Side& side, std::size_t rows)
      : means(side.view(floats(rows, 7))),
        lowest(side.view(floats(rows, 7))),
        positives(side.view(std::vector<int>(rows, 7))),
        numbers(side.view(std::vector<index_t>(rows, 7))) {}

  [[nodiscard]] auto all() const { return std::tuple{means, lowest, positives, numbers}; }

  list<float> means;
  list<float> lowest;
  list<int> positives;
  list<index_t> numbers;
};

/// Rows at an odd offset and pitch, in place. Returns the centred buffer.
template <class Side>
floats check_centred(Side& side, index_t rows, index_t length, index_t padding) {
  using namespace devspan;
  INFO(rows << " rows of " << length << ", padded by " << padding);
  dice random(static_cast<int>(length));
  const index_t pitch = length + padding;
  floats values(static_cast<std::size_t>(rows * pitch));
  for (float& value : values)
    value = static_cast<float>(random.between(-(1 << 20), 1 << 21)) * 0x1p-16F;
  std::vector<__half> weights(static_cast<std::size_t>(length));
  for (__half& weight : weights) weight = round_to<__half>(random.between(1, 4));

  const auto memory = side.view(values);
  const auto codes = side.view(std::vector<std::int8_t>(values.size(), 99));
  const auto crop = [&](const auto& flat) {
    return flat.template reshape<2>({rows, pitch}).slice(1, padding, pitch);
  };
  const summaries<Side> found(side, static_cast<std::size_t>(rows));
  transform_rows(
      std::tuple{crop(memory), side.view(weights).template broadcast_to<2>({rows, length})},
      std::tuple{crop(memory), crop(codes)}, found.all(), centre{});

  const floats centred = side.read(memory);
  const auto coded = side.read(codes);
  const floats means = side.read(found.means);
  const floats lowest = side.read(found.lowest);
  const auto positives = side.read(found.positives);
  const auto numbers = side.read(found.numbers);
  index_t wrong = 0;
  const auto note = [&](bool is_wrong) { wrong += is_wrong ? 1 : 0; };
  for (std::size_t row = 0; row < means.size(); ++row) {
    const auto start = static_cast<std::size_t>(static_cast<index_t>(row) * pitch + padding);
    const float* const first = values.data() + start;
    const double mean = std::accumulate(first, first + length, 0.0) / static_cast<double>(length);
    const auto [least, top] = std::minmax_element(first, first + length);
    note(!(std::fabs(means[row] - mean) < 1e-5) || lowest[row] != *least ||
         positives[row] != std::count_if(first, first + length, [](float x) { return x > 0; }) ||
         numbers[row] != static_cast<index_t>(row));
    for (std::size_t i = 0; i < weights.size(); ++i) {
      note(!(std::fabs(centred[start + i] - (first[i] - mean) * widen(weights[i])) < 1e-4) ||
           coded[start + i] != (first[i] == *top ? 127 : std::nearbyint(first[i])));
    }
    for (std::size_t i = start - static_cast<std::size_t>(padding); i < start; ++i) {
      note(centred[i] != values[i] || coded[i] != 99);
    }
  }
  REQUIRE(wrong == 0);
  side.forget();
  return centred;
}

/// Every threshold is near a power of two or three halves of one, or is `also`.
template <class Side>
void check_row_lengths(Side& side, index_t longest, index_t elements, index_t also) {
  std::vector<index_t> marks{also};
  for (index_t power = 2; power <= longest; power *= 2)
    marks.insert(marks.end(), {power, 3 * power / 2});
  for (const index_t mark : marks) {
    for (const index_t length : {mark - 1, mark, mark + 1}) {
      const index_t rows = length == mark ? std::max<index_t>(elements / length, 2) : 3;
      const index_t padding = length < mark ? 3 : 0;
      const floats once = check_centred(side, rows, length, padding);
      if (length >= mark) REQUIRE((check_centred(side, rows, length, padding) == once));
    }
  }
}

template <class Side>
void check_row_rules(Side& side) {
  using namespace devspan;
  const auto memory = side.view(floats{1, 2, 3, 4, 5, 6});
  const auto x = memory.template reshape<2>({2, 3});
  const auto weight = side.view(std::vector<__half>(3)).template broadcast_to<2>({2, 3});
  const auto codes = side.view(std::vector<std::int8_t>(6)).template reshape<2>({2, 3});
  const summaries<Side> two(side, 2);
  const auto run = [&](int axis, index_t stop, const auto& per_row) {
    const auto cut = [&](const auto& view) { return view.slice(axis, 0, stop); };
    transform_rows(std::tuple{cut(x), cut(weight)}, std::tuple{cut(x), cut(codes)}, per_row,
                   centre{});
  };

  CHECK_REFUSED(run(1, 3, summaries<Side>(side, 3).all()), shape_mismatch,
                {"per-row output", "(2,)", "(3,)"});
  CHECK_REFUSED(run(1, 3, std::tuple{two.means, two.means, two.positives, two.numbers}), overlap);
  CHECK_REFUSED(run(1, 3, std::tuple{two.means, x.select(1, 0), two.positives, two.numbers}),
                overlap);
  CHECK_REFUSED(
      transform_rows(std::tuple{x.flip(1), weight}, std::tuple{x, codes}, two.all(), centre{}),
      overlap);
  run(0, 0, std::apply([](auto... each) { return std::tuple{each.slice(0, 0, 0)...}; }, two.all()));
  CHECK(side.read(two.means) == floats{7, 7});

  run(1, 0, two.all());
  CHECK(side.read(two.lowest) == floats{HUGE_VALF, HUGE_VALF});
  CHECK(side.read(two.positives) == std::vector<int>{0, 0});
  CHECK(side.read(two.numbers) == std::vector<index_t>{0, 1});
  CHECK(side.read(memory) == floats{1, 2, 3, 4, 5, 6});
}

}  // namespace test
