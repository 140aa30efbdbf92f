// The reductions on host views, compiled without nvcc.
#include "algorithms/axes.hpp"
#include "support/host_side.hpp"

using test::host_side;

TEST_CASE_METHOD(host_side, "host: reductions of random layouts") {
  test::check_random_reductions(*this, 100, 40000);
}
TEST_CASE_METHOD(host_side, "host: reductions follow their rules") {
  test::check_reduction_rules(*this);
}
TEST_CASE_METHOD(host_side, "host: nrm2 neither overflows nor underflows") {
  test::check_extreme_norms(*this);
}
TEST_CASE_METHOD(host_side, "host: sums and argmins along random axes") {
  test::check_random_axes(*this, 200, 100000);
}
TEST_CASE_METHOD(host_side, "host: the named reductions behave as NumPy's") {
  test::check_named_reductions(*this);
}
TEST_CASE_METHOD(host_side, "host: bad axes and results are refused, and nothing is written") {
  test::check_axis_refusals(*this);
}
TEST_CASE_METHOD(host_side, "host: transform_reduce takes masks and indices, and adds as a tree") {
  test::check_transform_reduce(*this);
}
TEST_CASE_METHOD(host_side, "host: columns of 20,000,000 ones sum exactly") {
  test::check_long_columns(*this);
}
