// Every operation gives the same result, or the same refusal, on every kind of view and array.
#include <algorithm>
#include <complex>
#include <string>
#include <type_traits>
#include <vector>

#include "devspan/devspan.hpp"
#include "support/layouts.hpp"
#include "support/refusal.hpp"

namespace {

using namespace devspan;
using element = std::complex<float>;

constexpr std::uintptr_t somewhere = std::uintptr_t{0x7f} << 40;

/// All that can be seen of an operation's result.
template <class Operation>
std::string outcome(const Operation& operation) {
  try {
    const auto result = operation();
    const any_view& view = result;
    const test::layout layout{{view.shape().begin(), view.shape().end()},
                              {view.strides().begin(), view.strides().end()},
                              static_cast<index_t>(view.address() - somewhere)};
    return layout.text() + " of " + view.dtype().name() + (view.read_only() ? ", const" : "") +
           " on " + std::to_string(view.stream().handle());
  } catch (const error& refusal) {
    return std::to_string(static_cast<int>(refusal.code())) + refusal.what();
  }
}

/// Many operations on a view of rank 3, with arguments that are often bad.
template <class View>
std::vector<std::string> outcomes(const View& view, int seed) {
  test::dice random(seed);
  const auto axis = static_cast<int>(random.between(-4, 3));
  const index_t a = random.between(-1, 3);
  const index_t b = random.between(0, 4);
  const index_t c = random.between(-3, 2);
  return {
      outcome([&] { return view.slice(axis, a, b, c); }),
      outcome([&] { return view.select(axis, a); }),
      outcome([&] { return view.flip(axis); }),
      outcome([&] { return view.permute({axis, a, c}); }),
      outcome([&] { return view.permute(any_dims{-1, 0, a}); }),
      outcome([&] { return view.transpose(); }),
      outcome([&] { return view.reshape({b, -1}); }),
      outcome([&] { return view.template reshape<3>({a, b, -1}); }),
      outcome([&] { return view.reshape(std::vector{a, view.extent(-1)}); }),
      outcome([&] { return view.reshape({}); }),
      outcome([&] { return view.broadcast_to({a, view.extent(0), b, view.extent(-1)}); }),
      outcome([&] { return view.broadcast_to(any_dims{b, b}); }),
      outcome([&] { return view.template fold<2>("x"); }),
      outcome([&] { return view.template fold<5>(); }),
      outcome([&] { return view.template reinterpret<const std::uint16_t>(); }),
      outcome([&] { return view.template reinterpret<std::complex<double>>(); }),
      outcome([&] { return view.real(); }),
      outcome([&] { return view.imag(); }),
      outcome([&] { return view.contiguous().template fold<1>(); }),
      outcome([&] { return view.require_shape({-1, b, -1}, "x"); }),
      outcome([&] { return view.require_shape(any_dims{-1, -1}, "x"); }),
      outcome([&] { return view.require_alignment(8 * b, "x"); }),
  };
}

using cube = strided_view<element, 3>;
using any_cube = strided_view<element, any_rank>;

cube random_cube(test::dice& random) {
  const test::shape_type shape{random.between(1, 4), random.between(1, 4), random.between(1, 4)};
  const auto where = detail::on_device(memory_kind::device, 0, stream_ref::unordered());
  const auto view = test::random_layout(random, shape, test::role::output)
                        .over(reinterpret_cast<void*>(somewhere), dtype_of<element>, where)
                        .as<cube>();
  return random.one_in(10) ? view.slice(1, 0, 0) : view;
}

}  // namespace

TEST_CASE("every operation gives the same result on fixed ranks, any_rank, any_view and arrays") {
  test::dice random(1);
  std::vector<int> successes(outcomes(cube(), 0).size());
  for (int seed = 0; seed < 1500; ++seed) {
    const cube view = random_cube(random);
    const device_array<element, 3> array(view, 0);
    const auto expected = outcomes(view, seed);
    REQUIRE(outcomes(any_cube(view), seed) == expected);
    REQUIRE(outcomes(any_view(view), seed) == expected);
    REQUIRE(outcomes(array, seed) == expected);
    REQUIRE(outcomes(device_array<element, any_rank>(array), seed) == expected);
    REQUIRE(outcomes(any_array(array), seed) == expected);
    for (std::size_t k = 0; k < expected.size(); ++k) successes[k] += expected[k][0] == 's' ? 1 : 0;
  }
  CHECK(std::count(successes.begin(), successes.end(), 0) == 2);  // those with too few axes
}

TEST_CASE("a negative axis counts from the end") {
  test::dice random(2);
  for (int trial = 0; trial < 100; ++trial) {
    const cube view = random_cube(random);
    const auto along = [&](int axis) {
      return outcome([&] { return view.flip(axis).slice(axis, 0, view.extent(axis), 2); }) +
             outcome([&] {
               return view.slice(1, 0, view.extent(1)).select(axis, 0);
             }).substr(0, 30) +
             std::to_string(view.stride(axis));
    };
    CHECK(along(-1) == along(2));
    CHECK(along(-3) == along(0));
    CHECK(view.permute({-1, -3, 1}).strides() == view.permute({2, 0, 1}).strides());
  }
  CHECK_REFUSED(cube().flip(-4), invalid_argument, {"-3 <= axis < 3", "axis -4"});
  CHECK_REFUSED(cube().permute({0, 2, -1}), invalid_argument, {"once"});
}

TEST_CASE("a fixed rank converts to any_rank, and fold brings one back") {
  STATIC_CHECK(std::is_convertible_v<device_span<float>, contiguous_view<const float, any_rank>>);
  STATIC_CHECK(
      std::is_convertible_v<contiguous_view<float, any_rank>, strided_view<float, any_rank>>);
  STATIC_CHECK(std::is_convertible_v<host_view<float, 0>, host_view<float, any_rank>>);
  STATIC_CHECK(!std::is_constructible_v<cube, any_cube>);
  STATIC_CHECK(!std::is_constructible_v<contiguous_view<element, any_rank>, cube>);
  STATIC_CHECK(!std::is_constructible_v<any_cube, host_view<element, 3>>);

  const contiguous_view<float, any_rank> dense =
      make_span<float>(unchecked, somewhere, 24).reshape({2, 3U, std::size_t{4}});
  STATIC_CHECK(std::is_same_v<decltype(dense.fold<2>()), contiguous_view<float, 2>>);
  STATIC_CHECK(std::is_same_v<decltype(dense.reshape({6, 4})), contiguous_view<float, 2>>);
  STATIC_CHECK(std::is_same_v<decltype(dense.select(0, 0)), strided_view<float, any_rank>>);
  CHECK(dense.strides() == dims{12, 4, 1});
  CHECK(dense.fold<2>().shape() == dims{6, 4});
  CHECK(dense.span().size() == 24);
  CHECK(any_cube().shape() == dims{0});
}

TEST_CASE("what a fixed rank refuses to compile, any_rank refuses at run time") {
  int data[] = {0, 1, 2, 3, 4, 5};
  const auto grid = make_host_view<int, any_rank>(data, {2, 3});
  const auto scalar = grid.select(0, 1).select(-1, 2);
  CHECK((grid(1, 0) == 3 && scalar() == 5 && scalar.rank() == 0));
  CHECK_REFUSED(grid(1), rank_mismatch, {"(2, 3)", "(1,)"});
  CHECK_REFUSED(scalar.select(0, 0), invalid_argument, {"rank 0"});
  CHECK_REFUSED(scalar.reinterpret<char>(), rank_mismatch, {"reshape"});
  CHECK_REFUSED(grid.permute({0}), rank_mismatch, {"2 axes"});
  CHECK_REFUSED(grid.broadcast_to({3}), rank_mismatch, {"not remove"});
  CHECK_REFUSED(grid.require_shape({2}, "x"), rank_mismatch, {"x: ", "(2,)", "(2, 3)"});
  CHECK_REFUSED(any_view(grid).real(), dtype_mismatch, {"complex", "int32"});
  CHECK_REFUSED(any_view(grid).reinterpret({dtype_kind::floating, 0}), dtype_mismatch);
  CHECK_REFUSED((make_host_view<int, any_rank>(data, {2, 3}, {1})), rank_mismatch, {"stride"});
  CHECK_REFUSED((make_pitched_view<int, any_rank>(unchecked, data, {6}, 32)), rank_mismatch);
}

TEST_CASE("as and fold open their refusals with the name") {
  const auto typed = make_view<float, 3>(unchecked, somewhere + 4, {2, 3, 4});
  const any_view view = typed;
  using anything = strided_view<float, any_rank>;
  CHECK(view.as<anything>("q").shape() == dims{2, 3, 4});
  CHECK_REFUSED((view.as<strided_view<int, any_rank>>("q")), dtype_mismatch,
                {"devspan: q: ", "strided_view<float, any_rank>"});
  CHECK_REFUSED((view.as<strided_view<float, 2>>("q")), rank_mismatch, {"devspan: q: "});
  CHECK_REFUSED((view.as<host_view<float, 3>>("q")), wrong_memory, {"devspan: q: "});
  CHECK_REFUSED(view.flip(0).as<device_span<float>>("q"), not_contiguous, {"devspan: q: "});
  CHECK_REFUSED(view.broadcast_to({2, 3, 4}).as<anything>("q"), read_only, {"devspan: q: "});
  CHECK_REFUSED(view.reinterpret(dtype_of<double>).as<device_span<double>>("q"), misaligned,
                {"devspan: q: "});
  CHECK_REFUSED(view.slice(1, 0, 2).fold<2>("q"), not_contiguous, {"devspan: q: "});
  CHECK_REFUSED(typed.slice(1, 0, 2).fold<2>("q"), not_contiguous, {"devspan: q: "});
}

TEST_CASE("a temporary's lists are copies, and a named view's stay in the view") {
  const any_view view = make_view<float, 2>(unchecked, somewhere, {2, 3});
  const auto typed = view.as<strided_view<float, any_rank>>();
  const any_array array(view.on(stream_ref::unordered()), 0);
  STATIC_CHECK(std::is_same_v<decltype(view.transpose().shape()), any_dims>);
  STATIC_CHECK(std::is_same_v<decltype(view.transpose().strides()), any_dims>);
  STATIC_CHECK(std::is_same_v<decltype(typed.transpose().shape()), any_dims>);
  STATIC_CHECK(std::is_same_v<decltype(typed.transpose().strides()), any_dims>);
  STATIC_CHECK(std::is_same_v<decltype(array.transpose().shape()), any_dims>);
  STATIC_CHECK(std::is_same_v<decltype(array.transpose().strides()), any_dims>);
  test::shape_type seen;
  for (const index_t extent : view.transpose().shape()) seen.push_back(extent);
  CHECK(seen == test::shape_type{3, 2});

  const dims_ref kept = view.shape();
  CHECK(kept.data() == view.shape().data());
  CHECK(typed.shape().end() - typed.shape().begin() == 2);
  CHECK(array.strides().end() - array.strides().begin() == 2);
}
