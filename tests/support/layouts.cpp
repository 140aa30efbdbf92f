#include "support/layouts.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace test {

using devspan::dims_ref;

namespace {
dims_ref listed(const shape_type& values) {
  return {values.data(), static_cast<int>(values.size())};
}
}  // namespace

std::vector<unsigned char> dice::bytes(index_t count) {
  std::vector<unsigned char> result(static_cast<std::size_t>(count));
  for (std::size_t at = 0; at < result.size(); at += 8) {
    const std::uint64_t word = engine_();
    std::memcpy(&result[at], &word, std::min<std::size_t>(8, result.size() - at));
  }
  return result;
}

std::vector<index_t> layout::places() const {
  std::vector<index_t> result{offset};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<index_t> next;
    next.reserve(result.size() * static_cast<std::size_t>(shape[axis]));
    for (const index_t start : result) {
      for (index_t i = 0; i < shape[axis]; ++i) next.push_back(start + i * strides[axis]);
    }
    result.swap(next);
  }
  return result;
}

std::string layout::text() const {
  using devspan::detail::tuple_of;
  return devspan::detail::concat("shape ", tuple_of{listed(shape)}, ", strides ",
                                 tuple_of{listed(strides)}, ", offset ", offset);
}

devspan::any_view layout::over(const void* buffer, devspan::dtype type,
                               const devspan::detail::placement& where) const {
  const auto* first = static_cast<const unsigned char*>(buffer) + offset * type.size_bytes();
  return {devspan::detail::access{},
          reinterpret_cast<std::uintptr_t>(first),
          type,
          listed(shape),
          listed(strides),
          false,
          where};
}

shape_type random_shape(dice& random, index_t size) {
  shape_type shape;
  for (index_t left = random.between(1, 6); left > 1; --left) {
    const auto even = static_cast<index_t>(std::pow(size, 1 / static_cast<double>(left)));
    shape.push_back(random.between(1, random.one_in(3) ? 5 : 2 * even));
    if (random.one_in(4)) shape.back() = devspan::detail::round_up<index_t>(shape.back(), 8);
    size = std::max<index_t>(size / shape.back(), 1);
  }
  shape.push_back(size);
  if (random.one_in(2)) std::reverse(shape.begin(), shape.end());
  return shape;
}

layout random_layout(dice& random, const shape_type& shape, role use) {
  if (random.one_in(5))
    return row_major_layout(shape, random.one_in(2) ? 0 : random.between(0, 17));
  std::vector<std::size_t> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  for (std::size_t i = random.one_in(2) ? order.size() : 0; i > 1; --i) {
    std::swap(order[i - 1],
              order[static_cast<std::size_t>(random.between(0, static_cast<index_t>(i) - 1))]);
  }
  layout result{shape, shape_type(shape.size()), random.between(0, 17), 0};
  const index_t lead = result.offset;
  index_t stride = 1;
  int gaps = 0;
  for (const std::size_t axis : order) {
    if (use == role::input && random.one_in(8)) continue;
    const index_t step = gaps < 2 && random.one_in(8) ? ++gaps, random.between(2, 3) : 1;
    const index_t padding = gaps < 3 && random.one_in(3) ? ++gaps, random.between(1, 5) : 0;
    result.strides[axis] = stride * step;
    if (random.one_in(6)) {
      result.offset += (shape[axis] - 1) * result.strides[axis];
      result.strides[axis] *= -1;
    }
    stride *= shape[axis] * step + padding;
  }
  result.capacity = lead + stride;
  return result;
}

layout row_major_layout(const shape_type& shape, index_t offset) {
  layout result{shape, shape, offset, offset + devspan::detail::element_count(listed(shape))};
  devspan::detail::row_major_strides(listed(shape), result.strides.data());
  return result;
}

}  // namespace test
