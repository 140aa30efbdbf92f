// The reductions' results, written once and run on the host and on the GPU. See arithmetic.hpp.
#pragma once

#include "algorithms/arithmetic.hpp"
#include "devspan/reductions.hpp"
#include "support/layouts.hpp"

namespace test {

inline bool is_close(long double value, long double expected, long double tolerance) {
  return std::fabs(value - expected) <= tolerance * std::fabs(expected);
}

template <class Side>
void check_random_reductions(Side& side, int trials, index_t max_size) {
  using namespace devspan;
  dice random(1);
  for (int trial = 0; trial < trials; ++trial) {
    shape_type shape = random_shape(random, random.between(1, random.one_in(2) ? max_size : 3000));
    shape.resize(6, 1);
    const layout layouts[] = {random_layout(random, shape, role::input),
                              random_layout(random, shape, role::input)};
    INFO(layouts[0].text() << " and " << layouts[1].text());
    floats values(static_cast<std::size_t>(std::max(layouts[0].capacity, layouts[1].capacity)));
    for (float& value : values) value = static_cast<float>(random.between(1, 1 << 20)) * 0x1p-20F;

    long double total = 0;
    long double product = 0;
    long double squares = 0;
    const auto others = layouts[1].places();
    std::size_t i = 0;
    for (const index_t place : layouts[0].places()) {
      const long double value = values[static_cast<std::size_t>(place)];
      total += value;
      squares += value * value;
      product += value * values[static_cast<std::size_t>(others[i++])];
    }

    const auto memory = side.view(values);
    const auto view = [&](const layout& each) {
      return each.over(memory.data(), dtype_of<float>, detail::access::where(memory))
          .template as<decltype(memory.template broadcast_to<6>(dims<6>::filled(1)))>();
    };
    const auto x = view(layouts[0]);
    REQUIRE(is_close(sum(x), total, 2e-6L));
    REQUIRE(is_close(dot(x, view(layouts[1])), product, 2e-6L));
    REQUIRE(is_close(nrm2(x), std::sqrt(squares), 2e-7L));
    const float once = sum(x);
    REQUIRE(sum(x) == once);
    side.forget();
  }
}

template <class Side>
void check_reduction_rules(Side& side) {
  using namespace devspan;
  const auto x = side.view(floats{3, 4, 12});
  const auto results = side.view(floats{-1, -1, -1, -1});
  sum(x, results.select(0, 0));
  dot(x, x.flip(0), results.select(0, 1));
  nrm2(x, results.select(0, 2));
  sum(x.slice(0, 0, 0), results.select(0, 3));
  CHECK(side.read(results) == floats{19, 88, 13, 0});
  CHECK(nrm2(x.slice(0, 0, 0)) == 0);
  CHECK_REFUSED(sum(x, x.select(0, 1)), overlap, {"result"});
  CHECK_REFUSED(dot(x, results), shape_mismatch);

  CHECK(sum(side.view(std::vector<std::int8_t>(1000, -128))) == -128000);
  CHECK(sum(side.view(std::vector(5001, __float2half(1)))) == 5001.0F);
  using numbers = std::vector<std::complex<float>>;
  CHECK(dot(side.view(numbers{{1, 2}}), side.view(numbers{{3, 4}})) == std::complex<float>(11, -2));
}

template <class Side>
void check_extreme_norms(Side& side) {
  using devspan::nrm2;
  for (const float unit : {1e30F, 1e-30F, 1e-42F}) {
    CHECK(is_close(nrm2(side.view(floats(40000, unit))), 200.0L * unit, 1e-6L));
  }
  for (const double unit : {1e300, 0x1p470, 0x1p468, 1.0, 0x1p-472, 1e-300}) {
    CHECK(is_close(nrm2(side.view(std::vector{3 * unit, -4 * unit, 12 * unit})), 13.0L * unit,
                   1e-15L));
  }
  CHECK(std::isnan(nrm2(side.view(std::vector<double>{1e300, double{nan}}))));
  CHECK(std::isinf(nrm2(side.view(std::vector<double>{1, HUGE_VAL}))));
}

}  // namespace test
