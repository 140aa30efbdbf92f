// Random reductions with exact results, for the kernels themselves: stepped, and on a GPU.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

#include "devspan/reductions.hpp"
#include "support/mixing.hpp"

namespace test {

/// Some axes of a shape, and which result each element goes to.
struct random_axes {
  shape_type axes;
  shape_type kept_shape;
  std::vector<std::vector<std::size_t>> groups;  ///< each result's elements, all in row-major order

  random_axes(dice& random, const shape_type& shape) : kept_shape(shape) {
    const auto rank = static_cast<index_t>(shape.size());
    const bool takes_all = random.one_in(10);
    for (index_t axis = 0; axis < rank; ++axis) {
      if (!takes_all && random.one_in(2)) continue;
      axes.insert(random.one_in(2) ? axes.end() : axes.begin(),
                  random.one_in(3) ? axis - rank : axis);
      kept_shape[static_cast<std::size_t>(axis)] = 1;
    }
    layout numbers = row_major_layout(kept_shape);
    groups.resize(static_cast<std::size_t>(numbers.capacity));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (kept_shape[axis] == 1) numbers.strides[axis] = 0;
    }
    numbers.shape = shape;
    std::size_t element = 0;
    for (const index_t number : numbers.places()) {
      groups[static_cast<std::size_t>(number)].push_back(element++);
    }
  }
};

/// Thresholds so low that small arrays meet every kernel, several splits and several launches.
inline devspan::detail::policy random_policy(dice& random, devspan::detail::policy rules) {
  const index_t never = index_t{1} << 40;
  rules.gpu.multiprocessors = random.between(1, 6);
  rules.tile_min_count = random.between(1, 30);
  rules.tile_min_bytes = 1500;
  rules.reduce_large_bytes = random.one_in(2) ? never : 0;
  rules.reduce_row_packs = rules.reduce_odd_row_packs = random.one_in(4) ? never : 1;
  rules.reduce_lone_row_bytes = 0;
  rules.reduce_tile_min_elements = random.one_in(3) ? never : 1;
  rules.reduce_strip_min_elements = random.one_in(6) ? never : 1;
  rules.reduce_direct_column_elements = random.one_in(2) ? never : 1;
  rules.reduce_resident_blocks = random.between(1, 4);
  rules.reduce_blocks = rules.reduce_unsplit_blocks = random.between(1, 40);
  rules.reduce_unsplit_rounds = random.between(1, 4);
  rules.reduce_unsplit_elements = random.between(1, 3000);
  if (random.one_in(6)) {
    rules.reduce_launch_elements = random.between(2000, 9000);
    rules.reduce_carried_results = random.between(1, 200);
    rules.reduce_max_partials = random.between(200, 400);
  }
  return rules;
}

/// A shape of about `size` elements. In half of them the last axis is whole strips and packs.
inline shape_type reduction_shape(dice& random, index_t size) {
  if (random.one_in(2)) return random_shape(random, size);
  const index_t last = (random.one_in(2) ? 16 : 4) * random.between(1, random.one_in(4) ? 80 : 4);
  shape_type shape = random_shape(random, std::max<index_t>(size / last, 1));
  shape.push_back(last);
  return shape;
}

/// For most shapes that allow it, layouts whose rows are aligned: dense or padded, and with some of
/// the slower axes reversed.
inline random_operands::layout_source aligned_layouts(dice& random, const shape_type& shape) {
  if (shape.back() % 4 != 0 || random.one_in(3)) return {};
  return [&random, shape](role /*use*/) {
    layout result{shape, shape, 16 * random.between(0, 2), 0};
    const index_t lead = result.offset;
    index_t stride = 1;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      const bool is_reversed = axis + 1 < shape.size() && random.one_in(6);
      result.strides[axis] = is_reversed ? -stride : stride;
      if (is_reversed) result.offset += (shape[axis] - 1) * stride;
      stride = stride * shape[axis] + (random.one_in(3) ? 16 : 0);
    }
    result.capacity = lead + stride;
    return result;
  };
}

/// A sum of hashes, which is wrong if any element is missed, repeated or paired wrongly.
template <class State, class... In>
struct hash_sum {
  using inputs = type_list<In...>;
  using result = State;
  static constexpr bool wants_index = false;

  struct add {
    DEVSPAN_HOST_DEVICE State operator()(State a, const State& b) const {
      for (std::size_t i = 0; i < sizeof a.units / sizeof *a.units; ++i) {
        a.units[i] = static_cast<typename State::unit>(a.units[i] + b.units[i]);
      }
      return a;
    }
  };

  template <bool OnHost>
  static auto reducer() {
    return devspan::detail::users_reducer<OnHost>(State{}, add{}, mix<State>{});
  }

  template <class Hash>
  static State expected(const std::vector<std::size_t>& group, const Hash& with_elements) {
    State total{};
    for (const std::size_t element : group)
      total = add{}(total, with_elements(element, mix<State>{}));
    return total;
  }
};

/// Random bytes have many equals, of which the first must win.
struct first_greatest_byte {
  using inputs = type_list<std::uint8_t>;
  using result = index_t;
  static constexpr bool wants_index = true;

  template <bool OnHost>
  static auto reducer() {
    using namespace devspan::detail;
    return place_recipe<devspan::device_span<std::uint8_t>, the_greatest>::reducer(1);
  }

  template <class Hash>
  static index_t expected(const std::vector<std::size_t>& group, const Hash& with_elements) {
    std::vector<int> values;
    values.reserve(group.size());
    for (const std::size_t element : group)
      values.push_back(with_elements(element, std::negate<>()));
    return std::min_element(values.begin(), values.end()) - values.begin();
  }
};

template <class Kind, class Inputs = typename Kind::inputs>
class reducing_case;

template <class Kind, class... In>
class reducing_case<Kind, type_list<In...>> {
  using plain = devspan::detail::numbered_from<0, In...>;

 public:
  using result = typename Kind::result;
  using inputs = std::conditional_t<Kind::wants_index,
                                    devspan::detail::numbered_from<0, In..., lazy_index>, plain>;

  reducing_case(dice& random, const shape_type& shape)
      : axes(random, shape),
        sources(random, shape, {describe_element<In>()...}, 0, aligned_layouts(random, shape)),
        target(random, axes.kept_shape, {describe_element<result>()}, 1) {}

  [[nodiscard]] devspan::detail::reduction_plan plan_for(std::vector<devspan::any_view> views,
                                                         const devspan::any_view& into) const {
    using namespace devspan::detail;
    const axis_set reduced(devspan::along{axes.axes}, views[0].rank());
    if (Kind::wants_index) views.push_back(flat_index(views[0].shape(), reduced));
    std::vector<call_operand> list;
    list.reserve(views.size());
    for (const devspan::any_view& view : views) {
      list.push_back({&view, view.address() == 0 ? devspan::detail::role::index
                                                 : devspan::detail::role::read});
    }
    return {{list.data(), static_cast<int>(list.size())}, into, reduced};
  }

  /// The result's buffer afterwards, guard bytes and gaps included.
  [[nodiscard]] std::vector<unsigned char> expected() const { return expected(plain{}); }

  [[nodiscard]] std::string text() const { return sources.text() + "into " + target.text(); }

  random_axes axes;
  random_operands sources;
  random_operands target;

 private:
  template <class... I>
  [[nodiscard]] std::vector<unsigned char> expected(type_list<I...> /*inputs*/) const {
    const std::vector<index_t> at[] = {sources.places(I::number)...};
    const auto with_elements = [&](std::size_t element, const auto& function) {
      return function(element_of<I>(sources, at[I::number][element])...);
    };
    std::vector<unsigned char> bytes = target.buffers()[0];
    std::size_t number = 0;
    for (const index_t place : target.places(0)) {
      const result value = Kind::expected(axes.groups[number++], with_elements);
      std::memcpy(bytes.data() + place, &value, sizeof value);
    }
    return bytes;
  }
};

namespace reductions {
using halves = hash_sum<blob<8, 4>, blob<2>>;
using masked = hash_sum<blob<64, 4>, blob<4>, lazy_index, blob<1>>;
using pairs = hash_sum<blob<16, 4>, blob<4>, lazy_index, blob<1>>;
using odd = hash_sum<blob<3, 1>, lazy_index, blob<12, 4>>;
}  // namespace reductions

}  // namespace test
