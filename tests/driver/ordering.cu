// Streams, contexts, graphs and lifetimes on a GPU.
#include <atomic>
#include <thread>

#include "devspan/algorithms.hpp"
#include "devspan/dlpack.hpp"
#include "support/device_side.cuh"
#include "support/refusal.hpp"

namespace {

using namespace devspan;
using floats = std::vector<float>;

__device__ float symbol[8];

__global__ void stall(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

__global__ void number(strided_view<float, 2> view) {
  const auto row = view.select(0, threadIdx.x).flip(0);
  for (index_t i = 0; i < row.size(); ++i)
    row(i) = static_cast<float>(10 * index_t{threadIdx.x} + i);
}

struct gpu : test::device_side {
  cudaStream_t a = create_stream();
  cudaStream_t b = create_stream();

  /// Loading a kernel waits for the whole context, which would hide a race.
  gpu() {
    const auto x = view(floats(8));
    fill(x, 0.0F);
    axpy(1.0F, x, x);
    stall<<<1, 1>>>(0);
    check(cudaDeviceSynchronize());
  }

  static void delay(cudaStream_t stream) { stall<<<1, 1, 0, stream>>>(400'000'000); }

  /// On a new stream of that context, or on its legacy one.
  device_span<float> view_in(CUcontext context, const floats& values, bool has_stream) {
    const context_guard guard(context);
    return view(values, has_stream ? stream_ref(create_stream()) : stream_ref());
  }
};

}  // namespace

TEST_CASE_METHOD(gpu, "gpu: work waits for an input's stream, in any context", "[race]") {
  const auto run = [&](CUcontext context, stream_ref declared) {
    const auto x = view(floats(8, 1), a);
    const auto y = view_in(context, floats(8, 0), true);
    axpy(0.0F, x, y);  // loads the kernel in that context
    synchronize(y);
    delay(a);
    fill(x, 2.0F);
    axpy(1.0F, x.on(declared), y);
    fill(x, 3.0F);
    return read(y);
  };
  for (CUcontext context : {primary_context(), create_context()}) {
    CAPTURE(context == primary_context());
    CHECK(run(context, a) == floats(8, 2));
    CHECK(run(context, stream_ref::unordered()) == floats(8, 1));
  }
}

TEST_CASE_METHOD(gpu, "gpu: an input's stream waits for the work", "[race]") {
  const auto run = [&](stream_ref declared) {
    const auto x = view(floats(8, 2), a);
    const auto y = view(floats(8, 0), b);
    delay(b);
    axpy(1.0F, x.on(declared), y);
    fill(x, 3.0F);
    return read(y);
  };
  CHECK(run(a) == floats(8, 2));
  CHECK(run(stream_ref::unordered()) == floats(8, 3));
}

TEST_CASE_METHOD(gpu, "gpu: a temporary array lives until the work is done", "[race]") {
  const auto run = [&](stream_ref declared) {
    const auto x = view(floats(8, 2), a);
    const auto y = view(floats(8, 0), b);
    delay(b);
    axpy(1.0F, device_array<float>(x.on(declared), [&] { fill(x, 3.0F); }), y);
    return read(y);
  };
  CHECK(run(a) == floats(8, 2));
  CHECK(run(stream_ref::unordered()) == floats(8, 3));
}

TEST_CASE_METHOD(gpu, "gpu: exported memory is not released under a consumer", "[race]") {
  const auto run = [&](bool exports) {
    const auto x = view(floats(8, 2), a);
    const auto y = view(floats(8, 0), b);
    {
      const device_array<float> array(x, [&] { fill(x, 3.0F); });
      const auto tensor = exports ? to_dlpack_legacy(array) : nullptr;
      delay(b);
      axpy(1.0F, x.on(b), y);
    }
    return read(y);
  };
  CHECK(run(true) == floats(8, 2));
  CHECK(run(false) == floats(8, 3));
}

TEST_CASE_METHOD(gpu, "gpu: two contexts mix, whichever is current") {
  CUcontext own = create_context();
  for (const bool has_stream : {false, true}) {
    for (CUcontext current : {primary_context(), own}) {
      const auto x = view_in(own, floats(8, 1), has_stream);
      const auto y = view(floats(8, 10), has_stream ? stream_ref(a) : stream_ref());
      const context_guard guard(current);
      delay(y.stream().is_default() || current == own ? cudaStreamLegacy : a);
      axpy(2.0F, x, y);
      axpy(1.0F, y, x);
      CHECK(current_context() == current);
      CHECK(read(x) == floats(8, 13));
    }
  }
}

TEST_CASE_METHOD(gpu, "gpu: a captured call computes at each replay") {
  const auto x = view(floats(8, 1));  // on the legacy stream, outside the capture
  const auto y = view(floats(8, 0), a);
  int released = 0;
  cudaGraph_t graph = nullptr;
  axpy(1.0F, x, y);
  check(cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal));
  {
    const auto scratch = device_array<float>::allocate({8}, a);
    copy(device_array<float>(x.on(a), [&] { ++released; }), scratch);
    axpy(1.0F, x, make_span<float>(scratch.data(), 8, a));
    axpy(1.0F, scratch, y);
    CHECK_REFUSED(axpy(1.0F, x, y, b), unsupported);
  }
  check(cudaStreamEndCapture(a, &graph));

  cudaGraphExec_t replay = nullptr;
  check(cudaGraphInstantiate(&replay, graph));
  fill(x, 5.0F, a);
  check(cudaGraphLaunch(replay, a));
  CHECK(read(y) == floats(8, 11));
  CHECK(released == 0);
  check(cudaGraphExecDestroy(replay));
  check(cudaGraphDestroy(graph));
  // The driver lets go of a graph's objects on a thread of its own.
  for (int tries = 0; released == 0 && tries < 5000; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    synchronize(device_array<float>::allocate({1}));
  }
  CHECK(released == 1);
}

TEST_CASE_METHOD(gpu, "gpu: eight threads with no context launch on their own streams") {
  const auto x = view(floats(4096, 1), a);
  std::vector<device_span<float>> sums(8);
  for (auto& y : sums) y = view(floats(4096, 0), create_stream());
  std::atomic<int> contexts_left{0};
  std::vector<std::thread> threads;
  threads.reserve(sums.size());
  for (const auto& y : sums) {
    threads.emplace_back([&, kept = device_array<float>::allocate({4096}, y.stream())] {
      for (int i = 0; i < 200; ++i) {
        fill(kept, 1.0F);
        axpy(1.0F, x, kept);
        axpy(1.0F, kept, make_span<float>(y.address(), 4096, y.stream()));
      }
      if (current_context() != nullptr) ++contexts_left;
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const auto& y : sums) CHECK((read(y) == floats(4096, 400)));
  CHECK(contexts_left == 0);
}

TEST_CASE_METHOD(gpu, "gpu: a kernel takes a view, and finish reports a failed launch", "[fails]") {
  void* memory = nullptr;
  check(cudaGetSymbolAddress(&memory, symbol));
  const auto span = make_span<float>(memory, 8, a);
  CHECK_REFUSED(make_span<float>(memory, 9), out_of_bounds);
  launch_scope good{span};
  number<<<1, 2, 0, good.stream()>>>(span.reshape<2>({2, 4}));
  good.finish();
  CHECK(read(span) == floats{3, 2, 1, 0, 13, 12, 11, 10});

  launch_scope bad{span};
  number<<<1, 5000, 0, bad.stream()>>>(span.reshape<2>({2, 4}));
  CHECK_REFUSED(bad.finish(), cuda, {"launch_scope"});
  CHECK(cudaGetLastError() == cudaSuccess);
}

TEST_CASE_METHOD(gpu, "gpu: exporting and importing does not grow") {
  const auto in_use = [] {
    cudaMemPool_t pool = nullptr;
    std::uint64_t bytes = 0;
    release_unused_memory();
    check(cudaDeviceSynchronize());
    check(cudaDeviceGetDefaultMemPool(&pool, 0));
    check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes));
    return bytes;
  };
  const auto before = in_use();
  {
    const auto keeps_pool_mapped = device_array<float>::allocate({1}, a);
    CHECK(in_use() > before);
    for (int i = 0; i < test::setting("DEVSPAN_TEST_CASES", 100000); ++i) {
      const auto again =
          adopt_dlpack<float, 1>(to_dlpack_legacy(device_array<float>::allocate({256}, a)), b);
    }
  }
  CHECK(in_use() == before);
}
