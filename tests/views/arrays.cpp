// Arrays as views: their operations, their conversions, and copies that need no nvcc.
#include <numeric>
#include <type_traits>
#include <vector>

#include "devspan/algorithms.hpp"
#include "support/fake_cuda.hpp"
#include "support/refusal.hpp"

namespace {

using namespace devspan;
using ints = std::vector<int>;
using any_ints = device_array<int, any_rank>;

struct arrays : test::fake_cuda {
  /// The numbers from 0, in an array from `allocate`.
  static any_ints counting(const any_dims& shape) {
    auto array = any_ints::allocate(shape);
    ints values(static_cast<std::size_t>(array.size()));
    std::iota(values.begin(), values.end(), 0);
    copy(make_host_view<const int, any_rank>(values.data(), shape), array);
    return array;
  }

  template <class Array>
  static ints read(const Array& array) {
    ints values(static_cast<std::size_t>(array.size()), -1);
    copy(array, make_host_view<int, any_rank>(values.data(), array.shape()));
    return values;
  }
};

}  // namespace

TEST_CASE_METHOD(arrays, "an array's operations share its owner") {
  int releases = 0;
  const auto view = make_view<int, 2>(device_memory(24), {2, 3}, stream_ref::unordered());
  any_array last;
  {
    const auto part = device_array<int, 2>(view, [&] { ++releases; }).flip(0).select(-1, 2);
    STATIC_CHECK(std::is_same_v<decltype(part), const device_array<int, 1>>);
    last = any_array(part).reinterpret(dtype_of<float>).broadcast_to({4, 2});
  }
  CHECK(releases == 0);
  CHECK((last.address() == view.address() + 20 && last.read_only()));
  last = {};
  CHECK(releases == 1);
}

TEST_CASE_METHOD(arrays, "an array can be bound to another stream") {
  CUstream other = create_stream();
  const auto moved = counting({3}).on(other);
  CHECK(moved.stream() == other);
  CHECK(read(moved) == ints{0, 1, 2});
}

TEST_CASE_METHOD(arrays, "an array converts to its view unless it is a temporary") {
  using matrix = device_array<int, 2>;
  const matrix array = counting({2, 3}).fold<2>();
  const strided_view<int, 2> same = array;
  strided_view<const int, any_rank> weaker;
  weaker = array;
  CHECK((same.data() == array.data() && weaker.shape() == array.shape()));
  STATIC_CHECK(!std::is_convertible_v<matrix, strided_view<int, 2>>);
  STATIC_CHECK(!std::is_convertible_v<const matrix, strided_view<const int, any_rank>>);
  STATIC_CHECK(!std::is_convertible_v<matrix&, contiguous_view<int, 2>>);
  STATIC_CHECK(!std::is_convertible_v<any_array&, strided_view<int, 2>>);
  STATIC_CHECK(std::is_convertible_v<matrix, device_array<const int, any_rank>>);
  STATIC_CHECK(!std::is_convertible_v<any_ints, matrix>);
}

TEST_CASE_METHOD(arrays, "an array's refusal of an element type suggests an array") {
  const any_array array = counting({2, 3});
  CHECK(array.as<any_ints>().shape() == dims{2, 3});
  CHECK_REFUSED((array.as<device_array<const float, 2>>("k")), dtype_mismatch,
                {"devspan: k: ", "use device_array<const std::int32_t, 2>"});
}

TEST_CASE_METHOD(arrays, "without nvcc, arrays are copied unless the layout takes a kernel") {
  const auto array = counting({2, 3});
  CHECK(read(array) == ints{0, 1, 2, 3, 4, 5});
  CHECK(read(array.transpose().flip(0)) == ints{2, 5, 1, 4, 0, 3});
  CHECK(read(array.slice(1, 1, 3)) == ints{1, 2, 4, 5});
  CHECK(read(any_array(array)) == ints{0, 1, 2, 3, 4, 5});
  CHECK(read(counting({})) == ints{0});

  const auto square = counting({3, 3});
  const auto other = counting({3, 3});
  CHECK_REFUSED(read(square.slice(0, 0, 3, 2).slice(1, 0, 3, 2)), not_contiguous, {"nvcc"});
  CHECK_REFUSED(copy(square.transpose(), other), not_contiguous, {"nvcc"});
  CHECK_REFUSED(copy(any_array(square).flip(0), other), not_contiguous, {"nvcc"});
  CHECK(read(other) == read(square));
}

TEST_CASE_METHOD(arrays, "contiguous_copy gives a new array beside its source") {
  CUstream stream = create_stream();
  const device_array<const int, 2> source = counting({2, 3}).fold<2>().on(stream);
  const auto typed = contiguous_copy(source);
  STATIC_CHECK(std::is_same_v<decltype(typed), const device_array<int, 2>>);
  CHECK((typed.data() != source.data() && typed.stream() == stream));
  CHECK(read(typed) == read(source));

  const any_array untyped = contiguous_copy(any_view(source), stream_ref::legacy());
  CHECK((!untyped.read_only() && untyped.stream() == stream_ref::legacy()));
  CHECK(read(untyped) == read(source));

  int values[] = {1, 2, 3, 4};
  CHECK(read(contiguous_copy(make_host_view<int, 2>(values, {2, 2}).transpose())) ==
        ints{1, 3, 2, 4});
  CHECK(contiguous_copy(source.slice(0, 0, 0)).shape() == dims{0, 3});
}
