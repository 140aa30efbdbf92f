// A random elementwise case whose results depend on every byte of every input, and its reference.
#pragma once

#include <array>
#include <cstring>
#include <string>
#include <vector>

#include "devspan/engine/elementwise.hpp"
#include "support/operands.hpp"

namespace test {

using devspan::detail::blob;
using devspan::detail::lazy_index;
using devspan::detail::type_list;

template <class... T>
struct several;
template <class A, class B>
struct several<A, B> {
  A a;
  B b;
};
template <class A, class B, class C>
struct several<A, B, C> {
  A a;
  B b;
  C c;
};
template <class A, class B, class C, class D>
struct several<A, B, C, D> {
  A a;
  B b;
  C c;
  D d;
};

struct hasher {
  std::uint32_t hash = 17;

  DEVSPAN_HOST_DEVICE void absorb_word(std::uint32_t word) {
    hash = (hash ^ word) * 0x9E3779B1U + (hash >> 15);
  }
  DEVSPAN_HOST_DEVICE void absorb(index_t index) {
    absorb_word(static_cast<std::uint32_t>(index));
    absorb_word(static_cast<std::uint32_t>(index >> 32));
  }
  template <class Blob>
  DEVSPAN_HOST_DEVICE void absorb(const Blob& input) {
    for (const auto unit : input.units) absorb_word(unit);
  }
  template <class Blob>
  DEVSPAN_HOST_DEVICE Blob next() {
    Blob result;
    for (auto& unit : result.units) {
      hash = hash * 0x85EBCA6BU + 1;
      unit = static_cast<typename Blob::unit>(hash ^ hash >> 16);
    }
    return result;
  }
};

template <class... Out>
struct mix {
  template <class... In>
  DEVSPAN_HOST_DEVICE auto operator()(const In&... inputs) const {
    hasher state;
    (state.absorb(inputs), ...);
    if constexpr (sizeof...(Out) == 1) {
      return state.next<Out...>();
    } else {
      return several<Out...>{state.next<Out>()...};
    }
  }
};

template <class T>
random_operands::element describe_element() {
  return {std::is_same_v<T, lazy_index> ? 0 : index_t{sizeof(T)}, alignof(T)};
}

/// An input's element at one of its `places`.
template <class Input>
auto element_of(const random_operands& all, index_t place) {
  if constexpr (Input::is_index) {
    return place;
  } else {
    typename Input::value value;
    std::memcpy(&value, all.buffers()[all.source_of(Input::number)].data() + place, sizeof value);
    return value;
  }
}

template <class Outputs, class Inputs>
class mixing_case;

template <class... Out, class... In>
class mixing_case<type_list<Out...>, type_list<In...>> : public random_operands {
 public:
  using outputs = devspan::detail::numbered_from<0, Out...>;
  using inputs = devspan::detail::numbered_from<sizeof...(Out), In...>;
  using types = devspan::detail::operand_types<outputs, inputs>;
  using function = mix<Out...>;

  mixing_case(dice& random, const shape_type& shape, const layout_source& source = {})
      : random_operands(random, shape, {describe_element<Out>()..., describe_element<In>()...},
                        sizeof...(Out), source) {}

  [[nodiscard]] static auto with_roles(const std::vector<devspan::any_view>& all) {
    using devspan::detail::role;
    const role roles[] = {(static_cast<void>(sizeof(Out)), role::written)...,
                          (describe_element<In>().size == 0 ? role::index : role::read)...};
    std::vector<devspan::detail::call_operand> list;
    list.reserve(all.size());
    for (const devspan::any_view& view : all) list.push_back({&view, roles[list.size()]});
    return list;
  }

  [[nodiscard]] static devspan::detail::plan plan_for(const std::vector<devspan::any_view>& all) {
    return devspan::detail::plan_call({with_roles(all).data(), types::count});
  }

  /// Every buffer afterwards, guard bytes and gaps included.
  [[nodiscard]] memory expected() const { return expected(outputs{}, inputs{}); }

 private:
  template <class... O, class... I>
  [[nodiscard]] memory expected(type_list<O...> /*outputs*/, type_list<I...> /*inputs*/) const {
    const std::vector<index_t> at[] = {places(O::number)..., places(I::number)...};
    memory result = buffers();
    for (std::size_t i = 0; i < at[0].size(); ++i) {
      hasher state;
      (state.absorb(element_of<I>(*this, at[I::number][i])), ...);
      const auto write = [&](std::size_t k, const auto& value) {
        std::memcpy(result[k].data() + at[k][i], &value, sizeof value);
      };
      (write(O::number, state.next<typename O::value>()), ...);
    }
    return result;
  }
};

/// How often each `method` was scheduled.
struct method_counts {
  std::array<int, 5> of{};

  template <template <class, class> class Walker, class Outputs, class Inputs>
  void note(const Walker<Outputs, Inputs>& /*walker*/) {
    using namespace devspan::detail;
    using type = Walker<Outputs, Inputs>;
    const method used = is_same<type, dense_walker<Outputs, Inputs>>     ? method::dense
                        : is_same<type, row_walker<Outputs, Inputs>>     ? method::rows
                        : is_same<type, tile_walker<Outputs, Inputs>>    ? method::tile
                        : is_same<type, stencil_walker<Outputs, Inputs>> ? method::stencil
                                                                         : method::general;
    ++of[static_cast<std::size_t>(used)];
  }
};

/// Any layouts for the outputs. The inputs all have one layout's strides, at different offsets.
inline random_operands::layout_source alike_inputs(dice& random, const shape_type& shape) {
  return [&random, shape, usual = random_layout(random, shape, role::input)](role use) {
    if (use == role::output) return random_layout(random, shape, use);
    layout moved = usual;
    const index_t distance = random.between(0, 9);
    moved.offset += distance;
    moved.capacity += distance;
    return moved;
  };
}

/// Any stepping that the stencil walker could be given.
inline devspan::detail::stepping random_stepping(dice& random,
                                                 const devspan::detail::plan& layout) {
  const auto axis = static_cast<int>(random.between(0, layout.rank - 1));
  const index_t steps = random.between(1, 9);
  return devspan::detail::share_axis(layout, axis, steps, random.between(1, 40));
}

/// The calls that the random tests make, on the CPU and on the GPU.
namespace calls {
using b1 = blob<1>;
using b2 = blob<2>;
using b4 = blob<4>;
using bytes = mixing_case<type_list<b1>, type_list<b1, b1>>;
using halves = mixing_case<type_list<b2, b2>, type_list<b2, lazy_index, b2>>;
using mixed = mixing_case<type_list<b2, b4, b1>, type_list<blob<8, 4>, b1>>;
using wide = mixing_case<type_list<blob<16>>, type_list<b1, blob<16>>>;
using odd = mixing_case<type_list<blob<3, 1>>, type_list<blob<12, 4>, blob<3, 1>, lazy_index>>;
using stencil = mixing_case<type_list<b2, b4>, type_list<b2, b2, b2, b2>>;
using no_input = mixing_case<type_list<b4>, type_list<>>;
using sixteen =
    mixing_case<type_list<b4, b4, b2, b4>,
                type_list<b4, b4, b4, b4, lazy_index, b4, b4, b2, b4, b4, b4, lazy_index>>;
}  // namespace calls

}  // namespace test
