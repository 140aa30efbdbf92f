// Dropping arrays, graphs of every kind, and resets, on a GPU.
#include <algorithm>
#include <vector>

#include "devspan/algorithms.hpp"
#include "devspan/dlpack.hpp"
#include "devspan/reductions.hpp"
#include "support/device_side.cuh"
#include "support/stall.cuh"

namespace {

using namespace devspan;
using floats = std::vector<float>;

struct releases : test::device_side {
  cudaStream_t a = create_stream();
  cudaStream_t b = create_stream();

  template <class Work>
  static cudaGraph_t capture(cudaStream_t stream, const Work& work) {
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    check(cudaStreamEndCapture(stream, &graph), "keeping the capture");
    return graph;
  }

  /// Instantiates the graph, launches it, and destroys it.
  void run(cudaGraph_t graph, int times = 1) const {
    cudaGraphExec_t instance = nullptr;
    check(cudaGraphInstantiate(&instance, graph));
    check(cudaGraphDestroy(graph));
    for (int i = 0; i < times; ++i) check(cudaGraphLaunch(instance, a));
    check(cudaStreamSynchronize(a));
    check(cudaGraphExecDestroy(instance));
  }

  static cudaMemPool_t pool() {
    cudaMemPool_t result = nullptr;
    check(cudaDeviceGetMemPool(&result, 0));
    return result;
  }
  static std::uint64_t pool_bytes(cudaMemPoolAttr which) {
    std::uint64_t bytes = 0;
    check(cudaMemPoolGetAttribute(pool(), which, &bytes));
    return bytes;
  }
};

/// Makes the pool calls answer as on a device that has no pools, while it lives.
class without_pools {
 public:
  without_pools() : table_(detail::driver()) {
    table_.allocate_async = [](CUdeviceptr*, std::size_t, CUstream) {
      return CUDA_ERROR_NOT_SUPPORTED;
    };
    table_.free_async = [](CUdeviceptr, CUstream) { return CUDA_ERROR_NOT_SUPPORTED; };
    detail::driver_override = &table_;
  }
  ~without_pools() {  // NOLINT(bugprone-exception-escape): that should end the test
    release_unused_memory();
    detail::driver_override = nullptr;
  }
  without_pools(const without_pools&) = delete;
  without_pools& operator=(const without_pools&) = delete;

 private:
  detail::driver_table table_;
};

}  // namespace

TEST_CASE_METHOD(releases, "gpu: a captured reduction may be a child, and adds no memory node") {
  const auto x = view(floats(16385, 1), a);
  const auto total = view(floats{0}, a);
  cudaGraph_t child = capture(a, [&] { sum(x, total.select(0, 0)); });
  cudaGraph_t parent = nullptr;
  cudaGraphNode_t node = nullptr;
  check(cudaGraphCreate(&parent, 0));
  check(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, child));
  check(cudaGraphDestroy(child));
  release_unused_memory();  // the parent's copy must hold the scratch by itself
  run(parent);
  CHECK(read(total)[0] == 16385);
}

#if CUDA_VERSION >= 13000
namespace {
__global__ void go_on_below(cudaGraphConditionalHandle loop, const float* total, float limit) {
  cudaGraphSetConditional(loop, *total < limit ? 1 : 0);
}
}  // namespace

TEST_CASE_METHOD(releases, "gpu: a reduction may be captured into a loop's body") {
  const auto x = view(floats(16385, 1), a);
  const auto total = view(floats{0}, a);
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t node = nullptr;
  cudaGraphNodeParams loop{};
  check(cudaGraphCreate(&graph, 0));
  loop.type = cudaGraphNodeTypeConditional;
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  check(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1,
                                         cudaGraphCondAssignDefault));
  check(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
  cudaGraph_t body = loop.conditional.phGraph_out[0];
  check(cudaStreamBeginCaptureToGraph(a, body, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
  scale(2.0F, x);
  sum(x, total.select(0, 0));
  go_on_below<<<1, 1, 0, a>>>(loop.conditional.handle, total.data(), 100000);
  check(cudaStreamEndCapture(a, &body));
  run(graph);
  CHECK(read(total)[0] == 8 * 16385);
}
#endif

TEST_CASE_METHOD(releases, "gpu: an array made in a capture and kept serves every replay") {
  const auto x = view(floats(8, 0), a);
  device_array<float> kept;
  run(capture(a,
              [&] {
                kept = device_array<float>::allocate({8}, a);
                fill(kept, 2.0F);
                axpy(1.0F, kept, x);
              }),
      3);
  release_unused_memory();
  CHECK((read(x) == floats(8, 6) && read(kept.span()) == floats(8, 2)));
}

TEST_CASE_METHOD(releases,
                 "gpu: dropping an array on the legacy stream spares a blocking capture") {
  cudaStream_t blocking = nullptr;
  check(cudaStreamCreate(&blocking));
  const auto y = view(floats(8, 0), blocking);
  auto on_legacy = device_array<float>::allocate({8});
  run(capture(blocking, [&] {
    on_legacy = {};
    fill(y, 3.0F);
  }));
  CHECK(read(y) == floats(8, 3));
  check(cudaStreamDestroy(blocking));
}

TEST_CASE_METHOD(releases, "gpu: 100,000 exports are dropped behind a busy stream and in captures",
                 "[race]") {
  constexpr int rounds = 100;
  constexpr int batch = 1000;
  constexpr index_t size = 1 << 16;  // 256 KiB each, and 25 GiB in all
  const auto totals = view(floats(size, 0), b);
  const auto captured = view(floats(size, 0), a);
  const auto make = [&](float value) {
    const auto array = device_array<float>::allocate({size}, a);
    fill(array, value);
    return to_dlpack_legacy(array);
  };
  axpy(0.0F, totals, totals);
  make(0).reset();
  std::uint64_t none = 0;
  check(cudaMemPoolSetAttribute(pool(), cudaMemPoolAttrUsedMemHigh, &none));

  for (int round = 0; round < rounds; ++round) {
    // A consumer reads these behind the busy stream, long after they are dropped.
    std::vector<dlpack_ptr<DLManagedTensor>> results;
    results.reserve(100);
    for (int i = 0; i < 100; ++i) results.push_back(make(1));
    check(cudaStreamSynchronize(a));
    const test::stall busy(b);
    for (const auto& result : results)
      axpy(1.0F, from_dlpack<device_span<float>>(result, b), totals);

    results.resize(50);
    cudaGraph_t graph = capture(a, [&] {
      results.clear();
      axpy(1.0F, from_dlpack<device_span<float>>(make(1), a), captured);
    });
    for (int i = 101; i < batch; ++i) make(-1).reset();
    REQUIRE(busy.is_running());
    busy.end();
    run(graph);
  }
  CHECK((read(totals) == floats(size, 100 * rounds)));
  CHECK((read(captured) == floats(size, rounds)));
  CHECK(pool_bytes(cudaMemPoolAttrUsedMemHigh) < 600 << 20);
  release_unused_memory();
  CHECK(pool_bytes(cudaMemPoolAttrUsedMemCurrent) == 0);
}

TEST_CASE_METHOD(releases,
                 "gpu: a release threshold keeps allocate's memory, and scratch is kept") {
  constexpr index_t bytes = 256 << 20;
  std::uint64_t keep = bytes;
  check(cudaMemPoolSetAttribute(pool(), cudaMemPoolAttrReleaseThreshold, &keep));
  CHECK_FALSE(device_array<char>::allocate({bytes}, a).empty());
  const std::uintptr_t scratch = launch_scope{a}.scratch<char>(bytes).address();
  check(cudaDeviceSynchronize());
  CHECK(pool_bytes(cudaMemPoolAttrReservedMemCurrent) >= bytes);
  CHECK(query_pointer(scratch).known());
  CHECK(launch_scope{a}.scratch<char>(bytes).address() == scratch);

  keep = 0;
  check(cudaMemPoolSetAttribute(pool(), cudaMemPoolAttrReleaseThreshold, &keep));
  release_unused_memory();
  CHECK_FALSE(query_pointer(scratch).known());
}

TEST_CASE_METHOD(releases, "gpu: a device without pools allocates, reduces and packs") {
  release_unused_memory();
  const without_pools mocked;
  const auto x = device_array<float, 2>::allocate({300, 200}, a);
  fill(x, 1.0F);
  fill(x.slice(1, 0, 200, 2), 2.0F);
  CHECK(sum(x) == 90000);
  floats packed(std::size_t{150} * 100);
  copy(x.slice(0, 0, 300, 2).slice(1, 0, 200, 2),
       make_host_view<float, 2>(packed.data(), {150, 100}));
  CHECK((packed == floats(packed.size(), 2)));
}

TEST_CASE("gpu: everything works after cudaDeviceReset", "[reset]") {
  REQUIRE_GPU();
  any_array survivor;
  for (int life = 0; life < 3; ++life) {
    const auto x = device_array<float>::allocate({1 << 24});  // before any call of the runtime
    fill(x, 1.0F);
    CHECK(sum(x) == 1 << 24);
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    survivor = device_array<float>::allocate({8}, stream);
    for (int i = 0; i < 3; ++i) {
      to_dlpack_legacy(device_array<float>::allocate({1 << 24}, stream)).reset();
    }
    check(cudaDeviceReset());
  }
  survivor = {};
  check(cudaFree(nullptr));
  release_unused_memory();
  CHECK(releases::pool_bytes(cudaMemPoolAttrUsedMemCurrent) == 0);
}
