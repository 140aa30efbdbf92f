// Functions on host views, one for each kind of signature, bound with python::def.
// A binder's header comes before this one.
#pragma once

#include <cstdint>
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

/// Writes the size in bytes of an element of `x`, whatever its type.
inline void element_size(const devspan::any_view& x, const devspan::any_view& y) {
  y.as<host_view<std::int32_t, 0>>()() = static_cast<std::int32_t>(x.dtype().size_bytes());
}

template <class Module>
void bind(Module& m) {
  using devspan::python::def;
  def(m, "saxpy", saxpy<float>, "a", "x", "y");
  def(m, "saxpy", &saxpy<double>, "a", "x", "y");
  def(m, "unnamed", saxpy<float>);
  def(m, "split", split, "low", "x", "high", "limit", "negate");
  def(m, "add_all", add_all, "terms", "bias", "scale", "total");
  def(m, "element_size", element_size, "x", "y");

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
  def(m, "keep", [](const devspan::any_array& /*x*/) {}, "x");
  def(m, "on_gpu", [](devspan::device_span<float> /*y*/) {}, "y");
  def(
      m, "throws", [](host_view<float, 1> /*y*/) { throw std::runtime_error("my own failure"); },
      "y");
}

}  // namespace test
