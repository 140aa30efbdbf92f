#include <catch2/catch_test_macros.hpp>

#include "runtime_compiler.hpp"

TEST_CASE("the views and their operations compile under NVRTC") {
  const std::string source = R"(
    #define DEVSPAN_BOUNDS_CHECK
    #include <devspan/devspan.hpp>
    using namespace devspan;

    extern "C" __global__ void use(strided_view<const float2, 2> z, contiguous_view<float, 2> y,
                                   device_span<int> counts) {
      const auto x = z.real().transpose().flip(0).slice(1, 0, 4, 2).permute({1, 0});
      y.reshape<1>({-1})[0] = x.select(0, 1).broadcast_to<2>({3, 5})(2, 1);
      for (int& count : counts.subspan(1).first(2)) count = y.reinterpret<int>().span()[0];
      __shared__ float tile[4];
      make_local_view<float, 2>(tile, {2, 2}).fold<1>().flip(-1).front() = 0;
      counts.back() = round_to<int>(widen(z(0, 0)).imag() + y.reshape({-1, 1}).extent(-2));
    })";
  CHECK(compile(source, 80).substr(1, 3) == "ELF");
  CHECK_THROWS(
      compile(source + "__device__ device_span<int> f(device_span<float> s) { return s; }", 80));
}
