// Functions on host views, one for each kind of signature, bound with python::def.
// A binder's header comes before this one.
#pragma once

#include <cstdint>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "devspan/devspan.hpp"

namespace test {

using devspan::host_view;
using devspan::index_t;

template <class T>
void saxpy(T a, host_view<const T, 1> x, host_view<T, 1> y) {
  y.require_shape(x.shape());
  for (index_t i = 0; i < x.size(); ++i) y(i) += a * x(i);
}

/// Two outputs, with the input between them.
inline void split(host_view<float, 1> low, const host_view<const float, 1>& x,
                  host_view<float, 1> high, std::int16_t limit, bool negate) {
  low.require_shape(x.shape());
  high.require_shape(x.shape());
  for (index_t i = 0; i < x.size(); ++i) {
    const float value = negate ? -x(i) : x(i);
    low(i) = value < static_cast<float>(limit) ? value : 0;
    high(i) = value - low(i);
  }
}

inline void add_all(const std::vector<host_view<const float, 1>>& terms,
                    std::optional<host_view<const float, 0>> bias, std::optional<double> scale,
                    host_view<float, 1> total) {
  for (const auto& term : terms) term.require_shape(total.shape());
  for (index_t i = 0; i < total.size(); ++i) {
    total(i) = bias ? (*bias)() : 0;
    for (const auto& term : terms) total(i) += term(i);
    total(i) *= static_cast<float>(scale.value_or(1));
  }
}

inline void negate(const std::vector<host_view<float, 0>>& many,
                   std::optional<host_view<float, 0>> one) {
  for (const auto& each : many) each() = -each();
  if (one) (*one)() = -(*one)();
}

inline void multiply(host_view<const float, 1> x, host_view<const float, 1> y, double factor,
                     host_view<float, 1> product) {
  x.require_shape(product.shape());
  y.require_shape(product.shape());
  for (index_t i = 0; i < x.size(); ++i) product(i) = static_cast<float>(factor) * x(i) * y(i);
}

/// It writes nothing and returns nothing.
inline void require_positive(host_view<const float, 1> x) {
  for (const float value : x) {
    if (value <= 0) throw std::runtime_error("an element is not positive");
  }
}

/// Adds the rank of a dense array to each of its elements.
inline void add_rank(const devspan::python::detached<host_view<float, devspan::any_rank>>& y) {
  const auto flat = y.fold<1>();
  for (index_t i = 0; i < flat.size(); ++i) flat(i) += static_cast<float>(y.rank());
}

/// Writes the name of the element type of `x`.
inline void describe(const devspan::any_view& x, const devspan::any_view& y) {
  const std::string name = x.dtype().name();
  const auto letters = y.as<host_view<std::uint8_t, 1>>();
  for (index_t i = 0; i < letters.size() && i < static_cast<index_t>(name.size()); ++i) {
    letters(i) = static_cast<std::uint8_t>(name[static_cast<std::size_t>(i)]);
  }
}

/// A new array of 0, 1, 2 and so on.
inline devspan::any_array iota(index_t size) {
  std::vector<float> values(static_cast<std::size_t>(size));
  std::iota(values.begin(), values.end(), 0.0F);
  const auto view = devspan::make_host_view<float, 1>(values.data(), {size});
  return {view, std::move(values)};
}

template <class Module>
void bind(Module& m) {
  using devspan::python::def;
  def(m, "saxpy", saxpy<float>, "a", "x", "y");
  def(m, "saxpy", &saxpy<double>, "a", "x", "y");
  def(m, "unnamed", saxpy<float>);
  def(m, "split", split, "low", "x", "high", "limit", "negate");
  def(m, "add_all", add_all, "terms", "bias", "scale", "total");
  def(m, "negate", negate, "many", "one");
  def(m, "multiply", multiply, "x", "y", "factor", "product");
  def(m, "require_positive", require_positive, "x");
  def(m, "add_rank", add_rank, "y");
  def(m, "describe", describe, "x", "y");

  def(m, "count", []() noexcept { return index_t{0}; });
  def(m, "count", [](host_view<const float, 1> x) { return x.size(); }, "x");
  def(m, "count", [](index_t a, index_t b) { return a + b; }, "a", "b");
  def(
      m, "label",
      [prefix = std::string("on ")](const std::string& text, devspan::stream_ref stream) {
        return prefix + text + std::to_string(stream.handle());
      },
      "text", "stream");
  def(m, "twice", [](const devspan::any_array& x) { return std::tuple{x, x}; }, "x");
  def(
      m, "iota", [](host_view<const float, 1> x) { return std::tuple{iota(x.size()), iota(2)}; },
      "x");
  def(
      m, "clear_and_count",
      [](host_view<const float, 1> x, host_view<float, 1> y) {
        for (float& each : y) each = 0;
        return iota(x.size());
      },
      "x", "y");
  def(m, "keep", [](const devspan::any_array& /*x*/) {}, "x");
  def(m, "on_gpu", [](devspan::device_span<float> /*y*/) {}, "y");
  def(
      m, "throws", [](host_view<float, 1> /*y*/) { throw std::runtime_error("my own failure"); },
      "y");
}

}  // namespace test
