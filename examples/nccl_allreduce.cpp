// All-reduces spans, with one rank for each visible GPU.
#include <nccl.h>

#include <cstdio>
#include <stdexcept>
#include <vector>

#include <devspan/algorithms.hpp>

namespace {

void check(ncclResult_t status) {
  if (status != ncclSuccess) throw std::runtime_error(ncclGetErrorString(status));
}

/// `spans[i]` is on the device of `ranks[i]`.
void all_reduce(const std::vector<devspan::device_span<float>>& spans,
                const std::vector<ncclComm_t>& ranks) {
  for (const auto& span : spans) span.require_shape(spans.front().shape(), "every rank's span");
  // The work goes on each span's own stream, so there is nothing to order.
  check(ncclGroupStart());
  for (std::size_t i = 0; i < spans.size(); ++i) {
    check(ncclAllReduce(spans[i].data(), spans[i].data(),
                        devspan::narrow<std::size_t>(spans[i].size()), ncclFloat, ncclSum, ranks[i],
                        spans[i].stream()));
  }
  check(ncclGroupEnd());
}

}  // namespace

int main() {
  int gpus = 0;
  devspan::check(cudaGetDeviceCount(&gpus));
  std::vector<ncclComm_t> ranks(static_cast<std::size_t>(gpus));
  check(ncclCommInitAll(ranks.data(), gpus, nullptr));

  std::vector<float> values(1 << 20);
  const auto on_host = devspan::make_host_view<float, 1>(values.data(), {values.size()});
  std::vector<devspan::device_array<float>> arrays;
  std::vector<devspan::device_span<float>> spans;
  for (int device = 0; device < gpus; ++device) {
    arrays.push_back(devspan::device_array<float>::allocate({values.size()}, {}, device));
    spans.push_back(arrays.back().span());
    devspan::fill(on_host, device + 1);
    devspan::copy(on_host, spans.back());
  }

  all_reduce(spans, ranks);

  const int expected = gpus * (gpus + 1) / 2;
  bool is_right = true;
  for (const auto& span : spans) {
    devspan::fill(on_host, 0);
    devspan::copy(span, on_host);
    is_right =
        is_right && values == std::vector<float>(values.size(), static_cast<float>(expected));
  }
  for (ncclComm_t rank : ranks) check(ncclCommDestroy(rank));
  std::printf("%s on %d GPU(s)\n", is_right ? "ok" : "wrong result", gpus);
  return is_right ? 0 : 1;
}
