// A kernel and cuFFT on one complex64 array, in two calls in a row. Both run on the stream that the
// caller's framework is using, so no copy or synchronisation is needed between them.
//
//   spectrum.apply_ramp(z); spectrum.fft_in_place(z)
//   w = spectrum.fft(z)                                     # a new array of z's own kind
#include <cufft.h>

#include <stdexcept>
#include <string>

#include <devspan/nanobind.hpp>

namespace {

using samples = devspan::contiguous_view<cufftComplex, 1>;

void check(cufftResult status) {
  if (status != CUFFT_SUCCESS) throw std::runtime_error("cuFFT error " + std::to_string(status));
}

__global__ void ramp(samples z) {
  const devspan::index_t i = devspan::index_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= z.size()) return;
  const float weight = static_cast<float>(i) / static_cast<float>(z.size());
  z[i] = {z[i].x * weight, z[i].y * weight};
}

void apply_ramp(samples z) { devspan::launch(ramp, {(z.size() + 255) / 256, 256}, z); }

/// A real program would keep its plans: making and destroying one waits for the GPU.
struct plan {
  explicit plan(int length) { check(cufftPlan1d(&handle, length, CUFFT_C2C, 1)); }
  ~plan() { cufftDestroy(handle); }
  plan(const plan&) = delete;
  plan& operator=(const plan&) = delete;

  cufftHandle handle = 0;
};

void forward(devspan::contiguous_view<const cufftComplex, 1> input, samples output) {
  if (output.empty()) return;
  devspan::launch_scope scope{output, input};
  const plan fft(devspan::narrow<int>(output.size()));
  check(cufftSetStream(fft.handle, scope.stream()));
  // An out-of-place complex transform does not write its input, though cuFFT's type says it may.
  check(cufftExecC2C(fft.handle, const_cast<cufftComplex*>(input.data()), output.data(),
                     CUFFT_FORWARD));
  scope.finish();
}

}  // namespace

NB_MODULE(spectrum, m) {
  m.def("apply_ramp", &apply_ramp);
  m.def("fft_in_place", [](samples z) { forward(z, z); });
  m.def("fft", [](const devspan::device_array<const cufftComplex, 1>& z) {
    const auto input = z.view().contiguous();
    auto result = devspan::python::empty_like(z);
    forward(input, result.view().contiguous());
    return result;
  });
}
