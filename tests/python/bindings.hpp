// The functions that the pytest suite calls. `binder` is the namespace of pybind11 or nanobind.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "devspan/algorithms.hpp"
#include "devspan/reductions.hpp"
#include "python/operations.hpp"
#include "support/fake_cuda.hpp"

namespace test {

using namespace devspan;

inline std::unique_ptr<fake_cuda> fake;
inline any_array kept;

inline void bind_fake(binder::module_& m) {
  m.def("use_fake", [](bool on) { fake = on ? std::make_unique<fake_cuda>() : nullptr; });
  m.def("fake_memory",
        [](std::size_t bytes) { return device_address(fake->device_memory(bytes)); });
  m.def("fake_stream",
        [](const std::string& name) { return stream_ref(fake->create_stream(name)); });
  m.def("fake_pinned",
        [](std::size_t bytes) { return device_address(fake->pinned_memory(bytes)); });
  m.def("fake_managed",
        [](std::size_t bytes) { return device_address(fake->managed_memory(bytes)); });
  m.def("fake_busy", [](stream_ref stream) { fake->make_busy(stream); });
  m.def("fake_finish", [] { fake->finish_work(); });
  m.def("fake_destroy", [](stream_ref stream) { fake->destroy_stream(stream); });
  m.def("fake_reset", [] { fake->reset_device(); });
  m.def("fake_capture", [](stream_ref stream) { fake->begin_capture(stream); });
  m.def("fake_end_captures", [] { return fake->end_captures(); });
  m.def("fake_calls", [] { return fake->call_count(); });
  m.def("fake_log", [] { return fake->take_log(); });
  m.def("fake_allocated", [] { return fake->allocated_bytes(); });
  m.def("fake_failure", [] { fake->fail_call(0); });
}

inline void bind_parameters(binder::module_& m) {
  m.def("describe", [](const any_view& view) {
    const auto list = [](dims_ref values) {
      return std::vector<index_t>(values.begin(), values.end());
    };
    return std::tuple(view.address(), view.dtype().name(), list(view.shape()), list(view.strides()),
                      view.read_only(), view.stream());
  });
  m.def("take_span", [](device_span<float> span) { return span.address(); });
  m.def("take_const", [](strided_view<const float, 1> view) { return view.address(); });
  m.def("take_two", [](device_span<const float> /*x*/, contiguous_view<float, 2> /*y*/) {});
  m.def(
      "take_optional",
      [](std::optional<device_span<float>> span) { return span ? span->size() : -1; },
      binder::arg("span").none());
  m.def("take_list",
        [](const std::vector<device_span<float>>& spans, const binder::object& during) {
          during();
          return spans.size();
        });
  m.def(
      "overloaded", [](device_span<float> /*x*/) { return "float"; }, binder::arg("x").noconvert());
  m.def("overloaded", [](device_span<double> /*x*/) { return "double"; }, binder::arg("x"));
  m.def("host_sum", [](const host_view<const float, any_rank>& x) { return sum(x); });
  m.def("detached_sum",
        [](const python::detached<host_view<const float, any_rank>>& x) { return sum(x); });
  m.def("detached_size", [](const python::detached<any_array>& x) { return x.size(); });
  m.def("cast_and_sum", [](const binder::object& given, const binder::object& during) {
    const auto x = binder::cast<host_view<const float, 1>>(given);
    during();
    return sum(x);
  });
  m.def("take_stream", [](stream_ref stream) { return stream; }, binder::arg("stream").none());
  m.def("take_address", [](device_address address) { return address; });
  m.def("check_integer",
        [](std::uintptr_t address) { return make_span<float>(address, 1).address(); });
}

inline void bind_work(binder::module_& m) {
  const auto without_gil = binder::call_guard<binder::gil_scoped_release>();
  m.def(
      "host_axpy",
      [](float alpha, host_view<const float, 2> x, host_view<float, 2> y) {
        devspan::axpy(alpha, x, y);
      },
      without_gil);
  m.def("axpy", &test::axpy, without_gil);
  m.def("delay", &delay);
  m.def("collect", &python::collect, without_gil);
}

inline void bind_arrays(binder::module_& m) {
  const auto without_gil = binder::call_guard<binder::gil_scoped_release>();
  m.def("echo", [](any_array array) { return array; }, without_gil);
  m.def("flipped",
        [](const device_array<float>& x) { return device_array<float>(x.view().flip(0), x); });
  m.def("allocate", [](index_t size, stream_ref stream) {
    return device_array<float>::allocate({size}, stream);
  });
  m.def("empty_like", [](const any_array& like) { return python::empty_like(like); }, without_gil);
  m.def("doubled", [](const device_array<const float>& x, bool as_part) {
    const auto y = python::empty<float, 1>(x, {x.size() + (as_part ? 1 : 0)});
    const device_array<float> part(y.view().slice(0, 0, x.size()), y);
    clear(part.view());
    test::axpy(2, x.view(), part.view());
    return part;
  });
  m.def("parts", [](const device_array<const float, 2>& x) {
    const auto y = python::empty_like(x);
    clear(y.view());
    test::axpy(1, x.view(), y.view());
    return std::tuple{y.slice(1, 1, 3), y.reshape({-1}), y.transpose().select(0, 2),
                      y.reinterpret<std::int16_t>()};
  });
  m.def("allocate_if", [](std::optional<stream_ref> stream) {
    return device_array<float>::allocate({4}, stream.value_or(stream_ref()));
  });
  m.def("keep_empty_like", [](const any_array& like) { return kept = python::empty_like(like); });
  m.def("allocate_beside", [](device_span<const float> x) {
    return device_array<float>::allocate(x.shape(), x.stream());
  });
  m.def("empty_halves", [](const device_array<const float, any_rank>& x) {
    any_dims shape = x.shape();
    shape.back() /= 2;
    return python::empty<std::int64_t>(x, shape);
  });
  m.def("empty_as",
        [](const any_array& like, const any_array& typed, const std::vector<int>& shape) {
          return python::empty(like, typed.dtype(), shape);
        });
  m.def("release_unused_memory", &release_unused_memory, without_gil);
  m.def("keep", [](const any_array& array) { kept = array; });
  m.def("kept", [] { return kept; });
  m.def("release_on_a_thread", [] { std::thread([] { kept = {}; }).join(); }, without_gil);
}

inline void bind(binder::module_& m) {
  python::register_errors(m);
  bind_fake(m);
  bind_parameters(m);
  bind_work(m);
  bind_arrays(m);
}

}  // namespace test
