// A program of its own, since the macro must agree across one.
#define DEVSPAN_BOUNDS_CHECK
#include "devspan/devspan.hpp"
#include "support/refusal.hpp"

TEST_CASE("DEVSPAN_BOUNDS_CHECK checks every index") {
  int values[6] = {0, 1, 2, 3, 4, 5};
  const auto view = devspan::make_host_view<int, 2>(values, {2, 3});
  CHECK(view(1, 2) == 5);
  CHECK_REFUSED(view(0, 3), out_of_bounds, {"axis 1"});
  CHECK_REFUSED(view(-1, 0), out_of_bounds, {"axis 0"});
}
