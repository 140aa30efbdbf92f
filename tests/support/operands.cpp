#include "support/operands.hpp"

#include <algorithm>

namespace test {
namespace {

constexpr index_t guard_bytes = 64;

role role_of(std::size_t k, std::size_t outputs) {
  return k < outputs ? role::output : role::input;
}

layout index_layout(dice& random, const shape_type& shape) {
  layout result{shape, shape_type(shape.size())};
  result.strides[random.below(shape.size())] = 1;
  return result;
}

/// A random layout with margins along some axes, and perhaps with interleaved channels as one more.
layout with_margins(dice& random, shape_type shape) {
  for (index_t& extent : shape) extent += extent > 5 && random.one_in(2) ? random.between(1, 3) : 0;
  shape.push_back(random.one_in(3) ? 3 : 1);
  return random_layout(random, shape, role::input);
}

/// Some view of `shape` within such a layout.
layout window_of(dice& random, const layout& whole, const shape_type& shape) {
  layout result = whole;
  for (std::size_t axis = 0; axis < whole.shape.size(); ++axis) {
    const index_t margin = whole.shape[axis] - (axis < shape.size() ? shape[axis] : 1);
    result.offset += random.between(0, margin) * whole.strides[axis];
  }
  result.shape = shape;
  result.strides.pop_back();
  return result;
}

}  // namespace

random_operands::random_operands(dice& random, const shape_type& shape,
                                 const std::vector<element>& elements, std::size_t outputs,
                                 const layout_source& source) {
  const bool all_dense = random.one_in(8);
  const std::size_t alike_outputs = outputs * (1 - random.below(2));
  const bool has_shifts = !source && !all_dense && random.one_in(3);
  std::vector<layout> wholes(elements.size());
  for (const auto [size, alignment] : elements) {
    const std::size_t k = operands_.size();
    operand next{size, {}, k, guard_bytes};
    const std::size_t earlier = k == 0 ? 0 : random.below(k);
    const bool may_share = k >= outputs && k > 0 && operands_[earlier].size == size;
    if (size == 0) {
      next.shape = index_layout(random, shape);
    } else if (may_share && (has_shifts || random.one_in(3))) {
      next = operands_[earlier];
      const layout& whole = wholes[next.source];
      if (!whole.shape.empty()) next.shape = window_of(random, whole, shape);
    } else if (source) {
      next.shape = source(role_of(k, outputs));
    } else if (all_dense) {
      next.shape = row_major_layout(shape);
    } else if (k < alike_outputs && k > 0) {
      next.shape = operands_[0].shape;
    } else if (k < outputs) {
      next.shape = random_layout(random, shape, role::output);
    } else if (has_shifts) {
      wholes[k] = with_margins(random, shape);
      next.shape = window_of(random, wholes[k], shape);
    } else {
      next.shape = random_layout(random, shape, role::input);
    }
    buffers_.push_back(size != 0 && next.source == k ? make_buffer(random, next, alignment)
                                                     : memory::value_type());
    operands_.push_back(next);
  }
}

std::vector<unsigned char> random_operands::make_buffer(dice& random, operand& owner,
                                                        index_t alignment) {
  if (random.one_in(2)) owner.skew += alignment % owner.size;
  return random.bytes(owner.skew + owner.shape.capacity * owner.size + guard_bytes);
}

std::vector<index_t> random_operands::places(std::size_t k) const {
  const operand& chosen = operands_[k];
  std::vector<index_t> result = chosen.shape.places();
  if (chosen.size == 0) return result;
  for (index_t& place : result) place = chosen.skew + place * chosen.size;
  return result;
}

std::vector<devspan::any_view> random_operands::views(
    const std::vector<unsigned char*>& bases, const devspan::detail::placement& where) const {
  std::vector<devspan::any_view> result;
  for (const operand& each : operands_) {
    const auto lanes = static_cast<std::uint32_t>(std::max<index_t>(each.size, 1));
    const devspan::dtype type{devspan::dtype_kind::opaque, 8, lanes};
    result.push_back(each.size == 0 ? each.shape.over(nullptr, type, devspan::detail::on_host())
                                    : each.shape.over(bases[each.source] + each.skew, type, where));
  }
  return result;
}

std::string random_operands::text() const {
  std::string result;
  for (const operand& each : operands_) {
    result += std::to_string(each.size) + " bytes in buffer " + std::to_string(each.source) + ": " +
              each.shape.text() + "\n";
  }
  return result;
}

}  // namespace test
