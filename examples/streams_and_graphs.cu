// Two streams and a captured graph, with no event in sight and no host wait until the end.
#include <cstdio>
#include <vector>

#include <devspan/algorithms.hpp>

using devspan::check;

int main() {
  cudaStream_t producer = nullptr;
  cudaStream_t consumer = nullptr;
  check(cudaStreamCreateWithFlags(&producer, cudaStreamNonBlocking));
  check(cudaStreamCreateWithFlags(&consumer, cudaStreamNonBlocking));
  std::vector<float> result(1 << 22);
  {
    const auto batch = devspan::device_array<float>::allocate({result.size()}, producer);
    const auto total = devspan::device_array<float>::allocate({result.size()}, consumer);
    devspan::fill(total, 0.0F);

    // Each axpy waits for the fill before it, and the next fill waits for that axpy.
    for (int step = 1; step <= 4; ++step) {
      devspan::fill(batch, step);
      devspan::axpy(1.0F, batch, total);
    }

    // During a capture, streams outside it are left alone.
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    check(cudaStreamBeginCapture(consumer, cudaStreamCaptureModeGlobal));
    devspan::axpy(100.0F, batch, total);
    check(cudaStreamEndCapture(consumer, &graph));
    check(cudaGraphInstantiate(&replay, graph));

    // So a replay is ordered as any launch of one's own is.
    for (int step = 5; step <= 6; ++step) {
      devspan::fill(batch, step);
      devspan::launch_scope scope{total, batch};
      check(cudaGraphLaunch(replay, scope.stream()));
      scope.finish();
    }

    devspan::copy(total, devspan::make_host_view<float, 1>(result.data(), {result.size()}));
    check(cudaGraphExecDestroy(replay));
    check(cudaGraphDestroy(graph));
  }
  check(cudaStreamDestroy(producer));
  check(cudaStreamDestroy(consumer));

  const bool is_right = result == std::vector<float>(result.size(), 1 + 2 + 3 + 4 + 100 * (5 + 6));
  std::puts(is_right ? "ok" : "wrong result");
  return is_right ? 0 : 1;
}
