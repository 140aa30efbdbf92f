// The checks on an address that need no driver.
#include <cstdint>
#include <vector>

#include "devspan/devspan.hpp"
#include "support/fake_cuda.hpp"
#include "support/refusal.hpp"

using namespace devspan;

namespace {
constexpr std::uintptr_t somewhere = std::uintptr_t{0x7f} << 40;
}

TEST_CASE("pitched rows are found by their pitch") {
  const auto image = make_pitched_view<std::uint16_t, 2>(unchecked, somewhere, {480, 640}, 1536);
  CHECK(image.select(0, 2).address() == somewhere + 3072);
  CHECK_REFUSED(image.span(), not_contiguous);
  CHECK_REFUSED((make_pitched_view<std::uint16_t, 2>(unchecked, somewhere, {480, 640}, 1000)),
                invalid_argument, {"1280 bytes", "1000"});
  CHECK_REFUSED((make_pitched_view<std::uint16_t, 2>(unchecked, somewhere, {480, 640}, 1537)),
                misaligned);
  CHECK(make_pitched_view<std::uint8_t, 3>(unchecked, somewhere, {4, 170, 3}, 512).strides() ==
        dims{512, 3, 1});
}

TEST_CASE("byte strides are never rounded") {
  CHECK(make_view<float, 2>(unchecked, somewhere, {2, 3}, byte_strides{4, -8}).strides() ==
        dims{1, -2});
  CHECK_REFUSED((make_view<float, 1>(unchecked, somewhere, {4}, byte_strides{6})), misaligned,
                {"(6,)"});
  CHECK_NOTHROW(make_view<float, 1>(unchecked, somewhere, {1}, byte_strides{6}));
}

TEST_CASE("a mutable view's elements are distinct") {
  CHECK_REFUSED((make_view<float, 1>(unchecked, somewhere, {1000000}, element_strides{0})),
                overlap);
  CHECK_REFUSED((make_view<float, 2>(unchecked, somewhere, {3, 3}, element_strides{2, 1})),
                overlap);
  CHECK(make_view<const float, 1>(unchecked, somewhere, {1000000}, element_strides{0}).size() ==
        1000000);
}

TEST_CASE("sizes and addresses are checked even when unchecked") {
  CHECK_REFUSED(make_span<float>(unchecked, somewhere, -1), invalid_argument, {"negative"});
  CHECK_REFUSED(make_span<float>(unchecked, somewhere, INT64_MAX / 2), overflow);
  CHECK_REFUSED(make_span<float>(unchecked, somewhere + 2, 1), misaligned);
  CHECK_REFUSED(make_span<float>(unchecked, std::uintptr_t{0}, 3), invalid_argument, {"null"});
  CHECK_REFUSED(make_span<float>(unchecked, ~std::uintptr_t{15}, 5), overflow);
  CHECK_REFUSED((make_view<float, 1>(unchecked, std::uintptr_t{16}, {9}, element_strides{-1})),
                overflow);
  CHECK_REFUSED((make_view<float, 1>(unchecked, somewhere, {3}, element_strides{INT64_MIN})),
                overflow);
}

TEST_CASE("unchecked and empty views ask the driver nothing") {
  const test::fake_cuda cuda;
  CHECK(make_span<float>(unchecked, somewhere, 4).device() == -1);
  CHECK(make_span<float>(unchecked(1), somewhere, 4).device() == 1);
  CHECK(make_span<float>(somewhere + 1, 0).empty());
  CHECK(make_view<float, 2>(std::uintptr_t{0}, {0, 5}, element_strides{7, -3}).is_contiguous());
  CHECK(cuda.call_count() == 0);
}

TEST_CASE("a container gives a span, if its memory is the GPU's") {
  struct buffer {
    float* memory;
    [[nodiscard]] float* data() const { return memory; }
    [[nodiscard]] static std::size_t size() { return 10; }
  };
  test::fake_cuda cuda;
  const buffer ours{static_cast<float*>(cuda.device_memory(40))};
  CHECK(make_span(ours).end() == ours.memory + 10);
  std::vector<float> on_host(10);
  CHECK_REFUSED(make_span(on_host), wrong_memory);
  CHECK(make_span(unchecked, on_host).size() == 10);
}

TEST_CASE("a stream of another device is refused at the border") {
  test::fake_cuda cuda;
  void* memory = cuda.device_memory(16);
  const context_guard guard(cuda.primary_context(1));
  CHECK_REFUSED(make_span<float>(memory, 4, cuda.create_stream()), device_mismatch,
                {"cuda:0", "cuda:1"});
}

TEST_CASE("memory with no context takes the current one only on its own device") {
  test::fake_cuda cuda;
  void* memory = cuda.async_memory(16);
  CUcontext own = cuda.create_context(0);
  const context_guard guard(own);
  CHECK(make_span<float>(memory, 4).context() == own);
  const context_guard elsewhere(cuda.primary_context(1));
  CHECK(make_span<float>(memory, 4).context() == cuda.primary_context(0));
}

TEST_CASE("unknown memory is accepted while its stream is capturing") {
  test::fake_cuda cuda;
  CUstream stream = cuda.create_stream();
  CHECK_REFUSED(make_span<float>(somewhere, 4, stream), wrong_memory);
  cuda.begin_capture(stream);
  CHECK(make_span<float>(somewhere, 4, stream).device() == 0);
}

TEST_CASE("make_any_view takes a type, a shape and strides from run time") {
  const std::vector<std::size_t> shape{2, 3};
  const std::vector<int> bytes{4, -8};
  const any_view dense = make_any_view(unchecked(1), somewhere, dtype_of<float>, shape);
  CHECK((dense.dtype() == dtype_of<float> && dense.device() == 1 && !dense.read_only()));
  CHECK((dense.shape() == dims{2, 3} && dense.strides() == dims{3, 1}));
  CHECK(
      make_any_view(unchecked, somewhere, dtype_of<float>, shape, byte_strides{bytes}).strides() ==
      dims{1, -2});
  CHECK(make_any_view(unchecked, somewhere, dtype_of<char>, {2, 3}, element_strides{1, 2})
            .strides() == dims{1, 2});
  CHECK(make_any_view(unchecked, somewhere, dtype_of<char>, {}).size() == 1);
  CHECK(make_any_view(unchecked, reinterpret_cast<const void*>(somewhere), dtype_of<char>, {1})
            .read_only());
  CHECK(make_view<float, any_rank>(unchecked, somewhere, shape, element_strides{dense.strides()})
            .is_contiguous());
}

TEST_CASE_METHOD(test::fake_cuda, "make_any_view refuses what make_view does, and unusable types") {
  void* memory = device_memory(24);
  const dtype type = dtype_of<float>;
  CHECK(make_any_view(memory, type, {2, 3}).context() == primary_context());
  CHECK_REFUSED(make_any_view(memory, type, {2, 4}), out_of_bounds);
  CHECK_REFUSED(make_any_view(somewhere, type, {1}), wrong_memory);
  CHECK_REFUSED(make_any_view(memory, type, {-1}), invalid_argument);
  CHECK_REFUSED(make_any_view(memory, type, {2}, byte_strides{6}), misaligned);
  CHECK_REFUSED(make_any_view(memory, type, {2, 3}, element_strides{1}), rank_mismatch,
                {"(2, 3)", "(1,)"});
  CHECK_REFUSED(make_any_view(memory, type, std::vector<int>(17, 1)), unsupported);
  CHECK_REFUSED(make_any_view(memory, {dtype_kind::float4_e2m1fn, 4}, {2}), dtype_mismatch,
                {"whole bytes", "float4_e2m1fn"});
}
