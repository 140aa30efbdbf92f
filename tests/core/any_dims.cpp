// Lists of any length, and how the kinds of list meet.
#include <array>
#include <list>
#include <type_traits>
#include <vector>

#include "devspan/devspan.hpp"
#include "support/layouts.hpp"
#include "support/refusal.hpp"

using namespace devspan;

TEST_CASE("an any_dims comes from every kind of list") {
  const std::vector<std::size_t> vector{2, 3};
  const dims<2> fixed{2, 3};
  for (const any_dims& list :
       {any_dims{2, std::size_t{3}}, any_dims(fixed), any_dims(dims_ref(fixed)), any_dims(vector),
        any_dims(std::array<int, 2>{2, 3}), any_dims(std::list<short>{2, 3}),
        any_dims(vector.begin(), vector.end())}) {
    CHECK(test::shape_type(list.begin(), list.end()) == test::shape_type{2, 3});
  }
  CHECK(any_dims{}.empty());
  CHECK(any_dims{0, 3}.size() == 2);
  CHECK(any_dims::filled(3, 7) == dims{7, 7, 7});
  STATIC_CHECK(!std::is_convertible_v<std::vector<double>, any_dims>);
  STATIC_CHECK(!std::is_convertible_v<device_span<int>, any_dims>);
}

TEST_CASE("any two kinds of list compare") {
  const any_dims owned{2, 3};
  const dims<2> fixed{2, 3};
  const dims_ref borrowed = fixed;
  CHECK((owned == fixed && fixed == owned && owned == borrowed && borrowed == owned));
  CHECK((owned == any_dims{2, 3} && borrowed == fixed));
  CHECK((owned != dims{2} && dims{2, 4} != owned && owned != any_dims{2, 3, 1}));
}

TEST_CASE("an any_dims is edited as a vector is") {
  test::dice random(1);
  any_dims list;
  test::shape_type model;
  for (index_t value = 0; value < 2000; ++value) {
    const index_t at = random.between(0, list.size());
    const bool has_room = list.size() < max_rank;
    const index_t choice = random.between(0, 5);
    if (choice == 0 && has_room) {
      list.push_back(value), model.push_back(value);
    } else if (choice == 1 && has_room) {
      CHECK(*list.insert(list.begin() + at, value) == *model.insert(model.begin() + at, value));
    } else if (choice == 2 && at < list.size()) {
      list.erase(list.begin() + at), model.erase(model.begin() + at);
    } else if (choice == 3 && !list.empty()) {
      list.pop_back(), model.pop_back();
    } else if (choice == 4 && !list.empty()) {
      list.back() = list.front() + 1, model.back() = model.front() + 1;
    } else {
      const auto size = static_cast<int>(random.between(0, max_rank));
      list.resize(size, value), model.resize(static_cast<std::size_t>(size), value);
    }
    REQUIRE(list == any_dims(model));
  }
}

TEST_CASE("an any_dims refuses to grow past max_rank or to give what it lacks") {
  auto full = any_dims::filled(max_rank, 1);
  CHECK_REFUSED(full.push_back(2), unsupported, {"at most 16"});
  CHECK_REFUSED(full.insert(full.begin(), 2), unsupported);
  CHECK_REFUSED(full.erase(full.end()), out_of_bounds);
  CHECK_REFUSED(full.resize(-1), invalid_argument);
  CHECK(full == any_dims::filled(max_rank, 1));
  CHECK_REFUSED(any_dims(std::vector<int>(17)), unsupported);
  full.clear();
  CHECK_REFUSED(full.back(), out_of_bounds, {"rank 0"});
  CHECK_REFUSED(full.pop_back(), out_of_bounds);
  CHECK_REFUSED(dims_ref(full).front(), out_of_bounds);
}

TEST_CASE("a fixed-rank shape has structured bindings") {
  int data[6] = {};
  const auto view = make_host_view<int, 2>(data, {2, 3});
  const auto [rows, columns] = view.shape();
  auto [down, across] = view.strides();
  down += across;
  CHECK(dims{rows, columns, down} == dims{2, 3, 4});
  dims<2> shape = view.shape();
  auto& [first, last] = shape;
  first = last;
  CHECK((shape.front() == 3 && shape.back() == 3));
}
