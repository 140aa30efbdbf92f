// A CUB call whose temporary storage is the scope's scratch. It never blocks, and can be captured.
//
//   y = cub_sort.sorted(x)
#include <cstddef>

#include <cub/device/device_radix_sort.cuh>
#include <devspan/nanobind.hpp>

namespace {

auto sorted(const devspan::device_array<const float>& x) {
  const auto keys = x.span();
  auto y = devspan::python::empty_like(x);
  devspan::launch_scope scope{y, keys};
  std::size_t bytes = 0;
  const auto sort = [&](void* storage) {
    devspan::check(cub::DeviceRadixSort::SortKeys(storage, bytes, keys.data(), y.data(),
                                                  keys.size(), 0, 32, scope.stream()));
  };
  sort(nullptr);  // only asks how many bytes it needs
  sort(scope.scratch<std::byte>(bytes).data());
  scope.finish();
  return y;
}

}  // namespace

NB_MODULE(cub_sort, m) { devspan::python::def(m, "sorted", sorted, "x"); }
