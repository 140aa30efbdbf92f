#include "devspan/mdspan.hpp"

#include "support/fake_cuda.hpp"
#include "support/refusal.hpp"

using namespace devspan;

TEST_CASE("a view becomes an mdspan of the same elements, and comes back") {
  test::fake_cuda driver;
  auto* memory = static_cast<int*>(driver.device_memory(96));
  const auto cube = make_span<int>(memory, 24).reshape<3>({2, 3, 4});
  const auto dense = to_mdspan(cube);
  STATIC_CHECK(std::is_same_v<decltype(dense)::layout_type, cuda::std::layout_right>);
  CHECK(&dense(1, 2, 3) == memory + 23);
  STATIC_CHECK(std::is_same_v<decltype(from_mdspan(dense)), contiguous_view<int, 3>>);

  const auto view = cube.permute({2, 0, 1}).slice(0, 1, 4).slice(1, 1, 2).flip(1);
  const auto strided = to_mdspan(view);
  CHECK(&strided(2, 0, 1) == memory + 19);
  const auto back = from_mdspan(strided);
  CHECK((back.data() == view.data() && back.shape() == view.shape() && back.stride(2) == 4));
  CHECK(&to_mdspan(cube.select(0, 1).select(0, 0).select(0, 2))() == memory + 14);
  CHECK(to_mdspan(cube.flip(0).slice(1, 0, 0)).empty());
}

TEST_CASE("what mdspan forbids, or the driver denies, is refused") {
  test::fake_cuda driver;
  auto* memory = static_cast<int*>(driver.device_memory(36));
  const auto square = make_view<int, 2>(memory, {3, 3});
  CHECK_REFUSED(to_mdspan(square.flip(0)), unsupported, {"(-3, 1)"});
  CHECK_REFUSED(to_mdspan(square.broadcast_to<3>({2, 3, 3})), unsupported);
  CHECK_REFUSED(to_mdspan(square.slice(1, 0, 3, 2)), unsupported);

  using columns =
      cuda::std::mdspan<int, cuda::std::dextents<std::size_t, 2>, cuda::std::layout_left>;
  int on_host[9] = {};
  CHECK(from_mdspan(columns(memory, 3, 3)).strides() == dims{1, 3});
  CHECK_REFUSED(from_mdspan(columns(memory, 5, 2)), out_of_bounds);
  CHECK_REFUSED(from_mdspan(columns(on_host, 3, 3)), wrong_memory);
}

namespace {

struct image : devspan::host_view<float, 2> {
  using view_type = devspan::host_view<float, 2>;
};

/// A user's catch-all, which devspan's overloads must not tie with.
template <class Anything>
int to_mdspan(const Anything& /*anything*/) {
  return -1;
}

}  // namespace

TEST_CASE("to_mdspan takes a class derived from a view, and beats a user's catch-all") {
  float values[6] = {};
  const auto view = devspan::make_host_view<float, 2>(values, {2, 3});
  CHECK(to_mdspan(view).extent(1) == 3);
  CHECK(to_mdspan(values) == -1);
  CHECK(devspan::to_mdspan(image{view}).data_handle() == values);
}
