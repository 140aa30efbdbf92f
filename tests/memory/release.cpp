// When dropped memory is freed, and what a drop may not do on the way.
#include <algorithm>
#include <cstdint>

#include <catch2/generators/catch_generators.hpp>

#include "devspan/dlpack.hpp"
#include "support/fake_cuda.hpp"
#include "support/refusal.hpp"

namespace {

using namespace devspan;
using bytes = device_array<char>;
constexpr index_t mebibyte = 1 << 20;

struct releases : test::fake_cuda {
  CUstream a = create_stream("a");
  CUstream b = create_stream("b");

  /// Makes an array, hands it to a consumer, and lets that drop it.
  static void export_and_drop(index_t size, stream_ref stream) {
    to_dlpack_legacy(bytes::allocate({size}, stream)).reset();
  }

  /// Enough calls that whatever can be freed is.
  void call_often() const {
    for (int i = 0; i < 200; ++i) CHECK_FALSE(bytes::allocate({1}, a).empty());
  }

  bool has_blocked() {
    const test::log entries = take_log();
    return std::any_of(entries.begin(), entries.end(), [](const std::string& entry) {
      return entry.rfind("sync", 0) == 0 || entry == "wait and free";
    });
  }

  void limit_memory(index_t size) {
    features machine;
    machine.memory_bytes = static_cast<std::size_t>(size);
    set(machine);
  }
};

}  // namespace

TEST_CASE_METHOD(releases, "a consumer's drop calls no CUDA, so its stream may be gone") {
  auto tensor = to_dlpack_legacy(bytes::allocate({16}, b));
  destroy_stream(b);
  const int calls = call_count();
  tensor.reset();
  CHECK(call_count() == calls);
  call_often();
  CHECK(allocated_bytes() == 0);
  CHECK_FALSE(has_blocked());
}

TEST_CASE_METHOD(releases, "exported memory outlasts the work of any stream") {
  make_busy(b);
  export_and_drop(16, a);
  call_often();
  CHECK(allocated_bytes() == 16);
  finish_work();
  call_often();
  CHECK(allocated_bytes() == 0);
  CHECK_FALSE(has_blocked());
}

TEST_CASE_METHOD(releases, "dropped memory does not pile up behind a busy stream") {
  make_busy(b);
  for (int i = 0; i < 200; ++i) export_and_drop(16 * mebibyte, a);
  CHECK(peak_allocated_bytes() < 400 * mebibyte);
  const test::log entries = take_log();
  const auto first = [&](const char* entry) {
    return std::find(entries.begin(), entries.end(), entry);
  };
  CHECK(first("a waits for context 0") < first("free on a"));
  CHECK(first("wait and free") == entries.end());
}

TEST_CASE_METHOD(releases, "a call costs the same however much is pending") {
  const auto driver_calls_for_128 = [&] {
    const int before = call_count();
    for (int i = 0; i < 128; ++i) export_and_drop(1, a);
    return call_count() - before;
  };
  make_busy(b);
  driver_calls_for_128();
  const int early = driver_calls_for_128();
  for (int i = 0; i < 100; ++i) driver_calls_for_128();
  CHECK(driver_calls_for_128() == early);

  finish_work();
  const std::size_t pending = allocated_bytes();
  export_and_drop(1, a);
  CHECK((allocated_bytes() < pending && allocated_bytes() > pending - 100));
}

TEST_CASE_METHOD(releases, "drops and calls during a capture leave it intact") {
  const bool is_blocking = GENERATE(false, true);
  auto exported = to_dlpack_legacy(bytes::allocate({64 * mebibyte}, a));
  auto on_legacy = bytes::allocate({16});
  is_blocking ? begin_blocking_capture(b) : begin_capture(b);
  exported.reset();
  on_legacy = {};
  for (int i = 0; i < 100; ++i) export_and_drop(1, b);
  CHECK(end_captures());
  CHECK_FALSE(has_blocked());
}

TEST_CASE_METHOD(releases, "at most one capture that cannot be seen is lost, and no call fails") {
  int lost = 0;
  for (int round = 0; round < 5; ++round) {
    begin_capture(b);
    for (int i = 0; i < 3; ++i) export_and_drop(32 * mebibyte, a);
    lost += end_captures() ? 0 : 1;
  }
  CHECK(lost == 1);
  CHECK(peak_allocated_bytes() <= 64 * mebibyte);
}

TEST_CASE_METHOD(releases, "release_unused_memory harms no capture") {
  make_busy(a);
  export_and_drop(16, a);
  begin_capture(b);
  release_unused_memory();
  CHECK((has_blocked() && allocated_bytes() == 0));
  CHECK(end_captures());
}

TEST_CASE_METHOD(releases, "what was dropped is freed before an allocation fails") {
  limit_memory(GENERATE(600, 1000));  // the first leaves no byte for the wait
  make_busy(b);
  export_and_drop(600, a);
  const bool is_captured = GENERATE(false, true);
  if (is_captured) begin_capture(a);
  const auto array = bytes::allocate({600}, a);
  CHECK(allocated_bytes() == 600);
  CHECK_REFUSED(bytes::allocate({600}, a), cuda, {"allocating 600 bytes"});
  CHECK(end_captures());
}

TEST_CASE_METHOD(releases,
                 "a driver with no context events waits in a later call, not in the drop") {
  features machine;
  machine.has_context_events = false;
  set(machine);
  export_and_drop(16, a);
  CHECK_FALSE(has_blocked());
  call_often();
  CHECK((has_blocked() && allocated_bytes() == 0));
}

TEST_CASE_METHOD(releases,
                 "memory made in a capture is no node, and serves nothing else meanwhile") {
  begin_capture(a);
  const std::uintptr_t first = bytes::allocate({1000}, a).address();
  CHECK(bytes::allocate({1000}, a).address() == first);  // later in the same stream
  CHECK(take_log() == test::log{"allocate", "graph takes over", "a waits for a"});
  end_captures();

  begin_capture(a);
  CHECK(bytes::allocate({1000}, a).address() != first);
  end_captures();
  release_unused_memory();
  CHECK(allocated_bytes() == 2048);

  destroy_graphs();
  begin_capture(b);
  CHECK(bytes::allocate({1000}, b).address() == first);
}

TEST_CASE_METHOD(releases, "memory released during a capture lasts as long as the graph") {
  int released = 0;
  {
    const auto ours = bytes::allocate({16}, a);
    const bytes foreign(make_span<char>(device_memory(8), 8, a), [&] { ++released; });
    begin_capture(a);
  }
  end_captures();
  call_often();
  CHECK((released == 0 && allocated_bytes() == 16));
  destroy_graphs();
  begin_capture(a);
  CHECK_FALSE(bytes::allocate({1}, a).empty());
  CHECK(released == 0);  // not during another capture
  CHECK(end_captures());
  take_log();
  CHECK_FALSE(bytes::allocate({1}, a).empty());
  CHECK(released == 1);
  CHECK(has_blocked());
  destroy_graphs();
  release_unused_memory();
  CHECK(allocated_bytes() == 0);
}

TEST_CASE_METHOD(releases, "an exported array's release callback still waits for the context") {
  test::log seen;
  const auto span = make_span<char>(device_memory(8), 8, a);
  begin_capture(b);
  to_dlpack_legacy(bytes(span, [&] { seen = take_log(); })).reset();
  CHECK(seen == test::log{"allocate", "wait and free"});
  CHECK(end_captures());
}

TEST_CASE_METHOD(releases, "a device without pools allocates, reuses and never blocks") {
  features machine;
  machine.has_pools = false;
  set(machine);
  make_busy(a);
  const std::uintptr_t first = bytes::allocate({1000}, a).address();
  CHECK(bytes::allocate({900}, a).address() == first);
  const auto elsewhere = bytes::allocate({1000}, b);
  CHECK(elsewhere.address() != first);
  finish_work();
  CHECK(bytes::allocate({1000}, b).address() == first);
  CHECK_FALSE(has_blocked());
}

TEST_CASE_METHOD(releases, "after a reset, no dead stream or event is touched") {
  const bool has_pools = GENERATE(false, true);
  features machine;
  machine.has_pools = has_pools;
  set(machine);
  int released = 0;
  make_busy(b);
  export_and_drop(64 * mebibyte, a);
  call_often();
  auto ours = bytes::allocate({16}, a);
  bytes foreign(make_span<char>(device_memory(8), 8, a), [&] { ++released; });

  reset_device();
  ours = {};
  foreign = {};
  CHECK(released == 1);
  CHECK(bytes::allocate({16}).context() == primary_context());
  a = create_stream("a");
  call_often();
  release_unused_memory();
  if (has_pools) CHECK(allocated_bytes() == 0);  // the other kind went with the context
}

TEST_CASE_METHOD(releases, "an array bound to another stream is dropped without blocking") {
  make_busy(b);
  CHECK(bytes::allocate({16}, a).on(b).stream() == b);
  call_often();
  CHECK(allocated_bytes() == 16);
  finish_work();
  call_often();
  CHECK(allocated_bytes() == 0);

  auto rebound = bytes::allocate({16}, a).on(b);
  begin_capture(b);
  rebound = {};
  CHECK(end_captures());
  call_often();
  CHECK(allocated_bytes() == 16);
  destroy_graphs();
  call_often();
  CHECK(allocated_bytes() == 0);
  CHECK_FALSE(has_blocked());
}

TEST_CASE_METHOD(releases, "scratch that was taken before a capture began lasts for the graph") {
  {
    launch_scope scope{a};
    CHECK_FALSE(scope.scratch<char>(512).empty());
    begin_capture(a);
  }
  end_captures();
  release_unused_memory();
  CHECK(allocated_bytes() == 512);
}

TEST_CASE_METHOD(releases, "scratch that creeps upwards keeps little more than its largest") {
  for (index_t size = 1 << 16; size <= 16 * mebibyte; size += 1 << 16) {
    CHECK_FALSE(launch_scope{a}.scratch<char>(size).empty());
  }
  CHECK(allocated_bytes() < 32 * mebibyte);
}
