// A function for each type of parameter and result, and for each annotation of python::def.
// A binder's header comes before this one.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <array>
#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "devspan/devspan.hpp"

namespace test {

enum class mode : std::int8_t { first = 1, second = 2 };

/// Writes a value's bytes, after each length, so that a test sees exactly what arrived.
class recorder {
 public:
  explicit recorder(const devspan::host_view<std::uint8_t, 1>& bytes) : bytes_(bytes) {}

  template <class T>
  void put(const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      put_each(std::string_view(value));
    } else {
      const auto* first = reinterpret_cast<const std::uint8_t*>(&value);
      for (std::size_t at = 0; at < sizeof value; ++at) bytes_(used_++) = first[at];
    }
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put(const std::vector<T>& list) {
    put_each(list);
  }
  template <class T, std::size_t N>
  void put(const std::array<T, N>& list) {
    put_each(list);
  }
  template <int N>
  void put(const devspan::dims<N>& list) {
    put_each(list);
  }

 private:
  template <class List>
  void put_each(const List& list) {
    put(static_cast<std::uint8_t>(list.size()));
    for (const auto& each : list) put(each);
  }

  devspan::host_view<std::uint8_t, 1> bytes_;
  devspan::index_t used_ = 0;
};

template <class T>
// NOLINTNEXTLINE(performance-unnecessary-value-param): users take lists by value too
void record(devspan::host_view<std::uint8_t, 1> bytes, T value) {
  recorder(bytes).put(value);
}

template <class T, class Index>
void take(devspan::host_view<const T, 1> table, devspan::host_view<const Index, 0> index, T add,
          devspan::host_view<T, 0> out) {
  out() = table(static_cast<devspan::index_t>(index())) + add;
}

template <class Module>
void bind_parameters(Module& m) {
  using devspan::host_view;
  using devspan::python::arg;
  using devspan::python::def;
  using std::optional;
  using std::vector;
  const auto bind = [&](const char* name, auto function) {
    def(m, name, function, "bytes", "value");
  };
  bind("record_bool", record<bool>);
  bind("record_int8", record<std::int8_t>);
  bind("record_int64", record<std::int64_t>);
  bind("record_uint64", record<std::uint64_t>);
  bind("record_half", record<__half>);
  bind("record_bfloat16", record<__nv_bfloat16>);
  bind("record_float", record<float>);
  bind("record_complex", record<std::complex<double>>);
  bind("record_enum", record<mode>);
  bind("record_string", record<const std::string&>);
  bind("record_string_view", record<std::string_view>);
  bind("record_integers", record<vector<std::int32_t>>);
  bind("record_seeds", record<vector<std::uint64_t>>);
  bind("record_doubles", record<vector<double>>);
  bind("record_array", record<std::array<float, 2>>);
  bind("record_dims", record<devspan::dims<3>>);
  bind("record_any_dims", record<devspan::any_dims>);
  bind("record_optional_seed", record<optional<std::uint64_t>>);
  bind("record_optional_string", record<optional<std::string>>);
  bind("record_optional_integers", record<optional<vector<std::int32_t>>>);

  def(
      m, "sums",
      [](const devspan::any_view& x, const devspan::along& axes) {
        return std::tuple{x.shape(), axes.axes()};
      },
      "x", "axes");
  def(m, "shape", [](host_view<const float, 2> x) { return x.shape(); }, "x");
  def(
      m, "shift",
      [](host_view<double, 0> y, double by, mode how) { y() += by * static_cast<int>(how); }, "y",
      arg("by") = 0.5, arg("how") = mode::second, devspan::python::doc("Adds \"by\"\\ {é}."));
  def(m, "take",
      DEVSPAN_INSTANCES(take, types<float, std::int32_t>, types<std::int16_t, std::int32_t>),
      "table", "index", "add", "out");
  def(
      m, "clear_all",
      [](const optional<vector<host_view<float, 0>>>& many, host_view<float, 0> count) {
        count() = many ? static_cast<float>(many->size()) : -1;
        for (const auto& each : many.value_or(vector<host_view<float, 0>>{})) each() = 0;
      },
      "many", "count");
  def(
      m, "add_to_rows",
      [](host_view<const float, 2> x, host_view<float, 2> y) {
        y.require_shape(x.shape());
        for (devspan::index_t i = 0; i < x.size(); ++i) y.data()[i] += x.data()[i];
      },
      "x", "y");

  // One name, from the binder and from devspan, in both orders.
  m.def("mixed", [](int a, int b) { return a + b; });
  def(m, "mixed", [](host_view<const float, 1> x) { return x.size(); }, "x");
  m.def("mixed", []() { return -1; });
}

}  // namespace test
