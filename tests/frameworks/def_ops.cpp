// op_functions.hpp and planted_bugs.hpp as a module.
#include "devspan/nanobind.hpp"
#include "op_functions.hpp"
#include "planted_bugs.hpp"

namespace {

template <class T, int N>
void add_wave(nanobind::module_& m, const std::string& name) {
  using devspan::python::def;
  def(m, name.c_str(), ops::wave<T, N>, "x", "w", "gain", "y");
  def(m, (name + "_grad").c_str(), ops::wave_grad<T, N>, "grad_y", "w", "x", "gain", "grad_x",
      "grad_w");
}

}  // namespace

NB_MODULE(def_ops, m) {
  using devspan::python::def;
  add_wave<float, devspan::any_rank>(m, "wave");
  add_wave<double, devspan::any_rank>(m, "wave");
  add_wave<float, 3>(m, "wave3");
  def(m, "count_calls", ops::count_calls);
  def(m, "gate", ops::gate, "x", "bias", "y", "positives");
  def(m, "gate_grad", ops::gate_grad, "x", "grad_y", "grad_x");
  def(m, "total", ops::total, "x", "sum");
  def(m, "total_grad", ops::total_grad, "grad_sum", "grad_x");
  def(m, "accumulate", ops::accumulate, "y", "x");
  def(m, "accumulate_grad", ops::accumulate_grad, "grad_y", "grad_x");
  def(m, "both", ops::both, "x", "twice", "square");
  def(m, "both_grad", ops::both_grad, "twice", "grad_twice", "grad_square", "grad_x");
  def(m, "turn", ops::turn, "z", "by", "y");
  def(m, "turn_grad", ops::turn_grad, "grad_y", "by", "grad_z");
  def(m, "turn_unconjugated", ops::turn, "grad_y", "by", "grad_z");
  def(m, "lengths", ops::lengths, "p", "norm");
  def(m, "plain_values", ops::plain_values, "x", "count", "large", "word", "list", "y",
      devspan::python::arg("zero") = -1.0);
  def(m, "untyped", ops::untyped, "x", "y");
  def(m, "flawed", ops::flawed, "x", "w", "bug", "y");
  def(m, "flawed_grad", ops::flawed_grad, "x", "w", "bug", "grad_y", "grad_x", "grad_w");
  def(m, "rough", ops::rough, "x", "y");
  def(m, "rough_grad", ops::rough_grad, "x", "grad_y", "grad_x");
  def(m, "returns", ops::returns, "x");
}
