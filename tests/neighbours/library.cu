// A user's shared library, built several times with default visibility. It must also compile
// against every release.
#include <optional>
#include <vector>

#include "devspan/algorithms.hpp"
#include "devspan/dlpack.hpp"
#include "devspan/reductions.hpp"
#include "neighbours/library.hpp"

using namespace devspan;

// An exported interface made of devspan's types, which must draw no visibility warning.
// NOLINTBEGIN(misc-use-internal-linkage)
namespace NEIGHBOUR {

struct workspace {
  device_span<float> span;
  strided_view<const float, 2> matrix;
  host_view<int, 1> host;
  any_view view;
  device_array<float, 2> array;
  std::vector<any_array> arrays;
  std::optional<launch_scope> scope;
  std::optional<context_guard> guard;
  dlpack_ptr<DLManagedTensor> tensor;
  pointer_info info;
  device_address address;
  stream_ref stream;
  dtype type;
  dims<2> shape{1, 1};
};

struct failure : cuda_error {
  using cuda_error::cuda_error;
};

template <class View>
index_t size_of(const View& view) {
  return view.size();
}
template index_t size_of(const device_array<float>&);
template index_t size_of(const device_span<float>&);

/// Its kernel is in this library alone, so no neighbour's runtime knows it.
struct constant {
  int value;
  __device__ int operator()(int /*old*/) const { return value; }
};

/// The check of the symbols must find that this one reaches the runtime.
void clear(device_span<float> y) { fill(y, 0.0F); }

}  // namespace NEIGHBOUR
// NOLINTEND(misc-use-internal-linkage)

namespace {

__global__ void nothing() {}

bool reports_bad_launch(std::uintptr_t y) {
  launch_scope scope{make_span<float>(y, 1)};
  nothing<<<1, 5000, 0, scope.stream()>>>();
  try {
    scope.finish();
    return false;
  } catch (const cuda_error&) {
    return true;
  }
}

any_array wrap(float* values, int* releases) {
  const any_array array(make_host_view<float, 1>(values, {1}), [=] { ++*releases; });
  return adopt_dlpack(to_dlpack_legacy(array));
}

any_array allocate_sevens(int count) {
  const auto array = device_array<float>::allocate({count});
  fill(array, 7.0F);
  return array;
}

}  // namespace

// NOLINTNEXTLINE(*-throwing-static-initialization): it only takes addresses
extern "C" const neighbour_calls neighbour{
    [](std::uintptr_t y, int count, double value) { fill(make_span<double>(y, count), value); },
    [](std::uintptr_t y, int count, int value) {
      transform(make_span<int>(y, count), make_span<int>(y, count), NEIGHBOUR::constant{value});
    },
    [](std::uintptr_t x, std::uintptr_t y, int count, CUstream stream) {
      axpy(1.0F, make_span<const float>(x, count, stream), make_span<float>(y, count, stream));
    },
    [](std::uintptr_t x, int count) { return sum(make_span<const float>(x, count)); },
    reports_bad_launch,
    [] { static_cast<void>(make_span<float>(unchecked, std::uintptr_t{4096}, -1)); },
    wrap,
    allocate_sevens,
    [](any_array& array) { array = {}; }};
