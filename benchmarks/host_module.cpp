// What host.py calls: the algorithms on host views.
#include "devspan/algorithms.hpp"
#include "devspan/nanobind.hpp"
#include "devspan/reductions.hpp"

namespace {

template <class T>
using matrix = devspan::host_view<T, 2>;

template <class T>
void def_moves(nanobind::module_& m) {
  m.def("fill", [](matrix<T> y, int value) { devspan::fill(y, value); });
  m.def("copy", [](matrix<const T> x, matrix<T> y) { devspan::copy(x, y); });
}

}  // namespace

NB_MODULE(bench_host, m) {
  def_moves<std::uint8_t>(m);
  def_moves<float>(m);
  m.def("axpy", [](float a, matrix<const float> x, matrix<float> y) { devspan::axpy(a, x, y); });
  m.def("echo", [](devspan::any_array x) { return x; });
  m.def("sum", [](matrix<const float> x) { return devspan::sum(x); });
}
