// Random shapes, layouts and thresholds that lead to every kernel of transform_rows.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "devspan/engine/policy.hpp"
#include "support/operands.hpp"

namespace test {

/// A few rows of any length up to `longest`, or many short ones.
inline shape_type random_rows(dice& random, index_t longest) {
  const bool is_short = random.one_in(2);
  const index_t length = random.between(1, !is_short ? longest : random.one_in(2) ? 70 : 9);
  shape_type shape;
  for (index_t left = random.between(0, 2); left > 0; --left) shape.push_back(random.between(1, 7));
  if (!shape.empty() && is_short) shape.back() = random.between(1, longest / length / 2);
  shape.push_back(random.one_in(2) ? devspan::detail::round_up<index_t>(length, 16) : length);
  return shape;
}

/// Row-major, except that the rows' own axis moves `outwards` places, and the dense axis has
/// `padding`.
inline layout padded_rows(const shape_type& shape, std::size_t outwards, index_t padding,
                          index_t offset) {
  std::vector<std::size_t> fastest_first(shape.size() - 1);
  std::generate(fastest_first.rbegin(), fastest_first.rend(),
                [axis = std::size_t{0}]() mutable { return axis++; });
  fastest_first.insert(fastest_first.begin() + static_cast<std::ptrdiff_t>(outwards),
                       shape.size() - 1);
  layout result{shape, shape, offset, 1};
  for (const std::size_t axis : fastest_first) {
    result.strides[axis] = result.capacity;
    result.capacity = result.capacity * shape[axis] + std::exchange(padding, 0);
  }
  result.capacity += offset;
  return result;
}

/// Mostly, layouts such as models have: aligned or not, with rows along any one axis,
/// and with inputs that are weights or have one value for each row.
inline random_operands::layout_source random_row_layouts(dice& random, const shape_type& shape) {
  if (random.one_in(3)) return {};
  const bool is_aligned = random.one_in(2);
  const std::size_t usual = is_aligned && !random.one_in(3) ? 0 : random.below(shape.size());
  return [&random, shape, is_aligned, usual](role use) {
    const auto amount = [&] {
      return random.one_in(2) ? 0 : random.between(1, 5) * (is_aligned ? 16 : 1);
    };
    const std::size_t outwards = random.one_in(8) ? random.below(shape.size()) : usual;
    const index_t padding = amount();
    layout result = padded_rows(shape, outwards, padding, amount());
    if (use == role::input && random.one_in(2)) {
      const auto last = result.strides.end() - 1;
      random.one_in(2) ? std::fill(result.strides.begin(), last, 0) : void(*last = 0);
      if (*last != 0) *last = 1;
    }
    return result;
  };
}

/// Thresholds so low that small calls meet every way of dividing their rows.
inline devspan::detail::policy random_rows_policy(dice& random, devspan::detail::policy rules) {
  rules.rows_thread_bytes = random.between(16, 200);
  rules.rows_min_threads = random.one_in(3) ? random.between(1, 2000) : 1;
  if (random.one_in(3)) rules.rows_whole_bytes = rules.rows_part_bytes = random.between(1000, 4000);
  if (random.one_in(6)) rules.gpu.shared_per_multiprocessor = 6000;  // little is staged
  if (random.one_in(6)) rules.held_row_bytes = rules.held_call_bytes = 0;
  if (!random.one_in(4)) rules.rows_small_elements = 0;
  rules.summing_thread_packs = random.between(1, 5);
  rules.row_tile_thread_elements = random.between(1, 30);
  rules.row_tile_bytes = index_t{1} << random.between(8, 15);
  rules.row_tile_threads = index_t{32} << random.between(0, 3);
  rules.row_tile_min_count = random.between(1, 8);
  if (random.one_in(4)) rules.tiled_row_bytes = 0;
  if (random.one_in(2)) rules.rows_per_partial = random.between(1, 3);
  if (random.one_in(8)) rules.launch_rows = random.between(20, 200);
  return rules;
}

}  // namespace test
