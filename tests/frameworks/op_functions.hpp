// Functions on host views, for the tests of `devspan.op`.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <devspan/devspan.hpp>

// NOLINTBEGIN(performance-unnecessary-value-param): users take views of any rank by value too
namespace ops {

using devspan::any_rank;
using devspan::host_view;
using devspan::index_t;

template <class T, int N = any_rank>
using in = host_view<const T, N>;
template <class T, int N = any_rank>
using out = host_view<T, N>;

/// The element at a position in row-major order, which wraps around.
template <class View>
auto& at(const View& view, index_t position) {
  index_t offset = 0;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    offset += position % view.extent(axis) * view.stride(axis);
    position /= view.extent(axis);
  }
  return view.data()[offset];
}

inline int wave_calls = 0;
inline int count_calls() { return wave_calls; }

/// `y = gain * sin(x) * w`, where `w` has the last axes of `x`.
template <class T, int N>
void wave(in<T, N> x, in<T> w, double gain, out<T, N> y) {
  ++wave_calls;
  for (auto i : devspan::indices(y.size())) at(y, i) = T(gain) * std::sin(at(x, i)) * at(w, i);
}

template <class T, int N>
void wave_grad(in<T, N> grad_y, in<T> w, in<T, N> x, double gain, std::optional<out<T, N>> grad_x,
               std::optional<out<T>> grad_w) {
  wave_calls += (grad_x ? 10 : 0) + (grad_w ? 100 : 0);
  for (auto i : devspan::indices(x.size())) {
    if (grad_x) at(*grad_x, i) = T(gain) * at(grad_y, i) * std::cos(at(x, i)) * at(w, i);
    if (grad_w) at(*grad_w, i) += T(gain) * at(grad_y, i) * std::sin(at(x, i));
  }
}

inline void gate(in<float, 2> x, std::optional<in<float, 1>> bias, out<float, 2> y,
                 out<std::int32_t, 1> positives) {
  for (auto [i, j] : devspan::indices(y)) {
    y(i, j) = x(i, j) * x(i, y.extent(1) + j) + (bias ? (*bias)(j) : 0);
    positives(i) += y(i, j) > 0 ? 1 : 0;
  }
}

/// It supplies no gradient for the bias.
inline void gate_grad(in<float, 2> x, in<float, 2> grad_y, out<float, 2> grad_x) {
  const index_t half = grad_y.extent(1);
  for (auto [i, j] : devspan::indices(grad_x)) {
    grad_x(i, j) = grad_y(i, j % half) * x(i, (j + half) % (2 * half));
  }
}

inline void total(in<float> x, out<float, 0> sum) {
  for (auto i : devspan::indices(x.size())) sum() += at(x, i);
}

/// It takes no array with the shape of `x`.
inline void total_grad(in<float, 0> grad_sum, out<float> grad_x) {
  for (auto i : devspan::indices(grad_x.size())) at(grad_x, i) = grad_sum();
}

inline void accumulate(out<float> y, in<float> x) {
  for (auto i : devspan::indices(y.size())) at(y, i) += 2 * at(x, i);
}

inline void accumulate_grad(out<float> grad_y, out<float> grad_x) {
  for (auto i : devspan::indices(grad_y.size())) at(grad_x, i) = 2 * at(grad_y, i);
}

inline void both(in<float> x, out<float> twice, out<float> square) {
  for (auto i : devspan::indices(x.size())) {
    at(twice, i) = 2 * at(x, i);
    at(square, i) = at(x, i) * at(x, i);
  }
}

inline void both_grad(in<float> twice, in<float> grad_twice, in<float> grad_square,
                      out<float> grad_x) {
  for (auto i : devspan::indices(twice.size())) {
    at(grad_x, i) = 2 * at(grad_twice, i) + at(twice, i) * at(grad_square, i);
  }
}

using complex = std::complex<float>;

inline void turn(in<complex> z, complex by, out<complex> y) {
  for (auto i : devspan::indices(y.size())) at(y, i) = at(z, i) * by;
}

inline void turn_grad(in<complex> grad_y, complex by, out<complex> grad_z) {
  turn(grad_y, std::conj(by), grad_z);
}

/// A jump at zero, and a pole just left of it.
inline void rough(in<float> x, out<float> y) {
  for (auto i : devspan::indices(y.size()))
    at(y, i) = at(x, i) > 0 ? std::log(at(x, i) + 1e-3F) : 0;
}

inline void rough_grad(in<float> x, in<float> grad_y, out<float> grad_x) {
  for (auto i : devspan::indices(x.size())) {
    at(grad_x, i) = at(x, i) > 0 ? at(grad_y, i) / (at(x, i) + 1e-3F) : 0;
  }
}

inline void lengths(in<float4, 1> p, out<float, 1> norm) {
  for (auto i : devspan::indices(p)) norm(i) = std::hypot(p(i).x, p(i).y) + p(i).z * p(i).w;
}

inline void plain_values(in<float, 1> x, int count, std::uint64_t large, const std::string& word,
                         const std::vector<int>& list, out<float, 1> y, double zero) {
  const double values[] = {x(0), static_cast<double>(large >> 60), static_cast<double>(word.size()),
                           static_cast<double>(list.size()), std::copysign(1.0, zero)};
  for (auto i : devspan::indices(count + 5)) y(i) = static_cast<float>(i < 5 ? values[i] : 0);
}

inline void untyped(const devspan::any_view& x, const devspan::any_view& y) {
  devspan::visit<float, std::int16_t>(y, [&](auto tag) {
    using T = typename decltype(tag)::type;
    y.as<out<T, 1>>()(0) = static_cast<T>(x.size());
  });
}

inline int returns(in<float> x) { return x.rank(); }

}  // namespace ops
// NOLINTEND(performance-unnecessary-value-param)
