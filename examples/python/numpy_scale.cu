// A NumPy array of any length and strides is scaled on the GPU.
//
//   numpy_scale.scale(2.0, a[::-3])
//   buffer = numpy_scale.Buffer(len(a)); buffer.set(a); buffer.scale(2.0); buffer.get(a)
#include <devspan/algorithms.hpp>
#include <devspan/nanobind.hpp>

namespace {

namespace nb = nanobind;

class buffer {
 public:
  explicit buffer(devspan::index_t size)
      : memory_(devspan::device_array<double>::allocate({size})) {}

  void set(devspan::host_view<const double, 1> values) const {
    devspan::copy(values.require_shape(memory_.shape(), "values"), memory_);
  }
  void scale(double alpha) const { devspan::scale(alpha, memory_); }
  void get(devspan::host_view<double, 1> values) const {
    devspan::copy(memory_, values.require_shape(memory_.shape(), "values"));
  }

 private:
  devspan::device_array<double> memory_;
};

void scale(double alpha, devspan::host_view<double, 1> values) {
  const buffer on_gpu(values.size());
  on_gpu.set(values);
  on_gpu.scale(alpha);
  on_gpu.get(values);
}

}  // namespace

NB_MODULE(numpy_scale, m) {
  devspan::python::register_errors(m);
  m.def("scale", &scale, nb::call_guard<nb::gil_scoped_release>());
  nb::class_<buffer>(m, "Buffer")
      .def(nb::init<devspan::index_t>())
      .def("set", &buffer::set)
      .def("scale", &buffer::scale)
      .def("get", &buffer::get);
}
