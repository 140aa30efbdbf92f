// transform_rows on host views, compiled without nvcc.
#include "algorithms/row_sums.hpp"
#include "algorithms/rows.hpp"
#include "support/host_side.hpp"

using namespace devspan;
using test::host_side;

TEST_CASE_METHOD(host_side, "host: rows of many lengths match a float64 reference") {
  test::check_row_lengths(*this, 8192, 2000, 100000);
}
TEST_CASE_METHOD(host_side, "host: empty rows run, and bad operands are refused") {
  test::check_row_rules(*this);
}

TEST_CASE_METHOD(host_side, "host: rows are numbered in row-major order, at any rank") {
  const auto memory = view(test::floats(12));
  const host_view<float, any_rank> y = memory.reshape({2, 2, 3}).transpose().flip(0);
  const auto number = [](auto& row) {
    row.write([&](index_t column) { return 10 * row.index() + column; });
  };
  transform_rows(index_along(y, -1), y, number);
  CHECK(read(memory) == test::floats{40, 20, 0, 50, 30, 10, 41, 21, 1, 51, 31, 11});
  const auto one = y.select(0, 0).select(0, 0).select(0, 0);
  CHECK_REFUSED(transform_rows(one, one, [](auto& /*row*/) {}), rank_mismatch, {"rank 0"});
}

TEST_CASE_METHOD(host_side, "host: sums over rows match a float64 reference") {
  test::check_column_sums(*this, 20000);
  test::check_complex_column_sums(*this);
}
TEST_CASE_METHOD(host_side, "host: a sum over no rows is zero, and a bad one is refused") {
  test::check_column_sum_rules(*this);
}
