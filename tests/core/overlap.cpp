#include <algorithm>
#include <set>

#include "devspan/views/disjoint.hpp"
#include "support/layouts.hpp"
#include "support/refusal.hpp"

namespace {

using namespace devspan;
using detail::footprint_of;
using detail::overlap;

test::layout tangled(test::dice& random) {
  test::layout result;
  for (index_t axis = random.between(0, 4); axis > 0; --axis) {
    result.shape.push_back(random.between(1, 5));
    result.strides.push_back(random.between(-40, 40));
  }
  result.offset = random.between(0, 30);
  return result;
}

any_view view_at(std::uintptr_t base, const test::layout& layout, index_t element_size) {
  const dtype type{dtype_kind::opaque, 8, static_cast<std::uint32_t>(element_size)};
  return layout.over(reinterpret_cast<void*>(base), type, detail::on_host());
}

std::set<index_t> bytes_of(const test::layout& layout, index_t start, index_t element_size) {
  std::set<index_t> bytes;
  for (const index_t place : layout.places()) {
    for (index_t i = 0; i < element_size; ++i) bytes.insert(start + place * element_size + i);
  }
  return bytes;
}

constexpr std::uintptr_t base = std::uintptr_t{1} << 62;

}  // namespace

TEST_CASE("the overlap test agrees with brute force") {
  test::dice random(1);
  int overlapping = 0;
  for (int trial = 0; trial < 10000; ++trial) {
    const test::layout a = tangled(random);
    const test::layout b = tangled(random);
    const index_t a_size = random.between(1, 4);
    const index_t b_size = random.between(1, 4);
    const index_t skew = random.between(0, 7);
    const auto first = bytes_of(a, 0, a_size);
    const auto second = bytes_of(b, skew, b_size);
    const bool shared = std::any_of(first.begin(), first.end(),
                                    [&](index_t byte) { return second.count(byte) != 0; });
    overlapping += shared ? 1 : 0;
    INFO(a.text() << " and " << b.text());
    REQUIRE(find_overlap(footprint_of(view_at(base, a, a_size)),
                         footprint_of(view_at(base + static_cast<std::uintptr_t>(skew), b,
                                              b_size))) == (shared ? overlap::yes : overlap::no));
  }
  CHECK((overlapping > 1000 && overlapping < 9000));
}

TEST_CASE("the self-overlap test agrees with brute force") {
  test::dice random(2);
  for (int trial = 0; trial < 10000; ++trial) {
    const test::layout layout = tangled(random);
    const any_view view = view_at(base, layout, 1);
    INFO(layout.text());
    const bool repeats = bytes_of(layout, 0, 1).size() != layout.places().size();
    REQUIRE(detail::find_self_overlap(view.shape(), view.strides()) ==
            (repeats ? overlap::yes : overlap::no));
  }
}

TEST_CASE("huge interleaved views are told apart") {
  constexpr index_t n = index_t{1} << 24;
  const auto disjoint = [](const test::layout& a, const test::layout& b) {
    require_disjoint(view_at(base, a, 4), view_at(base, b, 4), "pair");
  };
  CHECK_NOTHROW(disjoint({{n}, {2}, 0}, {{n}, {2}, 1}));
  CHECK_NOTHROW(disjoint({{n, 500}, {1000, 1}, 0}, {{n, 500}, {1000, 1}, 500}));
  CHECK_NOTHROW(disjoint({{500, n}, {1, 1000}, 0}, {{n, 499}, {1000, -1}, 999}));
  CHECK_REFUSED(disjoint({{n, 501}, {1000, 1}, 0}, {{n, 500}, {1000, 1}, 500}), overlap,
                {"pair: "});
}

TEST_CASE("long views whose strides share no pattern are told apart") {
  for (const index_t size : {1, 4, 12}) {
    const auto overlap_of = [&](const test::layout& a, const test::layout& b) {
      return find_overlap(footprint_of(view_at(base, a, size)),
                          footprint_of(view_at(base, b, size)));
    };
    for (const index_t n : {33000, 1000003, 1 << 28}) {  // a matrix's diagonal and first column
      CHECK(overlap_of({{n - 1}, {n + 1}, n + 1}, {{n - 1}, {n}, n}) == overlap::no);
      CHECK(overlap_of({{n}, {n + 1}, 0}, {{n - 1}, {n}, n + 7}) == overlap::yes);
    }
    // Of shape (1000000, 7): the odd columns of every second row, and the even ones of every third.
    const test::layout odd{{333334, 3}, {14, 2}, 1};
    CHECK(overlap_of(odd, {{333334, 3}, {21, 2}, 0}) == overlap::no);
    CHECK(overlap_of(odd, {{333333, 3}, {21, 2}, 8}) == overlap::yes);
  }
}

TEST_CASE("any two stepped slices of a huge array are decided, and rightly") {
  test::dice random(4);
  int overlapping = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    test::layout slices[2];
    bool shared = true;
    index_t stride = 1;
    for (index_t axis = random.between(1, 3); axis > 0; --axis) {
      const index_t extent =
          random.one_in(2) ? random.between(4, 12) : random.between(1000, 200000);
      index_t first[2];
      index_t last[2];
      index_t step[2];
      for (int k = 0; k < 2; ++k) {
        first[k] = random.between(0, extent / 2);
        step[k] = random.between(1, 6);
        const index_t count = (random.between(first[k], extent - 1) - first[k]) / step[k] + 1;
        last[k] = first[k] + (count - 1) * step[k];
        slices[k].shape.push_back(count);
        slices[k].strides.push_back(stride * step[k]);
        slices[k].offset += stride * first[k];
      }
      // The slices meet if they do on every axis, where the pattern repeats within 6 * 6 indices.
      bool meets = false;
      const index_t from = std::max(first[0], first[1]);
      for (index_t i = from; i <= std::min({last[0], last[1], from + 36}); ++i) {
        meets = meets || ((i - first[0]) % step[0] == 0 && (i - first[1]) % step[1] == 0);
      }
      shared = shared && meets;
      stride *= extent;
    }
    overlapping += shared ? 1 : 0;
    INFO(slices[0].text() << " and " << slices[1].text());
    REQUIRE(find_overlap(footprint_of(view_at(base, slices[0], 4)),
                         footprint_of(view_at(base, slices[1], 4))) ==
            (shared ? overlap::yes : overlap::no));
  }
  CHECK((overlapping > 300 && overlapping < 2700));
}

TEST_CASE("the overlap test gives up at rank 16 rather than search on") {
  // A subset sum of 32 large terms, with some 2^32 candidates.
  test::dice random(3);
  test::layout a{test::shape_type(16, 2), {}};
  test::layout b = a;
  for (int axis = 0; axis < 16; ++axis) {
    a.strides.push_back(random.between(index_t{1} << 50, index_t{1} << 51));
    b.strides.push_back(random.between(index_t{1} << 50, index_t{1} << 51));
  }
  b.offset = 12345;
  CHECK(find_overlap(footprint_of(view_at(base, a, 1)), footprint_of(view_at(base, b, 1))) ==
        overlap::unsure);
  CHECK_REFUSED(require_disjoint(view_at(base, a, 1), view_at(base, b, 1)), overlap,
                {"may overlap"});
}
