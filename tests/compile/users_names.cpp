// A program for release 0.1, whose own templates have the names that 0.2 added. It is only
// compiled, by the host compiler and by nvcc.
#include <array>
#include <tuple>

#include "devspan/algorithms.hpp"
#include "devspan/reductions.hpp"
#if DEVSPAN_VERSION_MINOR > 1
#include "devspan/rows.hpp"
#endif

// NOLINTBEGIN(misc-use-internal-linkage): they are as in a user's header
namespace user {

struct mine {};

// clang-format off
template <class V> mine mean(const V& x);
template <class V, class R> mine mean(const V& x, const R& result);
template <class V> mine min_value(V x);
template <class V> mine max_value(const V& x, int axis = 0);
template <class V> mine argmin(const V& x);
template <class V> mine argmax(const V& x);
template <class V> mine contiguous_copy(const V& x);
template <class V> mine updated(const V& y);
template <class V> mine widen(const V& x);
template <class T, class V> mine round_to(const V& x);
template <class V> mine index_along(const V& x, int axis);
template <class V, class T, class F, class G> mine transform_reduce(const V& x, T zero, F add, G map);
template <class X, class Y, class F> mine transform_rows(const X& x, const Y& y, F functor);
template <class T, int N> mine make_local_view(T* data, const devspan::dims<N>& shape);
template <class P> mine make_any_view(P data, devspan::dtype type, const devspan::dims<1>& shape);
template <class K, class... A> mine launch(K kernel, const A&... arguments);
// clang-format on

template <class V>
std::array<mine, 15> call_each(const V& x, void (*kernel)(V), float* data) {
  const devspan::dims<1> shape{1};
  return {mean(x),
          mean(x, x),
          min_value(x),
          max_value(x),
          argmin(x),
          argmax(x),
          contiguous_copy(x),
          updated(x),
          index_along(x, 0),
          transform_reduce(x, 0, 0, 0),
          transform_reduce(std::tuple{x, x}, 0, 0, 0),
          transform_rows(x, x, 0),
          make_local_view(data, shape),
          make_any_view(data, devspan::dtype{}, shape),
          launch(kernel, x, x)};
}

void call_all() {
  call_each<devspan::device_span<float>>({}, nullptr, nullptr);
  call_each<devspan::host_view<const float, 2>>({}, nullptr, nullptr);
  call_each<devspan::device_array<float, 1>>({}, nullptr, nullptr);
  call_each<devspan::any_view>({}, nullptr, nullptr);
}

#if DEVSPAN_VERSION_MINOR > 1  // 0.1 had private functions of these names, which lookup found
std::array<mine, 2> convert(const devspan::any_view& x) { return {widen(x), round_to<int>(x)}; }
#endif

}  // namespace user

// Ordinary lookup finds both of these too.
using namespace devspan;
using namespace user;
mine with_using_directives(const host_view<float, 1>& x) { return mean(x); }
// NOLINTEND(misc-use-internal-linkage)
