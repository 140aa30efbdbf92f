// Every algorithm gives the same result at `any_rank` as at a fixed one, on the host and on the
// GPU.
#pragma once

#include <algorithm>

#include "algorithms/arithmetic.hpp"
#include "devspan/reductions.hpp"
#include "support/layouts.hpp"

namespace test {

/// The layouts of these tests all have this rank, some by way of axes of extent 1.
inline constexpr int full_rank = 6;

/// The kind of view that `Buffer`'s side takes, at rank `N`.
template <class Buffer, int N, class T = float>
using view_like = std::conditional_t<std::is_same_v<Buffer, devspan::host_view<float, 1>>,
                                     devspan::host_view<T, N>, devspan::strided_view<T, N>>;

template <class T, int N, class Buffer>
view_like<Buffer, N, T> arrange(const Buffer& buffer, const layout& where) {
  return where
      .over(buffer.data(), devspan::dtype_of<typename Buffer::value_type>,
            devspan::detail::access::where(buffer))
      .template as<view_like<Buffer, N, T>>();
}

inline floats small_numbers(dice& random, index_t count) {
  floats values(static_cast<std::size_t>(count));
  for (float& value : values) value = static_cast<float>(random.between(-9, 9));
  return values;
}

struct difference {
  DEVSPAN_HOST_DEVICE float operator()(float a, float b) const { return a - 2 * b; }
};

/// Runs every algorithm on inputs of rank `In` and outputs of rank `Out`. Returns all the output
/// buffer after each call, gaps included, and then each reduction's value.
template <int In, int Out, class Side>
std::vector<floats> run_everything(Side& side, int seed) {
  using namespace devspan;
  dice random(seed);
  shape_type shape = random_shape(random, random.between(1, 3000));
  shape.resize(full_rank, 1);
  const layout read_from = random_layout(random, shape, role::input);
  const layout written_to = random_layout(random, shape, role::output);
  const auto target = side.view(small_numbers(random, written_to.capacity));
  const auto x =
      arrange<const float, In>(side.view(small_numbers(random, read_from.capacity)), read_from);
  const auto y = arrange<float, Out>(target, written_to);
  const auto scalars = side.view(floats{3, 0, 0, 0});
  using scalar_view = view_like<std::decay_t<decltype(scalars)>, Out == any_rank ? any_rank : 0>;
  const auto scalar = [&](index_t at) { return scalar_view(scalars.select(0, at)); };

  std::vector<floats> seen;
  const auto record = [&] { seen.push_back(side.read(target)); };
  axpy(2, x, y), record();
  axpby(scalar(0), x, -1, y), record();
  scale(scalar(0), y), record();
  transform(std::tuple{x, y}, y, difference{}), record();
  seen.push_back({sum(y), dot(x, y), nrm2(y)});
  sum(y, scalar(1)), dot(x, y, scalar(2)), nrm2(x, scalar(3));
  seen.push_back(side.read(scalars));
  fill(y, 7), record();
  copy(x, y), record();
  convert(y.template reinterpret<int>(), y), record();
  side.forget();
  return seen;
}

template <class Side>
void check_any_rank_matches_fixed(Side& side, int trials) {
  using devspan::any_rank;
  for (int seed = 0; seed < trials; ++seed) {
    INFO("seed " << seed);
    const auto fixed = run_everything<full_rank, full_rank>(side, seed);
    REQUIRE((run_everything<any_rank, any_rank>(side, seed) == fixed));
    REQUIRE((run_everything<any_rank, full_rank>(side, seed) == fixed));
    REQUIRE((run_everything<full_rank, any_rank>(side, seed) == fixed));
  }
}

template <class Side>
void check_rank_refusals(Side& side) {
  using namespace devspan;
  const auto x = side.view(floats{1, 2, 3, 4});
  const auto y = side.view(floats{5, 6, 7, 8});
  const auto row = x.reshape(any_dims{1, 4});
  const auto one = y.slice(0, 0, 1).reshape(any_dims{1});
  CHECK_REFUSED(axpy(1, row, y), rank_mismatch, {"(1, 4)", "(4,)", "reshape"});
  CHECK_REFUSED(copy(row, y), rank_mismatch);
  CHECK_REFUSED(copy(any_view(row), any_view(y)), rank_mismatch);
  CHECK_REFUSED(convert(row, y), rank_mismatch);
  CHECK_REFUSED(transform(std::tuple{x, row}, y, difference{}), rank_mismatch);
  CHECK_REFUSED(dot(row, y), rank_mismatch);
  CHECK_REFUSED(axpy(1, row.slice(0, 0, 0), y.slice(0, 0, 0)), rank_mismatch);
  CHECK_REFUSED(axpy(1, row, y.reshape(any_dims{2, 2})), shape_mismatch);
  CHECK_REFUSED(scale(one, x), rank_mismatch, {"scalar: ", "rank 0"});
  const view_like<std::decay_t<decltype(x)>, any_rank> unset{};
  CHECK_REFUSED(scale(unset, x), rank_mismatch, {"scalar: "});
  CHECK_REFUSED(sum(x, one), rank_mismatch, {"result: ", "rank 0"});
  CHECK(side.read(x) == floats{1, 2, 3, 4});
  CHECK(side.read(y) == floats{5, 6, 7, 8});
}

/// Copies elements of many sizes, at every alignment, between random layouts.
template <class Side>
void check_untyped_copies(Side& side, int trials) {
  using namespace devspan;
  dice random(5);
  for (int trial = 0; trial < trials; ++trial) {
    constexpr index_t sizes[] = {1, 2, 3, 4, 8, 12, 16, 48};
    const index_t size = sizes[trial % 8];
    const dtype type{dtype_kind::opaque, 8, static_cast<std::uint32_t>(size)};
    const bool is_deep = trial == 5;  // no room for an axis that splits the elements
    const shape_type shape =
        is_deep ? shape_type(max_rank, 2) : random_shape(random, random.between(1, 2000));
    const layout from =
        is_deep ? row_major_layout(shape) : random_layout(random, shape, role::input);
    const layout to = is_deep ? from : random_layout(random, shape, role::output);
    const index_t skew = random.one_in(2) ? 0 : random.between(1, 15);
    const auto sent = random.bytes(from.capacity * size + skew);
    auto expected = random.bytes(to.capacity * size);
    const auto source = side.view(sent);
    const auto target = side.view(expected);

    const auto sources = from.places();
    const auto targets = to.places();
    for (std::size_t i = 0; i < sources.size(); ++i) {
      std::copy_n(sent.begin() + skew + sources[i] * size, size,
                  expected.begin() + targets[i] * size);
    }
    INFO(size << " bytes, " << from.text() << " to " << to.text());
    copy(from.over(source.data() + skew, type, detail::access::where(source)),
         to.over(target.data(), type, detail::access::where(target)));
    REQUIRE((side.read(target) == expected));
    side.forget();
  }
}

template <class Side>
void check_untyped_copy_refusals(Side& side) {
  using namespace devspan;
  const auto typed = side.view(floats{1, 2, 3, 4});
  const any_view x = typed;
  const any_view y = side.view(floats{5, 6, 7, 8});
  CHECK_REFUSED(copy(y.reinterpret<int>(), x), dtype_mismatch, {"int32", "float32", "convert"});
  CHECK_REFUSED(copy(y, x.reinterpret<const float>()), read_only, {"output"});
  CHECK_REFUSED(copy(x.flip(0), x), overlap);
  CHECK_REFUSED(copy(y.slice(0, 0, 3), x), shape_mismatch, {"(3,)", "(4,)"});
  const layout repeated{{4}, {0}};
  CHECK_REFUSED(copy(y, repeated.over(typed.data(), x.dtype(), detail::access::where(x))), overlap,
                {"distinct"});
  copy(x, x);
  CHECK(side.read(typed) == floats{1, 2, 3, 4});
  copy(y.flip(0), typed);
  CHECK(side.read(typed) == floats{8, 7, 6, 5});
}

struct one_or_two {
  DEVSPAN_HOST_DEVICE int operator()(bool flag) const { return 1 + static_cast<int>(flag); }
};

template <class Side>
void check_odd_bools(Side& side) {
  using namespace devspan;
  using bytes = std::vector<std::uint8_t>;
  using ints = std::vector<int>;
  for (const index_t repeats : {1, 4096}) {  // the second fills whole vectors
    bytes pattern;
    for (index_t i = 0; i < repeats; ++i) pattern.insert(pattern.end(), {255, 0, 2, 1});
    const auto flags = side.view(pattern).template reinterpret<bool>();
    const auto y = side.view(ints(pattern.size()));
    const auto last_four = [&] {
      const ints all = side.read(y);
      return ints(all.end() - 4, all.end());
    };
    CHECK(sum(flags) == 3 * repeats);
    CHECK(dot(flags, flags.flip(0)) == 2 * repeats);
    CHECK(nrm2(flags) == std::sqrt(static_cast<double>(3 * repeats)));
    transform(flags, y, one_or_two{});
    CHECK(last_four() == ints{2, 1, 2, 2});
    convert(flags, y);
    CHECK(last_four() == ints{1, 0, 1, 1});
    scale(flags.select(0, 0), y);
    axpby(flags.select(0, 2), y, flags.select(0, 0), y);
    CHECK(last_four() == ints{2, 0, 2, 2});
  }
}

}  // namespace test
