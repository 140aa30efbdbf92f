// The algorithms on host views, compiled without nvcc.
#include <functional>

#include "algorithms/ranks.hpp"
#include "support/host_side.hpp"

using namespace devspan;
using test::host_side;

TEST_CASE_METHOD(host_side, "host: axpy, axpby, scale, fill and copy") {
  test::check_axpy_family(*this);
}
TEST_CASE_METHOD(host_side, "host: overlap is refused, interleaving is not") {
  test::check_overlap_rules(*this);
}
TEST_CASE_METHOD(host_side, "host: narrow floats round once") { test::check_narrow_floats(*this); }
TEST_CASE_METHOD(host_side, "host: integers wrap") { test::check_integers(*this); }
TEST_CASE_METHOD(host_side, "host: transform mixes types") { test::check_transform(*this); }
TEST_CASE_METHOD(host_side, "host: transform takes indices and several outputs") {
  test::check_outputs_and_indices(*this);
}
TEST_CASE_METHOD(host_side, "host: a function may return a standard tuple, of one value too") {
  const auto x = view(test::floats{1, 2});
  const auto y = view(std::vector<int>(2));
  transform(x, std::tuple{x, y}, [](float value) { return std::pair{-value, 2 * value}; });
  transform(y, std::tuple{y}, [](int value) { return std::tuple{value + 1}; });
  CHECK(read(x) == test::floats{-1, -2});
  CHECK(read(y) == std::vector<int>{3, 5});
  // Not std::transform, which has the same shape.
  transform(
      std::tuple{x, y}, std::tuple{x, y}, [](float a, int b) { return std::pair{b, a}; },
      stream_ref());
  CHECK(read(x) == test::floats{3, 5});
}
TEST_CASE_METHOD(host_side, "host: long runs are filled and copied whole, and no further") {
  const auto x = view(std::vector<std::uint16_t>(102, 9));
  fill(x.slice(0, 1, 101), 0x0101);
  fill(x.slice(0, 1, 51), 0x0102);
  std::vector<std::uint16_t> expected(102, 0x0101);
  std::fill_n(expected.begin(), 51, 0x0102);
  expected.front() = expected.back() = 9;
  CHECK(read(x) == expected);
  const auto many = view(std::vector<int>(10003, 9));
  fill(many.slice(0, 1, 10002), 7);
  const auto sevens = read(many);
  CHECK(std::count(sevens.begin(), sevens.end(), 7) == 10001);
  CHECK(sevens.front() + sevens.back() == 18);
  const auto y = view(std::vector<std::uint16_t>(102, 9));
  copy(x.slice(0, 1, 101), y.slice(0, 1, 101));
  CHECK(read(y) == expected);
}

TEST_CASE_METHOD(host_side, "host: complex data") {
  test::check_complex<std::complex<float>>(*this);
  const auto z = view(std::vector<std::complex<double>>{{1, HUGE_VAL}});
  scale(2, z);
  CHECK(read(z)[0].real() == 2);  // a real scalar never multiplies the other part by 0
}

TEST_CASE_METHOD(host_side, "host: convert rounds once and saturates") {
  test::check_conversions(*this);
  CHECK(test::converted<std::int8_t>(*this, std::vector<std::uint64_t>{5, ~std::uint64_t{0}}) ==
        std::vector<std::int8_t>{5, 127});
  CHECK(test::converted<std::uint32_t>(*this, std::vector<int>{-5, INT32_MAX}) ==
        std::vector<std::uint32_t>{0, INT32_MAX});
  CHECK(test::converted<std::complex<double>>(*this, std::vector<int>{3})[0] ==
        std::complex<double>(3, 0));
  CHECK(__half2float(test::converted<__half>(*this, std::vector{1 + 0x1p-11 + 0x1p-40})[0]) ==
        1 + 0x1p-10F);
}

TEST_CASE_METHOD(host_side, "host: every algorithm gives the same result at any_rank") {
  test::check_any_rank_matches_fixed(*this, 40);
}
TEST_CASE_METHOD(host_side,
                 "host: run-time ranks that differ are refused, and nothing is written") {
  test::check_rank_refusals(*this);
}
TEST_CASE_METHOD(host_side, "host: any_views of any element size and alignment are copied") {
  test::check_untyped_copies(*this, 80);
}
TEST_CASE_METHOD(host_side, "host: a copy of any_views makes the checks that types would") {
  test::check_untyped_copy_refusals(*this);
}
TEST_CASE_METHOD(host_side, "host: any non-zero byte of a bool is true") {
  test::check_odd_bools(*this);
}

TEST_CASE_METHOD(host_side, "host: fill takes whatever stands for an integer, if it fits") {
  enum level : std::uint16_t { low = 3, high = 300 };
  const auto y = view(std::vector<std::int8_t>{0});
  const int five = 5;
  fill(y, low);
  CHECK(y[0] == 3);
  fill(y, std::cref(five));
  CHECK_REFUSED(fill(y, high), overflow);
  CHECK(y[0] == 5);
  const auto halves = view(std::vector<__half>(1));
  fill(halves, 2.5L);
  CHECK(widen(halves[0]) == 2.5F);
}
