// Other libraries' stream classes, wherever devspan takes a stream.
#include <type_traits>

#include <catch2/catch_test_macros.hpp>

#include "devspan/algorithms.hpp"
#include "devspan/reductions.hpp"
#include "support/fake_cuda.hpp"

namespace {

using namespace devspan;

/// Like `rmm::cuda_stream_view`: it converts both ways, and compares.
struct wrapper {
  wrapper(cudaStream_t raw) : stream(raw) {}
  operator cudaStream_t() const { return stream; }
  friend bool operator==(wrapper a, wrapper b) { return a.stream == b.stream; }
  cudaStream_t stream;
};

struct not_const {
  operator cudaStream_t() { return stream; }  // NOLINT(*-make-member-function-const)
  cudaStream_t stream;
};

struct knows_devspan {
  operator cudaStream_t() const { return nullptr; }
  operator stream_ref() const { return stream_ref::unordered(); }
};

struct derived : stream_ref {
  derived() : stream_ref(stream_ref::unordered()) {}
};

stream_ref passed(stream_ref stream) { return stream; }

}  // namespace

TEST_CASE_METHOD(test::fake_cuda, "a stream wrapper is taken wherever a stream is") {
  const wrapper a = create_stream("a");
  not_const b{create_stream("b")};
  const auto x = make_span<float>(device_memory(8), 2, a);
  CHECK(x.stream().get() == a.stream);
  CHECK(x.on(b).stream().get() == b.stream);
  CHECK(make_view<float, 1>(x.data(), {2}, a).stream().get() == a.stream);
  CHECK(make_any_view(x.data(), dtype_of<float>, {2}, a).stream().get() == a.stream);
  CHECK(device_array<float>::allocate({2}, a).stream().get() == a.stream);
  CHECK(launch_scope(b, x).stream().get() == b.stream);

  float values[] = {1, 2};
  const auto host = make_host_view<float, 1>(values, {2});
  take_log();
  copy(host, x.on(stream_ref::unordered()), b);
  CHECK(take_log() == test::log{"copy on b", "sync b"});
  axpy(1, host, host, a);
  CHECK(sum(host, a) == 6);
  CHECK(dot(host, host, wrapper(b.stream)) == 20);
}

TEST_CASE("a stream wrapper compares with a stream_ref") {
  const auto stream = stream_ref::from_handle(0x1000);
  const wrapper same = stream.get();
  CHECK((stream == same && same == stream && same == wrapper(stream.get())));
  CHECK((stream != wrapper(nullptr) && wrapper(nullptr) != stream));
  CHECK(stream_ref::legacy() == wrapper(nullptr));
}

TEST_CASE("a class with its own way to a stream_ref keeps it") {
  knows_devspan own;
  derived child;
  CHECK(passed(own).is_unordered());
  CHECK(passed(child).is_unordered());
  STATIC_CHECK(!std::is_convertible_v<dims<1>, stream_ref>);
  STATIC_CHECK(!std::is_convertible_v<device_array<float>&, stream_ref>);
}
