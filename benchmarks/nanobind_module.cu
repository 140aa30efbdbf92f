// What the Python benchmarks call, under nanobind.
#include <nanobind/ndarray.h>

#include "devspan/algorithms.hpp"
#include "typed.hpp"

namespace {

using namespace devspan;
using their_array = nanobind::ndarray<float, nanobind::c_contig, nanobind::device::cuda>;
using bench::typed;

/// What the checks ask of PyTorch and of the driver, with nothing done about the answers.
void ask_only(nanobind::handle tensor) {
  namespace py = detail::py;
  static const DLPackExchangeAPI* const table = py::find_exchange(py::type_of(tensor.ptr()));
  DLTensor bare;
  py::check_exchange(table->dltensor_from_py_object_no_sync(tensor.ptr(), &bare));
  py::current_stream(*table, bare.device);
  static_cast<void>(py::torch_flag_reader::read(tensor.ptr()));
  static_cast<void>(query_pointer(bare.data));
}

}  // namespace

NB_MODULE(bench_nanobind, m) {
  m.def("strided_axpy", [](int alpha, const any_view& x, const any_view& y) {
    visit<std::uint8_t, __half, float, double, float2, double2>(y, [&](auto tag) {
      using T = typename decltype(tag)::type;
      axpy(alpha, typed<const T>(x), typed<T>(y));
    });
  });
  m.def("convert", [](const any_view& x, const any_view& y) {
    convert(typed<const std::uint8_t>(x), typed<float>(y));
  });

  m.def("axpy",
        [](float alpha, device_span<const float> x, device_span<float> y) { axpy(alpha, x, y); });
  m.def("take", [](device_span<const float> /*x*/, device_span<float> /*y*/) {});
  m.def("ask_only", [](nanobind::handle x, nanobind::handle y) { ask_only(x), ask_only(y); });
  m.def("take_array", [](const device_array<const float>& /*x*/) {});
  m.def("empty_like", [](const device_array<const float>& x) { return python::empty_like(x); });
  m.def("take_rank_1", [](strided_view<const float, 1> /*x*/, strided_view<float, 1> /*y*/) {});
  m.def("take_any_rank",
        // NOLINTNEXTLINE(*-unnecessary-value-param): users take views by value
        [](strided_view<const float, any_rank> /*x*/, strided_view<float, any_rank> /*y*/) {});
  m.def("take_ndarray", [](const their_array& /*x*/, const their_array& /*y*/) {});
}
