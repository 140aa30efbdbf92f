// Element types, streams, lists and errors.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#if __has_include(<cuda_fp4.h>)
#include <cuda_fp4.h>
#endif

#include <complex>
#include <string>

#include "devspan/devspan.hpp"
#include "support/refusal.hpp"

using namespace devspan;

namespace {
struct pixel {
  std::uint8_t r, g, b;
};
struct quad {
  float lanes[4];
};
}  // namespace

template <>
struct devspan::dtype_traits<quad> {
  static constexpr dtype value{dtype_kind::floating, 32, 4};
};

TEST_CASE("element types map by kind and width") {
  CHECK(dtype_of<bool>.name() == "bool");
  CHECK(dtype_of<const std::int16_t>.name() == "int16");
  CHECK(dtype_of<unsigned long long>.name() == "uint64");
  CHECK(dtype_of<long> == (sizeof(long) == 8 ? dtype_of<long long> : dtype_of<int>));
  CHECK(dtype_of<__half>.name() == "float16");
  CHECK(dtype_of<__nv_bfloat16>.name() == "bfloat16");
  CHECK(dtype_of<__nv_fp8_e4m3>.name() == "float8_e4m3fn");
  CHECK(dtype_of<__nv_fp8_e5m2>.name() == "float8_e5m2");
  CHECK(dtype_of<std::complex<float>>.name() == "complex64");
  CHECK(dtype_of<double2> == dtype_of<std::complex<double>>);
  CHECK(dtype_of<pixel>.name() == "opaque 3-byte");
  CHECK(dtype_of<quad>.name() == "float32x4");
}

TEST_CASE("every type code of DLPack 1.3 has a name") {
  const auto name = [](int code, int bits, std::uint32_t lanes = 1) {
    return dtype{static_cast<dtype_kind>(code), static_cast<std::uint8_t>(bits), lanes}.name();
  };
  int code = 7;
  for (const std::string format :
       {"e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"}) {
    CHECK(name(code++, 8) == "float8_" + format);
  }
  CHECK(name(3, 64) == "handle64");
  CHECK(name(15, 6) == "float6_e2m3fn");
  CHECK(name(16, 6) == "float6_e3m2fn");
  CHECK(name(17, 4) == "float4_e2m1fn");
  CHECK(name(17, 4, 2) == "float4_e2m1fn_x2");
  CHECK(name(18, 8) == "DLPack type code 18 (8 bits)");
#if __has_include(<cuda_fp4.h>)
  CHECK(dtype_of<__nv_fp8_e8m0>.name() == "float8_e8m0fnu");
  CHECK(dtype_of<__nv_fp4x2_e2m1>.name() == "float4_e2m1fn_x2");
  CHECK(dtype_of<__nv_fp4x2_e2m1>.size_bytes() == sizeof(__nv_fp4x2_e2m1));
#endif
}

TEST_CASE("a stream_ref means the same under any compiler flags") {
  CHECK(stream_ref(cudaStream_t{}) == stream_ref::legacy());
  CHECK(stream_ref().get() == cudaStreamLegacy);
  CHECK(stream_ref::per_thread().get() == cudaStreamPerThread);
  CHECK(stream_ref::from_handle(0) == stream_ref::legacy());
  CHECK(stream_ref::from_handle(-1).is_unordered());
  CHECK(stream_ref::from_handle(0x1000).handle() == 0x1000);
  STATIC_CHECK(!std::is_convertible_v<int, stream_ref>);
  STATIC_CHECK(!std::is_convertible_v<std::nullptr_t, stream_ref>);
}

TEST_CASE("narrow refuses what does not fit") {
  CHECK(narrow<int>(index_t{INT32_MAX}) == INT32_MAX);
  CHECK(narrow<std::int8_t>(-128) == -128);
  CHECK_REFUSED(narrow<int>(index_t{1} << 31), overflow, {"2147483648"});
  CHECK_REFUSED(narrow<std::size_t>(-1), overflow, {"-1"});
  CHECK_REFUSED(narrow<index_t>(~std::size_t{0}), overflow);
}

TEST_CASE("check keeps CUDA's status") {
  CHECK_NOTHROW(check(cudaSuccess));
  CHECK_NOTHROW(check(CUDA_SUCCESS));
  CHECK_REFUSED(check(CUDA_ERROR_INVALID_VALUE, "my call"), cuda, {"devspan: my call failed"});
  int status = 0;
  try {
    check(cudaErrorMemoryAllocation);
  } catch (const cuda_error& failure) {
    status = failure.status();
  }
  CHECK(status == 2);
}
