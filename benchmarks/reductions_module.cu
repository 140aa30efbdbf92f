// What reductions.py and reductions_sweep.py call.
#include "devspan/reductions.hpp"
#include "typed.hpp"

namespace {

using namespace devspan;
using bench::tensor;
using matrix = strided_view<const float, 2>;
using scalar = strided_view<float, 0>;

along axes_of(const nanobind::tuple& axes) {
  any_dims list;
  for (const nanobind::handle axis : axes) list.push_back(nanobind::cast<int>(axis));
  return along{list};
}

template <class T>
void def_sum(nanobind::module_& m) {
  m.def("sum", [](const tensor<const T>& x, const nanobind::tuple& axes, const tensor<T>& result) {
    sum(x, axes_of(axes), result);
  });
}

template <class T>
void def_max(nanobind::module_& m) {
  m.def("max", [](const tensor<const T>& x, const nanobind::tuple& axes, const tensor<T>& result) {
    max_value(x, axes_of(axes), result);
  });
}

template <class T>
void def_argmax(nanobind::module_& m) {
  m.def("argmax", [](const tensor<const T>& x, const nanobind::tuple& axes,
                     const tensor<index_t>& result) { argmax(x, axes_of(axes), result); });
}

}  // namespace

NB_MODULE(bench_reductions, m) {
  def_sum<__half>(m);
  def_sum<__nv_bfloat16>(m);
  def_sum<float>(m);
  def_sum<double>(m);
  def_max<std::uint8_t>(m);
  def_max<__half>(m);
  def_max<__nv_bfloat16>(m);
  def_max<float>(m);
  def_argmax<__half>(m);
  def_argmax<__nv_bfloat16>(m);
  def_argmax<float>(m);

  m.def("sum_all", [](matrix x, scalar result) { sum(x, result); });
  m.def("dot_all", [](matrix x, matrix y, scalar result) { dot(x, y, result); });
  m.def("nrm2_all", [](matrix x, scalar result) { nrm2(x, result); });
}
