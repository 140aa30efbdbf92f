#include <memory>

#include "devspan/dlpack.hpp"
#include "support/fake_cuda.hpp"
#include "support/refusal.hpp"

namespace {

using namespace devspan;

struct arrays : test::fake_cuda {
  CUstream a = create_stream("a");
  device_span<float> span = make_span<float>(device_memory(24), 6, a);
};

}  // namespace

TEST_CASE_METHOD(arrays, "allocated memory is freed in stream order by its last owner") {
  any_array kept;
  {
    auto array = device_array<float, 2>::allocate({2, 3}, a);
    CHECK(array.strides() == dims{3, 1});
    CHECK(array.stream() == a);
    kept = device_array<const float, 2>(array.view().transpose(), array);
    const auto moved = std::move(array);
    CHECK(array.empty());  // NOLINT(*-use-after-move)
  }
  CHECK(allocated_bytes() == 24);
  CHECK(kept.as<device_array<const float, 2>>().shape() == dims{3, 2});
  CHECK_REFUSED((kept.as<device_array<float, 2>>()), read_only);
  kept = {};
  CHECK(take_log() == test::log{"allocate on a", "free on a"});
}

TEST_CASE_METHOD(arrays, "allocate checks its arguments and picks the device") {
  using array = device_array<float, 2>;
  CHECK(array::allocate({0, 3}, a).empty());
  CHECK_REFUSED(array::allocate({-1, 3}), invalid_argument);
  CHECK_REFUSED(array::allocate({index_t{1} << 40, index_t{1} << 40}), overflow);
  CHECK_REFUSED(array::allocate({1 << 20, 1 << 20}), cuda,
                {"allocating 4398046511104 bytes on cuda:0"});
  CHECK_REFUSED(array::allocate({1, 1}, a, 1), device_mismatch);
  CHECK_REFUSED(array::allocate({1, 1}, {}, 7), cuda);
  CHECK(take_log().empty());
  CHECK(array::allocate({1, 1}, {}, 1).device() == 1);
  CHECK(take_log() == test::log{"allocate on legacy@1", "free on legacy@1"});
}

TEST_CASE_METHOD(arrays, "a release callback runs once, after the stream's work") {
  test::log seen;
  float* released = nullptr;
  {
    const device_array<float> array(span, [&](float* data) {
      seen = take_log();
      released = data;
    });
    const any_array copy = array;
  }
  CHECK(released == span.data());
  CHECK(seen == test::log{"sync a"});
}

TEST_CASE_METHOD(arrays, "a release callback runs once whichever driver call fails") {
  for (int n = 0; n < 6; ++n) {
    int released = 0;
    {
      const device_array<float> array(span, [&] { ++released; });
      fail_call(n);
    }
    stop_failing();
    CHECK(released == 1);
  }
}

TEST_CASE_METHOD(arrays, "functions shaped like cudaFree and cuMemFree are callbacks") {
  static std::vector<CUdeviceptr> freed;
  freed.clear();
  const auto by_pointer = +[](void* data) { freed.push_back(reinterpret_cast<CUdeviceptr>(data)); };
  const auto by_integer = +[](CUdeviceptr data) { freed.push_back(data); };
  CHECK(device_array<const float>(span, by_pointer).size() == 6);
  CHECK(any_array(span, by_integer).size() == 6);
  CHECK(freed == std::vector<CUdeviceptr>(2, span.device_ptr()));
}

TEST_CASE_METHOD(arrays, "an array stands for its view") {
  const auto array = device_array<float>::allocate({4});
  const any_array erased = array;
  CHECK_REFUSED(require_disjoint(array, erased), overlap);
  CHECK(visit<int, float>(erased, [](auto tag) {
          return dtype_of<typename decltype(tag)::type>;
        }) == dtype_of<float>);
  STATIC_CHECK(!std::is_convertible_v<device_array<float>, any_view>);
}

TEST_CASE_METHOD(arrays, "any object can be the owner") {
  const auto owner = std::make_shared<int>();
  any_array array(span, owner);
  CHECK(owner.use_count() == 2);
  array = {};
  CHECK(owner.use_count() == 1);
}
