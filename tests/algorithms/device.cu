// The elementwise algorithms on the GPU.
#include <cuda/std/complex>

#include "algorithms/arithmetic.hpp"
#include "support/device_side.cuh"
#include "support/layouts.hpp"

using namespace devspan;
using test::device_side;

TEST_CASE_METHOD(device_side, "gpu: axpy, axpby, scale, fill and copy") {
  test::check_axpy_family(*this);
}
TEST_CASE_METHOD(device_side, "gpu: overlap is refused, interleaving is not") {
  test::check_overlap_rules(*this);
}
TEST_CASE_METHOD(device_side, "gpu: narrow floats round once") { test::check_narrow_floats(*this); }
TEST_CASE_METHOD(device_side, "gpu: integers wrap") { test::check_integers(*this); }
TEST_CASE_METHOD(device_side, "gpu: convert rounds once and saturates") {
  test::check_conversions(*this);
}
TEST_CASE_METHOD(device_side, "gpu: transform mixes types") { test::check_transform(*this); }
TEST_CASE_METHOD(device_side, "gpu: transform takes indices and several outputs") {
  test::check_outputs_and_indices(*this);
}

TEST_CASE_METHOD(device_side, "gpu: every complex type gives the same result") {
  test::check_complex<std::complex<float>>(*this);
  test::check_complex<cuda::std::complex<float>>(*this);
  test::check_complex<float2>(*this);
}

TEST_CASE_METHOD(device_side, "gpu: lengths around every vector, warp, block and tile size") {
  constexpr index_t pitch = (1 << 16) + 40;
  for (index_t power = 1; power <= 1 << 16; power *= 2) {
    for (const index_t length : {power - 1, power, power + 1}) {
      for (const index_t rows : {1, 3}) {
        const auto x = view(test::floats(3 * pitch, 1)).reshape<2>({3, pitch});
        const auto y = view(test::floats(3 * pitch, 5));
        axpy(2.0F, x.slice(0, 0, rows).slice(1, 0, length),
             y.reshape<2>({3, pitch}).slice(0, 0, rows).slice(1, 8, 8 + length));
        test::floats expected(3 * pitch, 5);
        for (index_t row = 0; row < rows; ++row)
          std::fill_n(expected.begin() + row * pitch + 8, length, 7.0F);
        INFO(rows << " x " << length);
        REQUIRE((read(y) == expected));
        forget();
      }
    }
  }
}

TEST_CASE_METHOD(device_side,
                 "gpu: large updates in rows and in tiles, with scalars of every kind") {
  constexpr index_t side = 3001;
  const auto halves = [](float value) {
    return std::vector(side * side + 3, round_to<__half>(value));
  };
  const auto xs = view(halves(1));
  const auto ys = view(halves(2));
  const auto x = xs.first(side * side).reshape({side, side});
  const auto y = ys.subspan(1, side * side).reshape({side, side});
  const auto two = view(test::floats{2}).select(0, 0);
  fill(x.select(0, 0), 3);
  axpby(two, x, 3, y);              // 12 in the first row, and else 8
  axpby(1, x.transpose(), two, y);  // twice that, and 3 more in the first column or else 1
  axpby(two, x.flip(0), two, y);    // twice that, and 6 more in the last row or else 2
  const auto result = read(ys);
  index_t wrong = 0;
  for (index_t i = 0; i < side * side; ++i) {
    const index_t expected =
        2 * ((i < side ? 24 : 16) + (i % side == 0 ? 3 : 1)) + (i / side == side - 1 ? 6 : 2);
    if (widen(result[static_cast<std::size_t>(i + 1)]) != static_cast<float>(expected)) ++wrong;
  }
  CHECK(wrong == 0);
  CHECK(widen(result.front()) == 2);
  CHECK(widen(result[side * side + 1]) == 2);
}

TEST_CASE_METHOD(device_side, "gpu: transfers in any layouts") {
  test::dice random(1);
  for (int trial = 0; trial < 60; ++trial) {
    auto shape = test::random_shape(random, trial == 0 ? 5000000 : random.between(1, 100000));
    shape.resize(6, 1);
    const auto on_host = test::random_layout(random, shape, test::role::output);
    const auto on_gpu = test::random_layout(random, shape, test::role::output);
    INFO(on_host.text() << " and " << on_gpu.text());
    test::floats sent(static_cast<std::size_t>(on_host.capacity));
    test::floats expected(static_cast<std::size_t>(on_gpu.capacity));
    const auto memory = view(expected);
    const auto targets = on_gpu.places();
    std::size_t i = 0;
    for (const index_t place : on_host.places()) {
      sent[static_cast<std::size_t>(place)] = expected[static_cast<std::size_t>(targets[i])] =
          static_cast<float>(i + 1);
      ++i;
    }
    const auto host = [&](test::floats& values) {
      return on_host.over(values.data(), dtype_of<float>, detail::on_host())
          .as<host_view<float, 6>>();
    };
    const auto device = on_gpu.over(memory.data(), dtype_of<float>, detail::access::where(memory))
                            .as<strided_view<float, 6>>();
    test::floats received(sent.size());
    copy(host(sent), device);
    copy(device, host(received));
    REQUIRE((read(memory) == expected));
    REQUIRE((received == sent));
    forget();
  }
}

TEST_CASE_METHOD(device_side, "gpu: sizes and offsets beyond 32 bits", "[large]") {
  using bytes = std::vector<std::int8_t>;
  constexpr index_t size = (index_t{1} << 32) + 65536;
  const auto x = make_span<std::int8_t>(device_memory(size), size);
  const auto y = make_span<std::int8_t>(device_memory(size), size);
  const auto check_ends = [&](index_t end, int first, int last) {
    CHECK(read(y.first(2)) ==
          bytes{static_cast<std::int8_t>(first), static_cast<std::int8_t>(first)});
    CHECK(read(y.subspan(end - 1, 1)) == bytes{static_cast<std::int8_t>(last)});
  };
  fill(x, 1);
  fill(y, 0);

  constexpr index_t n = (index_t{1} << 31) + 5;
  axpy(1, x.first(n), y.first(n));
  check_ends(n, 1, 1);
  CHECK(read(y.subspan(n, 1)) == bytes{0});

  fill(x.last(1), 9);
  axpy(2, x.subspan(1), y.first(size - 1));
  check_ends(size - 1, 3, 18);

  axpy(1, x.reshape<2>({65536, 65537}).transpose(), y.reshape<2>({65537, 65536}));
  check_ends(size, 4, 9);

  axpy(1, x.flip(0).slice(0, 0, size, index_t{1} << 31), y.slice(0, 0, size, index_t{1} << 31));
  CHECK(read(y.first(1)) == bytes{13});
  CHECK(read(y.subspan(index_t{1} << 32, 1)) == bytes{4});
}
