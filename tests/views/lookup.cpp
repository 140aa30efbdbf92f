// A user's functions may have any name that devspan uses privately, or added after 0.2.
#include <complex>

#include <catch2/catch_test_macros.hpp>

#include "devspan/algorithms.hpp"
#include "devspan/reductions.hpp"

// NOLINTBEGIN(misc-use-internal-linkage): they are as in a user's header
namespace user {

struct pixel {
  float value;
};

// Were lookup to reach devspan's function of the same name, it would be ambiguous or win.
template <class T>
int view_of(const T& /*anything*/) {
  return 1;
}
struct anything {
  template <class T>
  anything(const T& /*value*/) {}
};
inline int owner_of(anything /*value*/) { return 2; }
inline int footprint_of(anything /*value*/) { return 3; }
inline int indices(anything /*value*/) { return 4; }
inline int over(anything /*value*/) { return 5; }
inline int atomic_add(float& /*element*/, anything /*value*/) { return 6; }

template <class... Operands>
bool finds_only_its_own() {
  float element = 0;
  return ((view_of(Operands()) == 1 && owner_of(Operands()) == 2 && footprint_of(Operands()) == 3 &&
           indices(Operands()) == 4 && over(Operands()) == 5 &&
           atomic_add(element, Operands()) == 6) &&
          ...);
}

}  // namespace user
// NOLINTEND(misc-use-internal-linkage)

TEST_CASE("argument-dependent lookup finds no private name, and no new one") {
  using namespace devspan;
  CHECK(user::finds_only_its_own<device_span<float>, contiguous_view<float, 2>,
                                 strided_view<const int, 3>, host_view<float, 0>, any_view,
                                 device_array<float, 2>, any_array, dims<0>, any_dims,
                                 strided_view<float, any_rank>, contiguous_view<float, any_rank>,
                                 host_view<float, any_rank>, device_array<float, any_rank>,
                                 decltype(widen(std::complex<float>())), stream_ref, dtype>());
}

TEST_CASE("the algorithms do not find a user's view_of beside the element type") {
  user::pixel from[] = {{1}, {2}};
  user::pixel to[] = {{0}, {0}};
  devspan::copy(devspan::make_host_view<user::pixel, 1>(from, {2}).flip(0),
                devspan::make_host_view<user::pixel, 1>(to, {2}));
  CHECK(to[0].value == 2);
}
