// Runs the row functors of this folder, and checks each by a property of its result.
#include <cmath>
#include <cstdio>
#include <vector>

#include <devspan/algorithms.hpp>
#include <devspan/reductions.hpp>

#include "layer_norm.cuh"
#include "quantize.cuh"
#include "rms_norm.cuh"
#include "softmax.cuh"

namespace {

constexpr int rows = 300;
constexpr int width = 1001;
using matrix = devspan::device_array<float, 2>;
using vector = devspan::device_array<float, 1>;

template <class T, int N>
std::vector<T> download(const devspan::device_array<T, N>& x) {
  std::vector<T> values(static_cast<std::size_t>(x.size()));
  devspan::copy(x, devspan::make_host_view<T, N>(values.data(), x.shape()));
  return values;
}

/// Whether `error(index, value)` is within `tolerance` of 0 everywhere.
template <class T, class Error>
bool holds(const std::vector<T>& values, double tolerance, const Error& error) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!(std::fabs(error(i, static_cast<double>(values[i]))) <= tolerance)) return false;
  }
  return true;
}

}  // namespace

int main() {
  std::vector<float> waves(std::size_t{rows} * width);
  for (std::size_t i = 0; i < waves.size(); ++i) waves[i] = 3 * std::sin(static_cast<float>(i));
  const matrix x =
      devspan::contiguous_copy(devspan::make_host_view<float, 2>(waves.data(), {rows, width}));
  const auto y = matrix::allocate({rows, width});
  const auto per_row = vector::allocate({rows});
  const auto totals = vector::allocate({rows});

  devspan::transform_rows(x, y, example::softmax{});
  devspan::sum(y, devspan::along{-1}, totals);
  bool is_right = holds(download(totals), 1e-5, [](auto, double total) { return total - 1; });

  const auto codes = devspan::device_array<std::int8_t, 2>::allocate({rows, width});
  devspan::transform_rows(x, codes, per_row, example::quantize{});
  const auto scales = download(per_row);
  is_right &= holds(download(codes), 0.501, [&](std::size_t i, double code) {
    return code - waves[i] / scales[i / width];
  });

  // With weights of 2, a normalised row's length is 2 * sqrt(width).
  std::vector<float> twos(width, 2);
  const vector w =
      devspan::contiguous_copy(devspan::make_host_view<float, 1>(twos.data(), {width}));
  example::rms_norm(x, w, y, per_row, 0);
  const auto normalised = download(y);
  devspan::nrm2(y, devspan::along{-1}, totals);
  is_right &=
      holds(download(totals), 1e-3, [](auto, double norm) { return norm - 2 * std::sqrt(width); });

  // For the loss `sum(y^2) / 2`, the gradient of `y` is `y`. No input changes that loss, so the
  // input's gradient is 0. With weights of 2, a weight's is the sum of `y^2 / 2` down its column.
  const auto dx = matrix::allocate({rows, width});
  const auto dw = vector::allocate({width});
  const auto has_such_gradients = [&] {
    const auto outputs = download(y);
    const auto squares_down = [&](std::size_t column) {
      double sum = 0;
      for (std::size_t i = column; i < outputs.size(); i += width) sum += outputs[i] * outputs[i];
      return sum;
    };
    return holds(download(dx), 1e-4, [](auto, double gradient) { return gradient; }) &&
           holds(download(dw), 1e-2, [&](std::size_t column, double gradient) {
             return gradient - squares_down(column) / 2;
           });
  };
  example::rms_norm_backward(y, x, w, per_row, dx, dw);
  is_right &= has_such_gradients();

  const auto bias = vector::allocate({width});
  const auto db = vector::allocate({width});
  const auto means = vector::allocate({rows});
  devspan::fill(bias, 0);
  example::layer_norm(x, w, bias, y, means, per_row, 0);
  example::layer_norm_backward(y, x, w, means, per_row, dx, dw, db);
  is_right &= has_such_gradients();
  // Each row of `y` sums to 0, and so does the bias's gradient, which is their sum.
  devspan::sum(y, devspan::along{-1}, totals);
  is_right &= holds(download(totals), 1e-2, [](auto, double total) { return total; });
  is_right &= std::fabs(devspan::sum(db)) < 0.1;
  example::rms_norm(x, w, y, per_row, 0);

  // Scaling a row does not change its norm, so neither does adding the norm itself.
  example::add_rms_norm(y, x, w, 0);
  is_right &=
      holds(download(y), 1e-4, [&](std::size_t i, double now) { return now - normalised[i]; });
  is_right &= holds(download(x), 1e-5,
                    [&](std::size_t i, double now) { return now - waves[i] - normalised[i]; });

  std::puts(is_right ? "ok" : "wrong result");
  return is_right ? 0 : 1;
}
