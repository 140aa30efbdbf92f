#include <array>
#include <complex>
#include <numeric>
#include <vector>

#include "devspan/devspan.hpp"
#include "support/layouts.hpp"
#include "support/refusal.hpp"

namespace {

using namespace devspan;
using values = std::vector<int>;

template <int N>
values read(const host_view<const int, N>& view) {
  if constexpr (N == 0) {
    return {view()};
  } else {
    values result;
    for (index_t i = 0; i < view.extent(0); ++i) {
      const values part = read<N - 1>(view.select(0, i));
      result.insert(result.end(), part.begin(), part.end());
    }
    return result;
  }
}

struct counting {
  counting() { std::iota(data.begin(), data.end(), 0); }
  alignas(16) std::array<int, 24> data{};
  host_view<int, 2> grid = make_host_view<int, 2>(data.data(), {2, 3});
  host_view<int, 3> cube = make_host_view<int, 3>(data.data(), {2, 3, 4});
};

}  // namespace

TEST_CASE("views are plain data, related only by safe conversions") {
  STATIC_CHECK(std::is_trivially_copyable_v<device_span<float>>);
  STATIC_CHECK(std::is_trivially_copyable_v<strided_view<const float, 16>>);
  STATIC_CHECK(std::is_convertible_v<device_span<float>, strided_view<const float, 1>>);
  STATIC_CHECK(std::is_convertible_v<contiguous_view<float, 2>, strided_view<float, 2>>);
  STATIC_CHECK(!std::is_convertible_v<device_span<const float>, device_span<float>>);
  STATIC_CHECK(!std::is_constructible_v<device_span<float>, strided_view<float, 1>>);
  STATIC_CHECK(!std::is_constructible_v<contiguous_view<float, 2>, strided_view<float, 2>>);
  STATIC_CHECK(!std::is_constructible_v<strided_view<float, 1>, host_view<float, 1>>);
  STATIC_CHECK(!std::is_constructible_v<host_view<float, 1>, strided_view<float, 1>>);
  STATIC_CHECK(!std::is_constructible_v<device_span<int>, device_span<float>>);
}

TEST_CASE_METHOD(counting, "slice, select, flip and permute name the right elements") {
  CHECK(cube(1, 2, 3) == 23);
  CHECK(read<2>(grid.slice(1, 0, 3, 2)) == values{0, 2, 3, 5});
  CHECK(read<2>(grid.slice(1, 1, 3, INT64_MAX)) == values{1, 4});
  CHECK(grid.slice(0, 2, 2).empty());
  CHECK(read<1>(grid.select(1, 2)) == values{2, 5});
  CHECK(read<2>(grid.flip(1)) == values{2, 1, 0, 5, 4, 3});
  CHECK(read<2>(grid.transpose()) == values{0, 3, 1, 4, 2, 5});
  CHECK(cube.permute({2, 0, 1}).strides() == dims{1, 12, 4});

  CHECK_REFUSED(grid.slice(1, 0, 4), out_of_bounds, {"<= 3 on axis 1"});
  CHECK_REFUSED(grid.slice(1, 2, 1), out_of_bounds);
  CHECK_REFUSED(grid.slice(1, -1, 1), out_of_bounds);
  CHECK_REFUSED(grid.slice(1, 0, 3, 0), invalid_argument, {"flip"});
  CHECK_REFUSED(grid.flip(2), invalid_argument, {"axis 2"});
  CHECK_REFUSED(grid.extent(-3), invalid_argument, {"axis -3"});
  CHECK_REFUSED(grid.select(0, 2), out_of_bounds);
  CHECK_REFUSED(cube.permute({0, 1, 1}), invalid_argument, {"(0, 1, 1)"});
}

TEST_CASE_METHOD(counting, "reshape never copies") {
  CHECK(cube.reshape<2>({-1, 4}).shape() == dims{6, 4});
  CHECK(read<1>(cube.slice(2, 0, 4, 2).reshape<1>({12})) ==
        values{0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22});
  CHECK_REFUSED(grid.transpose().reshape<1>({6}), not_contiguous);
  CHECK_REFUSED(grid.reshape<1>({5}), shape_mismatch);
  CHECK_REFUSED(grid.reshape<2>({-1, -1}), invalid_argument);
  CHECK_REFUSED(grid.reshape<2>({-1, 4}), shape_mismatch);
}

TEST_CASE("reshape succeeds exactly where strides exist") {
  test::dice random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const auto any_shape = [&] {
      test::shape_type shape(static_cast<std::size_t>(random.between(1, 4)), 1);
      for (const index_t factor : {2, 2, 3}) {
        shape[static_cast<std::size_t>(
            random.between(0, static_cast<index_t>(shape.size()) - 1))] *= factor;
      }
      return shape;
    };
    const test::layout before = test::random_layout(random, any_shape(), test::role::input);
    const auto places = before.places();
    test::layout after = test::row_major_layout(any_shape(), before.offset);
    for (index_t& stride : after.strides)
      stride = places[static_cast<std::size_t>(stride) % 12] - before.offset;
    const bool possible = after.places() == places;

    const auto list = [](const test::shape_type& v) {
      return dims_ref(v.data(), static_cast<int>(v.size()));
    };
    INFO(before.text() << " to " << after.text());
    REQUIRE(detail::reshaped_strides(list(before.shape), list(before.strides), list(after.shape),
                                     after.strides.data()) == possible);
    if (possible) REQUIRE(after.places() == places);
  }
}

TEST_CASE_METHOD(counting, "broadcast_to repeats, and gives a const view") {
  const auto repeated = grid.slice(1, 1, 2).broadcast_to<3>({2, 2, 2});
  STATIC_CHECK(std::is_const_v<decltype(repeated)::element_type>);
  CHECK(read<3>(repeated) == values{1, 1, 4, 4, 1, 1, 4, 4});
  CHECK_REFUSED(grid.broadcast_to<2>({2, 4}), shape_mismatch);
  CHECK_REFUSED(grid.broadcast_to<3>({index_t{1} << 62, 2, 3}), overflow);
}

TEST_CASE_METHOD(counting, "reinterpret rescales the last axis") {
  CHECK(grid.reinterpret<std::uint8_t>().shape() == dims{2, 12});
  CHECK(cube.reinterpret<std::int64_t>()(0, 1, 0) == (std::int64_t{5} << 32) + 4);
  CHECK(read<2>(grid.transpose().reinterpret<float>().reinterpret<int>()) ==
        read<2>(grid.transpose()));
  CHECK_REFUSED(grid.reinterpret<std::int64_t>(), shape_mismatch);
  CHECK_REFUSED(grid.transpose().reinterpret<std::uint8_t>(), not_contiguous);
  CHECK_REFUSED(grid.slice(1, 0, 2).reinterpret<std::int64_t>(), misaligned);
  CHECK_REFUSED(cube.slice(2, 1, 3).reinterpret<std::int64_t>(), misaligned);
}

TEST_CASE("real and imag view the parts") {
  std::complex<float> z[] = {{1, 2}, {3, 4}};
  const auto view = make_host_view<std::complex<float>, 1>(z, {2}).flip(0);
  view.imag()(0) = 9;
  CHECK(view.real()(1) == 1);
  CHECK(z[1] == std::complex<float>(3, 9));
}

TEST_CASE_METHOD(counting, "requirements name their argument") {
  CHECK(grid.require_shape({-1, 3}).data() == data.data());
  CHECK_REFUSED(grid.require_shape({3, -1}, "weights"), shape_mismatch, {"weights: ", "(2, 3)"});
  CHECK_NOTHROW(grid.require_alignment(16));
  CHECK_REFUSED(grid.select(0, 1).require_alignment(16, "row"), misaligned, {"row: "});
  CHECK_REFUSED(grid.require_alignment(12), invalid_argument);
  CHECK_REFUSED(grid.transpose().contiguous(), not_contiguous);
}

TEST_CASE_METHOD(counting, "a span has std::span's members, and is not indexed on the host") {
  const auto stream = stream_ref::from_handle(0x1000);
  const auto span = make_span<int>(unchecked, data.data(), 24, stream);
  CHECK(span.end() - span.begin() == 24);
  CHECK(span.size_bytes() == 96);
  CHECK(span.first(2).end() == &data[2]);
  CHECK(span.last(3).data() == &data[21]);
  CHECK(span.subspan(4).size() == 20);
  CHECK(span.subspan(4, 2).stream() == stream);
  CHECK(span.on(stream_ref::per_thread()).stream() == stream_ref::per_thread());
  CHECK(span.reshape<2>({4, 6}).span().size() == 24);
  CHECK_REFUSED(span.subspan(20, 5), out_of_bounds);
  CHECK_REFUSED(span.last(25), out_of_bounds);
  CHECK_REFUSED(span.first(-1), out_of_bounds);
  CHECK_REFUSED(span[0], wrong_memory, {"kernel"});
  CHECK_REFUSED(span.flip(0).span(), not_contiguous);
}

TEST_CASE_METHOD(counting, "an any_view folds, and becomes typed again") {
  const any_view erased = cube;
  CHECK(erased.dtype() == dtype_of<int>);
  CHECK(erased.fold<2>().as<host_view<int, 2>>().shape() == dims{6, 4});
  CHECK(erased.fold<4>().as<host_view<int, 4>>().shape() == dims{1, 2, 3, 4});
  CHECK_REFUSED(any_view(cube.slice(1, 0, 2)).fold<2>(), not_contiguous);
  CHECK_REFUSED((erased.as<host_view<int, 2>>()), rank_mismatch, {"rank 2", "rank 3"});
  CHECK_REFUSED(erased.as<device_span<int>>(), wrong_memory, {"on the host"});
  CHECK_REFUSED((any_view(host_view<const int, 2>(grid)).as<host_view<int, 2>>()), read_only);

  const auto size_of = [](auto tag) { return sizeof(typename decltype(tag)::type); };
  CHECK(visit<double, int>(erased, size_of) == 4);
  CHECK_REFUSED((visit<float, double>(erased, size_of)), dtype_mismatch,
                {"float32 or float64", "int32"});
}

TEST_CASE_METHOD(counting, "dense host data has iterators, and every view a front and a back") {
  CHECK(values(grid.begin(), grid.end()) == values{0, 1, 2, 3, 4, 5});
  for (int& value : cube.select(0, 1)) value = -1;
  CHECK(std::accumulate(data.begin(), data.end(), 0) == 66 - 12);
  CHECK_REFUSED(grid.transpose().begin(), not_contiguous, {"iterate"});
  CHECK((grid.flip(1).front() == 2 && grid.flip(1).back() == 3));
  CHECK_REFUSED(grid.slice(0, 0, 0).back(), out_of_bounds, {"(0, 3)"});
  CHECK_REFUSED(make_span<int>(unchecked, data.data(), 24).front(), wrong_memory);
}
