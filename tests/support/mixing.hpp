// A random elementwise case whose result depends on every byte of every input, and its reference.
#pragma once

#include <array>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "devspan/engine/schedule.hpp"
#include "support/layouts.hpp"

namespace test {

using devspan::detail::blob;

template <class Out>
struct mix {
  template <class... In>
  DEVSPAN_HOST_DEVICE Out operator()(const In&... inputs) const {
    std::uint32_t hash = 17;
    [[maybe_unused]] const auto absorb = [&](const auto& input) {
      for (const auto unit : input.units) hash = (hash ^ unit) * 0x9E3779B1U + (hash >> 15);
    };
    (absorb(inputs), ...);
    Out result;
    for (auto& unit : result.units) {
      hash = hash * 0x85EBCA6BU + 1;
      unit = static_cast<typename Out::unit>(hash ^ hash >> 16);
    }
    return result;
  }
};

/// Operand 0 is the output. The last input is sometimes the output itself, where its type allows.
template <class Role, class... In>
struct mixing_case {
  using Out = typename devspan::detail::leader_role<Role>::leader;
  static constexpr std::size_t count = 1 + sizeof...(In);
  static constexpr std::array<index_t, count> sizes{sizeof(Out), sizeof(In)...};
  static constexpr std::array<index_t, count> alignments{alignof(Out), alignof(In)...};

  std::array<layout, count> layouts;
  std::array<std::vector<unsigned char>, count> buffers;
  std::array<index_t, count> skews{};  ///< bytes before a buffer's first element
  bool in_place = false;

  mixing_case(dice& random, const shape_type& shape) {
    const bool all_dense = random.one_in(8);
    for (std::size_t k = 0; k < count; ++k) {
      layouts[k] = all_dense ? row_major_layout(shape)
                             : random_layout(random, shape, k == 0 ? role::output : role::input);
      skews[k] = 64 + (random.one_in(2) ? alignments[k] % sizes[k] : 0);
      buffers[k] = random.bytes(skews[k] + layouts[k].capacity * sizes[k] + 64);
    }
    in_place = count > 1 && sizes.front() == sizes.back() && random.one_in(2);
  }

  [[nodiscard]] std::size_t source_of(std::size_t k) const {
    return in_place && k == count - 1 ? 0 : k;
  }

  /// Operand `k`, where the buffers are at `bases`.
  [[nodiscard]] devspan::any_view view(std::size_t k,
                                       const std::array<unsigned char*, count>& bases,
                                       const devspan::detail::placement& where) const {
    const std::size_t source = source_of(k);
    const devspan::dtype type{devspan::dtype_kind::opaque, 8, static_cast<std::uint32_t>(sizes[k])};
    return layouts[source].over(bases[source] + skews[source], type, where);
  }

  /// The whole output buffer afterwards, guard bytes and gaps included.
  [[nodiscard]] std::vector<unsigned char> expected() const {
    return expected(std::index_sequence_for<In...>{});
  }

  [[nodiscard]] std::string text() const {
    std::string result;
    for (std::size_t k = 0; k < count; ++k) {
      result += std::to_string(sizes[k]) + " bytes: " + layouts[source_of(k)].text() + "\n";
    }
    return result;
  }

 private:
  template <class T>
  [[nodiscard]] T read(std::size_t k, index_t place) const {
    T value;
    std::memcpy(&value, buffers[source_of(k)].data() + skews[source_of(k)] + place * sizes[k],
                sizeof value);
    return value;
  }

  template <std::size_t... I>
  [[nodiscard]] std::vector<unsigned char> expected(std::index_sequence<I...> /*inputs*/) const {
    const std::array<std::vector<index_t>, count> places{layouts[0].places(),
                                                         layouts[source_of(I + 1)].places()...};
    std::vector<unsigned char> result = buffers[0];
    for (std::size_t i = 0; i < places[0].size(); ++i) {
      const auto with = [&](const auto&... old) {
        return mix<Out>{}(read<In>(I + 1, places[I + 1][i])..., old...);
      };
      const Out value =
          devspan::detail::leader_role<Role>::reads ? with(read<Out>(0, places[0][i])) : with();
      std::memcpy(result.data() + skews[0] + places[0][i] * sizes[0], &value, sizeof value);
    }
    return result;
  }
};

/// How often each `method` was scheduled.
struct method_counts {
  std::array<int, 4> of{};

  template <template <class, class, class...> class Walker, class Indices, class Out, class... In>
  void note(const Walker<Indices, Out, In...>& /*walker*/) {
    using namespace devspan::detail;
    using type = Walker<Indices, Out, In...>;
    const method used = is_same<type, dense_walker<Indices, Out, In...>>  ? method::dense
                        : is_same<type, row_walker<Indices, Out, In...>>  ? method::rows
                        : is_same<type, tile_walker<Indices, Out, In...>> ? method::tile
                                                                          : method::general;
    ++of[static_cast<std::size_t>(used)];
  }
};

}  // namespace test
