// The same tests against the fake driver and the real one, which keeps the fake honest.
#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <memory>
#include <thread>

#include <catch2/catch_template_test_macros.hpp>

#include "devspan/devspan.hpp"
#include "support/fake_cuda.hpp"
#include "support/real_cuda.hpp"
#include "support/refusal.hpp"

using namespace devspan;
using test::fake_cuda;
using test::real_cuda;

TEMPLATE_TEST_CASE("host, freed and truncated addresses are refused", "", fake_cuda, real_cuda) {
  TestType cuda;
  void* live = cuda.device_memory(1000);
  void* freed = cuda.device_memory(1000);
  const auto heap = std::make_unique<float[]>(4);
  float stack[4] = {};
  cuda.free(freed);

  CHECK_REFUSED(make_span<float>(heap.get(), 4), wrong_memory, {"host memory"});
  CHECK_REFUSED(make_span<float>(stack, 4), wrong_memory);
  CHECK_REFUSED(make_span<float>(freed, 4), wrong_memory, {"freed"});
  const auto address = reinterpret_cast<std::uintptr_t>(live);
  // Under Wine a live address may itself fit in 32 bits.
  const std::uintptr_t low_half = address >> 32 != 0 ? address & 0xFFFFFFFF : 0;
  CHECK_REFUSED(make_span<float>(low_half | 256, 4), wrong_memory, {"truncated"});
  CHECK_REFUSED(make_span<float>(address | ~std::uintptr_t{0x7FFFFFFF}, 4), wrong_memory,
                {"truncated"});
  CHECK_REFUSED(to_runtime_ptr<float>(freed), wrong_memory);
  CHECK_FALSE(query_pointer(stack).known());
  CHECK(make_span<float>(cuda.device_memory(16), 4).device() == 0);
}

TEMPLATE_TEST_CASE("arrays that share the driver's answer are each checked", "", fake_cuda,
                   real_cuda) {
  TestType cuda;
  auto* memory = static_cast<float*>(cuda.device_memory(1000));
  auto* other = static_cast<float*>(cuda.managed_memory(16));
  pointer_info answer;
  const auto located = [&](float* first, index_t size) {
    any_view view = make_span<float>(unchecked, first, size);
    detail::locate(view, answer);
    return view;
  };
  CHECK(located(memory, 10).context() == cuda.primary_context());
  const any_view later = located(memory + 240, 10);
  CHECK(later.address() == reinterpret_cast<std::uintptr_t>(memory + 240));
  CHECK(later.context() == cuda.primary_context());
  CHECK_REFUSED(located(memory + 241, 10), out_of_bounds, {"1000 bytes"});
  CHECK(located(other, 4).kind() == memory_kind::managed);
  CHECK(located(memory, 1).kind() == memory_kind::device);
}

TEMPLATE_TEST_CASE("a view stays inside its allocation", "", fake_cuda, real_cuda) {
  TestType cuda;
  auto* memory = static_cast<float*>(cuda.device_memory(1000));
  CHECK(make_span<float>(memory, 250).context() == cuda.primary_context());
  CHECK_REFUSED(make_span<float>(memory, 251), out_of_bounds, {"1000 bytes", "1004 bytes"});
  CHECK_REFUSED(make_span<float>(memory + 249, 2), out_of_bounds);
  CHECK_NOTHROW(make_view<float, 1>(memory + 4, {5}, element_strides{-1}));
  CHECK_REFUSED((make_view<float, 1>(memory + 4, {6}, element_strides{-1})), out_of_bounds);

  const pointer_info info = query_pointer(memory + 249);
  CHECK(info.base == reinterpret_cast<std::uintptr_t>(memory));
  CHECK(info.size_bytes == 1000);
  CHECK(to_runtime_ptr<float>(to_driver_ptr(memory)) == memory);
  CHECK_REFUSED(to_runtime_ptr<float>(to_driver_ptr(memory) + 1), misaligned);
  CHECK_REFUSED((make_host_view<float, 1>(memory, {4})), wrong_memory);
}

TEMPLATE_TEST_CASE("every kind of memory that the GPU reaches is accepted", "", fake_cuda,
                   real_cuda) {
  TestType cuda;
  CHECK(make_span<float>(cuda.async_memory(1000), 250).context() == cuda.primary_context());
  CHECK_REFUSED(make_span<float>(cuda.async_memory(1000), 251), out_of_bounds);
  const auto pinned = make_span<float>(cuda.pinned_memory(16), 4);
  const auto managed = make_span<float>(cuda.managed_memory(16), 4);
  CHECK(pinned.kind() == memory_kind::pinned);
  CHECK(managed.kind() == memory_kind::managed);
  managed[3] = pinned[3] = 7;
  CHECK(managed.data()[3] == 7);
}

TEMPLATE_TEST_CASE("virtual memory may span mappings but not end in a hole", "", fake_cuda,
                   real_cuda) {
  TestType cuda;
  void* memory = cuda.virtual_memory();
  CHECK(make_span<char>(memory, 2 * cuda.chunk_bytes()).kind() == memory_kind::device);
  CHECK_REFUSED(make_span<char>(memory, 2 * cuda.chunk_bytes() + 1), out_of_bounds, {"mapped"});
}

TEMPLATE_TEST_CASE("a thread with no context has none afterwards", "", fake_cuda, real_cuda) {
  TestType cuda;
  void* memory = cuda.async_memory(16);
  CUcontext inside = nullptr;
  CUcontext after = cuda.primary_context();
  std::thread([&] {
    const auto span = make_span<float>(memory, 4);
    launch_scope scope{span};
    inside = cuda.current_context();
    scope.finish();
    synchronize(span);
    synchronize(device_array<float>::allocate({4}));
    after = cuda.current_context();
  }).join();
  CHECK(inside == cuda.primary_context());
  CHECK(after == nullptr);
}

TEMPLATE_TEST_CASE("a view's context is its stream's, else its memory's", "", fake_cuda,
                   real_cuda) {
  TestType cuda;
  CUcontext own = cuda.create_context();
  CUstream primary_stream = cuda.create_stream();
  void* memory = nullptr;
  {
    const context_guard guard(own);
    CHECK(cuda.current_context() == own);
    memory = cuda.device_memory(16);
  }
  CHECK(cuda.current_context() == cuda.primary_context());
  CHECK(make_span<float>(memory, 4).context() == own);
  CHECK(make_span<float>(memory, 4, primary_stream).context() == cuda.primary_context());
}

TEMPLATE_TEST_CASE("a buffer grown over adjacent reservations is one buffer", "", fake_cuda,
                   real_cuda) {
  TestType cuda;
  auto* memory = static_cast<char*>(cuda.adjacent_reservations());
  const auto size = static_cast<index_t>(2 * cuda.chunk_bytes());
  CHECK(make_span<char>(memory, size).size() == size);
  CHECK(make_view<char, 1>(memory + size - 1, {size}, element_strides{-1}).size() == size);
  CHECK_REFUSED(make_span<char>(memory, 4 * size), out_of_bounds);
}

TEMPLATE_TEST_CASE("a green context's stream is served in that context", "", fake_cuda, real_cuda) {
  TestType cuda;
  CUstream stream = cuda.create_green_stream();
  const auto green = make_span<float>(cuda.device_memory(16), 4, stream);
  launch_scope scope{green, make_span<float>(cuda.device_memory(16), 4)};
  CHECK(scope.context() != cuda.primary_context());
  CHECK(cuda.current_context() == green.context());
  scope.finish();
  synchronize(green);
}

#ifdef __linux__
TEST_CASE("ordinary memory is accepted where the device has pageable access") {
  fake_cuda cuda;
  fake_cuda::features machine;
  machine.has_pageable_access = true;
  cuda.set(machine);
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  auto* memory = static_cast<char*>(
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(mprotect(memory + page, page, PROT_NONE) == 0);  // as CUDA leaves memory that it freed

  const auto span = make_span<char>(memory, page);
  CHECK(span.kind() == memory_kind::pageable);
  CHECK(launch_scope{span}.context() == cuda.primary_context());
  CHECK(&span[1] == memory + 1);
  CHECK(to_runtime_ptr<char>(memory) == memory);
  CHECK_REFUSED(make_span<char>(memory, page + 1), out_of_bounds, {"nothing mapped"});
  CHECK_REFUSED(make_span<char>(memory + page, 1), wrong_memory);
  CHECK_REFUSED(make_span<char>(std::uintptr_t{4096}, 1), wrong_memory, {"truncated"});
  munmap(memory, 2 * page);
}
#endif
