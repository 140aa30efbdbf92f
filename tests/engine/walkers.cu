// Random layouts through every kernel, against a plain reference, with guard bytes.
#include <algorithm>

#include "devspan/algorithms/transform.hpp"
#include "support/device_side.cuh"
#include "support/mixing.hpp"

namespace {

using namespace devspan;
using namespace devspan::detail;

template <class Out, class... In>
void check_engine(int seed) {
  constexpr std::size_t count = 1 + sizeof...(In);
  test::device_side gpu;
  test::dice random(seed);
  test::method_counts counts;
  for (int trial = 0; trial < test::setting("DEVSPAN_TEST_CASES", 1500); ++trial) {
    const index_t least = tuning::general_max_elements;
    const test::mixing_case<Out, In...> mixing(
        random, test::random_shape(random, random.one_in(5) ? random.between(1, 5000)
                                                            : random.between(least, 2 * least)));
    INFO(mixing.text());
    std::array<device_span<unsigned char>, count> buffers;
    std::array<unsigned char*, count> bases{};
    std::array<any_view, count> views;
    for (std::size_t k = 0; k < count; ++k)
      bases[k] = (buffers[k] = gpu.view(mixing.buffers[k])).data();
    for (std::size_t k = 0; k < count; ++k)
      views[k] = mixing.view(k, bases, access::where(buffers[k]));

    std::apply(
        [&](const auto&... each) {
          schedule<0, Out, In...>(make_plan({&each...}),
                                  [&](const auto& walker) { counts.note(walker); });
          elementwise<Out, In...>::template run<false>(
              test::mix<typename leader_role<Out>::leader>{}, {}, no_scalars(), each...);
        },
        views);
    REQUIRE((gpu.read(buffers[0]) == mixing.expected()));
    gpu.forget();
  }
  const std::ptrdiff_t first = signature<Out, In...>::is_packable ? 0 : 2;
  CHECK(*std::min_element(counts.of.begin() + first, counts.of.end()) > 0);
}

}  // namespace

TEST_CASE("gpu: random layouts of 1-byte elements") { check_engine<updated<blob<1>>, blob<1>>(11); }
TEST_CASE("gpu: random layouts of 2-byte elements") {
  check_engine<updated<blob<2>>, blob<2>, blob<2>>(12);
}
TEST_CASE("gpu: random layouts of 4-byte elements") { check_engine<blob<4>, blob<4>>(13); }
TEST_CASE("gpu: random layouts of mixed sizes") { check_engine<blob<2>, blob<8, 4>, blob<1>>(14); }
TEST_CASE("gpu: random layouts of 16-byte elements") {
  check_engine<blob<16>, blob<1>, blob<16>>(15);
}
TEST_CASE("gpu: random layouts of odd sizes") {
  check_engine<blob<3, 1>, blob<12, 4>, blob<3, 1>>(16);
}
TEST_CASE("gpu: random layouts with no input") { check_engine<blob<8>>(17); }
