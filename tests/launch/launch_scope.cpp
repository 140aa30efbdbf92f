// Which stream and context are chosen, and which streams are made to wait.
#include <atomic>
#include <optional>
#include <thread>
#include <vector>

#include "devspan/dlpack.hpp"
#include "support/fake_cuda.hpp"
#include "support/refusal.hpp"

namespace {

using namespace devspan;

struct streams : test::fake_cuda {
  CUstream a = create_stream("a");
  CUstream b = create_stream("b");
  CUstream c = create_stream("c");

  device_span<float> on(stream_ref stream) {
    return make_span<float>(device_memory(16), 4, stream);
  }
  device_span<float> in(CUcontext context) {
    const context_guard guard(context);
    return on(stream_ref::legacy());
  }

  template <class... Arguments>
  static stream_ref chosen(const Arguments&... arguments) {
    launch_scope scope{arguments...};
    scope.finish();
    return scope.stream();
  }
};

}  // namespace

TEST_CASE_METHOD(streams, "one stream needs no events") {
  CHECK(chosen(on(a), on(a)) == a);
  CHECK(chosen(on({}), on({})) == stream_ref::legacy());
  CHECK(take_log().empty());
}

TEST_CASE_METHOD(streams, "other streams are ordered both ways, once each") {
  launch_scope scope{on(a), on(b), on(c), on(b)};
  CHECK(scope.stream() == a);
  CHECK(take_log() == test::log{"a waits for b", "a waits for c"});
  scope.finish();
  CHECK(take_log() == test::log{"b waits for a", "c waits for a"});
  CHECK(live_events() == 0);
}

TEST_CASE_METHOD(streams, "the destructor orders back if finish was not called") {
  {
    const launch_scope scope{c, on(a)};
  }
  CHECK(take_log() == test::log{"c waits for a", "a waits for c"});
}

TEST_CASE_METHOD(streams, "unordered and empty views take no part") {
  CHECK(chosen(on(stream_ref::unordered()), on(b)) == b);
  CHECK(chosen(on(a), on(b).first(0)) == a);
  CHECK(chosen(stream_ref::unordered(), on(a), on(b)) == a);
  CHECK(take_log().empty());
}

TEST_CASE_METHOD(streams, "default streams of two contexts are two streams") {
  CUcontext own = create_context();
  const auto before = context_stack();
  launch_scope scope{in(own), in(primary_context()), on(stream_ref::per_thread())};
  CHECK(current_context() == own);
  scope.finish();
  CHECK(context_stack() == before);
  CHECK(take_log() == test::log{"legacy@2 waits for legacy@0", "legacy@2 waits for per-thread@0",
                                "legacy@0 waits for legacy@2", "per-thread@0 waits for legacy@2"});
  synchronize(in(own));
  CHECK(take_log() == test::log{"sync legacy@2"});
}

TEST_CASE_METHOD(streams, "two devices do not mix") {
  const auto far = in(primary_context(1));
  CHECK_REFUSED(chosen(on(a), far), device_mismatch, {"cuda:0", "cuda:1"});
  CHECK_REFUSED(chosen(a, far), device_mismatch);
  CHECK_REFUSED(chosen(far, make_span<float>(unchecked, device_memory(16), 4)), device_mismatch);
  CHECK(take_log().empty());
  CHECK(chosen(on(a), far.first(0)) == a);
  CHECK(launch_scope{make_span<float>(unchecked(1), far.data(), 4)}.context() ==
        primary_context(1));
}

TEST_CASE_METHOD(streams, "pinned and managed memory go with any device") {
  const auto far = in(primary_context(1));
  for (void* memory : {pinned_memory(16), managed_memory(16)}) {
    const auto shared = make_span<float>(memory, 4, a);
    CHECK(launch_scope{shared, far}.context() == primary_context(1));
    CHECK(take_log() == test::log{"legacy@1 waits for a", "a waits for legacy@1"});
    CHECK(launch_scope{stream_ref::legacy(), shared, far}.context() == primary_context(1));
    take_log();
  }
}

TEST_CASE_METHOD(streams, "work joins an operand's capture and leaves other streams alone") {
  begin_capture(b);
  CHECK(chosen(on(a), on(b), on({})) == b);
  CHECK(take_log().empty());
  begin_capture(c);
  CHECK(chosen(on(c), on(a), on(b)) == c);
  CHECK(take_log() == test::log{"c waits for b", "b waits for c"});
}

TEST_CASE_METHOD(streams, "what would ruin a capture is refused") {
  begin_capture(b, 1);
  begin_capture(c, 2);
  CHECK_REFUSED(chosen(a, on(b)), unsupported, {"capture"});
  CHECK_REFUSED(chosen(on(c), on(b)), unsupported);
  CHECK_REFUSED(synchronize(on(b)), unsupported, {"captured"});
  CHECK(take_log().empty());
}

TEST_CASE_METHOD(streams, "a failure at any driver call leaves nothing behind") {
  CUcontext own = create_context();
  const auto foreign = in(own);
  const auto stack = context_stack();
  int reported = 0;
  bool failed = true;
  for (int n = 0; failed; ++n) {
    INFO("failing call " << n);
    int made = 0;
    int released = 0;
    fail_call(n);
    try {
      const auto ours = device_array<float>::allocate({4}, a);
      const auto span = make_span<float>(foreign.data(), 4);
      ++made;
      const device_array<float> theirs(span, [&] { ++released; });
      const auto adopted = adopt_dlpack<float, 1>(to_dlpack_legacy(theirs), b);
      launch_scope scope{theirs, ours, adopted};
      scope.finish();
      synchronize(ours);
    } catch (const cuda_error& failure) {
      CHECK(failure.status() == CUDA_ERROR_UNKNOWN);
      ++reported;
    }
    failed = stop_failing();
    release_unused_memory();
    REQUIRE(context_stack() == stack);
    REQUIRE(live_events() == 0);
    REQUIRE(allocated_bytes() == 0);
    REQUIRE(released == made);
  }
  CHECK(reported > 40);
}

TEST_CASE_METHOD(streams, "threads share views and arrays without races", "[threads]") {
  std::atomic<int> released{0};
  std::atomic<int> right{0};
  std::vector<std::thread> threads;
  {
    const device_array<float> shared(on(a), [&] { ++released; });
    std::vector<CUstream> own(8);
    for (CUstream& stream : own) stream = create_stream();
    for (CUstream stream : own) {
      threads.emplace_back([&right, shared, stream] {
        for (int i = 0; i < 200; ++i) {
          const auto mine = device_array<float>::allocate({4}, stream);
          const auto again = adopt_dlpack<float, 1>(to_dlpack_legacy(shared), stream);
          if (chosen(make_span<float>(mine.data(), 4, stream), shared, again) == stream) ++right;
        }
      });
    }
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(right == 1600);
  CHECK(released == 1);
  CHECK(allocated_bytes() == 0);
}

TEST_CASE_METHOD(streams, "a scope takes optional views, and any number in a vector") {
  const std::optional<device_span<float>> none;
  CHECK(chosen(none, std::optional(on(b)), std::vector(100, on(c))) == b);
  CHECK(take_log() == test::log{"b waits for c", "c waits for b"});
  CHECK(chosen(none, std::vector<any_array>()) == stream_ref::legacy());

  std::vector<device_span<float>> apart(33);
  for (auto& each : apart) each = on(create_stream());
  CHECK_REFUSED(chosen(apart), unsupported, {"at most 32 streams"});
  CHECK(take_log().empty());
}

TEST_CASE_METHOD(streams, "scratch is kept for later scopes, but not shared with a busy stream") {
  const auto scratch_on = [&](CUstream stream) {
    launch_scope scope{on(stream)};
    const auto first = scope.scratch<double>(1000);
    CHECK((first.size() == 1000 && first.stream() == stream && first.address() % 256 == 0));
    CHECK_NOTHROW(require_disjoint(first, scope.scratch<char>(100)));
    return first.address();
  };
  make_busy(a);
  const auto address = scratch_on(a);
  CHECK(take_log() == test::log{"allocate", "allocate"});
  CHECK(scratch_on(a) == address);
  CHECK(scratch_on(b) != address);
  finish_work();
  const std::size_t kept = allocated_bytes();
  scratch_on(c);
  CHECK(allocated_bytes() == kept);
  release_unused_memory();
  CHECK(allocated_bytes() == 0);
}

TEST_CASE_METHOD(streams, "scratch checks its count, and that the scope is open") {
  launch_scope scope{on(a)};
  CHECK(scope.scratch<float>(0).empty());
  CHECK_REFUSED(scope.scratch<float>(-1), invalid_argument);
  CHECK_REFUSED(scope.scratch<float>(index_t{1} << 62), overflow);
  CHECK_REFUSED(scope.scratch<float>(index_t{1} << 40), cuda, {"allocating"});
  scope.finish();
  CHECK_REFUSED(scope.scratch<float>(1), invalid_argument, {"before finish()"});
  CHECK(allocated_bytes() == 0);
}

namespace {
void kernel(device_span<float> /*y*/, int /*count*/) {}
}  // namespace

TEST_CASE_METHOD(streams, "launch refuses bad arguments, and skips an empty grid") {
  const auto y = on(a);
  launch(kernel, {0, 256}, y, 4);
  launch(kernel, {{3, 0}, dim3(16, 16), 1024, b}, y, 4);
  CHECK_REFUSED((launch(kernel, {-1, 256}, y, 4)), overflow);
  CHECK_REFUSED((launch(kernel, {index_t{1} << 32, 256}, y, 4)), overflow);
  CHECK_REFUSED((launch(kernel, {1, 256}, y, index_t{1} << 31)), overflow);
  CHECK_REFUSED((launch(kernel, {1, 256}, y.flip(0), 4)), not_contiguous);
  CHECK_REFUSED((launch(kernel, {1, 256}, any_view(y.reinterpret<int>()), 4)), dtype_mismatch);
  CHECK(take_log().empty());
}
