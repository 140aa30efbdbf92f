// A program for release 0.2, made of the idioms that a new overload, conversion or name can break.
// It is only compiled, by the host compiler and by nvcc.
#include <optional>
#include <tuple>
#include <type_traits>
#include <vector>

#include "devspan/algorithms.hpp"
#include "devspan/dlpack.hpp"
#include "devspan/reductions.hpp"
#include "devspan/rows.hpp"

// NOLINTBEGIN(misc-use-internal-linkage): they are as in a user's header
namespace user {

using span = devspan::device_span<float>;
using matrix = devspan::strided_view<float, 2>;
using host = devspan::host_view<float, 1>;
using scalar = devspan::host_view<float, 0>;
using array = devspan::device_array<float, 2>;
using devspan::any_array;
using devspan::any_view;
using stream = std::optional<devspan::stream_ref>;

template <int Number>
struct chose {};

// A new implicit conversion would make a call of these ambiguous.
namespace overloads {

chose<0> f(const any_view& x);
chose<1> f(devspan::device_span<const float> x);
chose<2> f(const any_array& x);
chose<3> f(const float* x);
chose<4> f(devspan::stream_ref x);
chose<5> f(const std::vector<devspan::index_t>& x);
chose<6> f(devspan::dtype x);
chose<7> f(long x);

chose<0> g(devspan::strided_view<const float, 2> x);
chose<1> g(devspan::strided_view<const double, 2> x);
chose<2> g(devspan::strided_view<const float, 1> x);
chose<3> g(devspan::host_view<const float, 1> x);

void call(const matrix& m, const host& h, const array& a, span s, cudaStream_t raw) {
  [[maybe_unused]] const std::tuple<chose<0>, chose<0>, chose<3>, chose<4>, chose<6>, chose<7>> fs{
      f(m), f(h), f(s.data()), f(raw), f(devspan::dtype_of<float>), f(s.size())};
  [[maybe_unused]] const std::tuple<chose<0>, chose<0>, chose<2>, chose<3>> gs{g(m), g(a), g(s),
                                                                               g(h)};
}

}  // namespace overloads

// A new overload would make its name's address ambiguous.
namespace pointers {

template <class T>
auto members_of_all() {
  return std::tuple{&T::size,    &T::size_bytes, &T::empty,   &T::extent,       &T::stride,
                    &T::address, &T::stream,     &T::context, &T::device,       &T::kind,
                    &T::on,      &T::flip,       &T::rank,    &T::is_contiguous};
}

void take() {
  members_of_all<span>();
  members_of_all<matrix>();
  members_of_all<host>();
  members_of_all<array>();
  members_of_all<any_view>();
  members_of_all<any_array>();
  [[maybe_unused]] const std::tuple members{&matrix::shape,        &matrix::strides,
                                            &matrix::data,         &array::data,
                                            &array::allocate,      &any_view::dtype,
                                            &any_view::read_only,  &any_view::as<matrix>,
                                            &any_array::as<array>, &devspan::stream_ref::handle,
                                            &devspan::dtype::name, &devspan::launch_scope::finish,
                                            &devspan::error::code, &devspan::launch_scope::stream,
                                            &devspan::along::axes, &devspan::launch_config::grid};
  const auto bind = [](auto /*function*/) {};
  bind(&devspan::release_unused_memory);
  bind(&devspan::narrow<int, long>);
  bind(&devspan::copy<host, host>);
  bind(&devspan::widen<float>);
  bind(&devspan::round_to<int, float>);
  bind(&devspan::contiguous_copy<span>);
  bind(&devspan::index_along<host>);
  [[maybe_unused]] void (*const deduced[])(const host&, const scalar&, stream) = {
      devspan::sum, devspan::mean, devspan::min_value, devspan::max_value};
}

}  // namespace pointers

// These find devspan's functions by their arguments alone.
namespace unqualified {

struct copy_row {
  template <class Row>
  void operator()(Row& row) const {
    row.write([](float x) { return x; });
  }
};

double call(const host& x, const host& y, const scalar& result, void (*kernel)(span), span s) {
  const auto add = [](double a, double b) { return a + b; };
  mean(x, result);
  mean(x, devspan::along{0}, result, {});
  transform(index_along(x, 0), updated(y), [](devspan::index_t /*at*/, float old) { return old; });
  transform_rows(x, y, copy_row{});
  launch(kernel, {1, 1}, contiguous_copy(s, s.stream()));
  static_cast<void>(make_any_view(s.data(), devspan::dtype_of<float>, {1}));
  static_cast<void>(argmin(x) + argmax(x, {}));
  return mean(x) + min_value(x) + max_value(x) + transform_reduce(std::tuple{x, y}, 0.0, add, add);
}

}  // namespace unqualified

// A new function that argument-dependent lookup finds would compete with these.
namespace templates {

// clang-format off
template <class V> chose<0> indices(const V& x);
template <class V> chose<0> over(const V& x);
template <class V> chose<0> sum_over_rows(const V& x);
template <class V> chose<0> zeros(const V& x);
template <class V, class T> chose<0> atomic_add(const V& x, T value);
template <class V, class T> chose<0> atomic_min(const V& x, T value);
template <class V, class T> chose<0> atomic_max(const V& x, T value);
// clang-format on

std::vector<chose<0>> call(const matrix& x) {
  return {indices(x),       over(x),          sum_over_rows(x), zeros(x),
          atomic_add(x, 1), atomic_min(x, 1), atomic_max(x, 1)};
}

}  // namespace templates
}  // namespace user

/// A user's own element type may be one of CUDA's.
template <>
struct devspan::dtype_traits<float3> {
  static constexpr dtype value{dtype_kind::floating, 32, 3};
};
// NOLINTEND(misc-use-internal-linkage)
