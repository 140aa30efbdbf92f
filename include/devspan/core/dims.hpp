// Lists with one integer for each axis: shapes, strides and permutations.
#pragma once

#include "devspan/core/precondition.hpp"
#include "devspan/core/traits.hpp"

#ifndef __CUDACC_RTC__
#include <array>
#include <cstddef>
#include <string>
#include <utility>
#endif

DEVSPAN_DETAIL_BEGIN_SHARED

/// In place of `N` in a view or an array: its rank is known only at run time.
inline constexpr int any_rank = -1;

template <int N>
class dims;
template <>
class dims<any_rank>;  // in any_dims.hpp

/// Exactly `N` integers. A braced list converts only if it has `N` of them, of any integer types.
template <int N>
class dims {
  static_assert(N >= 0 && N <= max_rank,
                "devspan: the rank must be from 0 to max_rank (16), or any_rank");

 public:
  /// From `N` integers of any types, or from a `std::array` of them.
  template <class... Integers, DEVSPAN_DETAIL_IF(are_so_many_integers<N, N, Integers...>)>
  DEVSPAN_HOST_DEVICE constexpr dims(Integers... values) noexcept
      : values_{static_cast<index_t>(values)...} {}

#ifndef __CUDACC_RTC__
  template <class Integer, DEVSPAN_DETAIL_IF(is_integer<Integer>)>
  constexpr dims(const std::array<Integer, static_cast<std::size_t>(N)>& values) noexcept {
    int axis = 0;
    for (const Integer value : values) values_[axis++] = static_cast<index_t>(value);
  }
#endif

  /// `N` copies of `value`.
  [[nodiscard]] DEVSPAN_HOST_DEVICE static constexpr dims filled(index_t value) noexcept {
    dims result{blank{}};
    for (index_t& entry : result) entry = value;
    return result;
  }

  /// The number of entries, `N`.
  [[nodiscard]] DEVSPAN_HOST_DEVICE static constexpr int size() noexcept { return N; }
  /// One entry. The position is not checked, and must not be negative.
  DEVSPAN_HOST_DEVICE constexpr index_t& operator[](int axis) noexcept { return values_[axis]; }
  DEVSPAN_HOST_DEVICE constexpr index_t operator[](int axis) const noexcept {
    return values_[axis];
  }
  /// The entries, as an array.
  DEVSPAN_HOST_DEVICE constexpr index_t* data() noexcept { return values_; }
  DEVSPAN_HOST_DEVICE constexpr const index_t* data() const noexcept { return values_; }
  /// The first entry's place.
  DEVSPAN_HOST_DEVICE constexpr index_t* begin() noexcept { return values_; }
  DEVSPAN_HOST_DEVICE constexpr const index_t* begin() const noexcept { return values_; }
  /// The place after the last entry.
  DEVSPAN_HOST_DEVICE constexpr index_t* end() noexcept { return values_ + N; }
  DEVSPAN_HOST_DEVICE constexpr const index_t* end() const noexcept { return values_ + N; }

  /// The first entry. It does not compile for an empty list.
  DEVSPAN_HOST_DEVICE constexpr index_t& front() noexcept { return get<0>(); }
  DEVSPAN_HOST_DEVICE constexpr index_t front() const noexcept { return get<0>(); }
  /// The last entry. It does not compile for an empty list.
  DEVSPAN_HOST_DEVICE constexpr index_t& back() noexcept { return get<N - 1>(); }
  DEVSPAN_HOST_DEVICE constexpr index_t back() const noexcept { return get<N - 1>(); }

  /// Entry `I`. This is what lets `auto [rows, columns] = view.shape();` work.
  template <index_t I>
  DEVSPAN_HOST_DEVICE constexpr index_t& get() & noexcept {
    static_assert(I >= 0 && I < N, "devspan: the list has no such entry");
    return values_[I];
  }
  template <index_t I>
  DEVSPAN_HOST_DEVICE constexpr index_t get() const& noexcept {
    static_assert(I >= 0 && I < N, "devspan: the list has no such entry");
    return values_[I];
  }

  /// Entry by entry. Lists of the other kinds compare with it too.
  DEVSPAN_HOST_DEVICE friend constexpr bool operator==(const dims& a, const dims& b) noexcept {
    for (int axis = 0; axis < N; ++axis) {
      if (a[axis] != b[axis]) return false;
    }
    return true;
  }
  DEVSPAN_HOST_DEVICE friend constexpr bool operator!=(const dims& a, const dims& b) noexcept {
    return !(a == b);
  }

 private:
  struct blank {};
  DEVSPAN_HOST_DEVICE constexpr explicit dims(blank /*tag*/) noexcept {}

  index_t values_[N > 0 ? static_cast<unsigned>(N) : 1U] = {};
};

template <class... Integers, DEVSPAN_DETAIL_IF(are_integers<Integers...>)>
dims(Integers...) -> dims<sizeof...(Integers)>;

namespace detail {

/// Returns `at`, having checked that a list of `size` entries has it.
DEVSPAN_HOST_DEVICE constexpr int require_entry(index_t at, int size) {
  DEVSPAN_DETAIL_REQUIRE(size > 0, errc::out_of_bounds,
                         "expected a list with an entry, got an empty one; check for rank 0");
  DEVSPAN_DETAIL_REQUIRE(at >= 0 && at < size, errc::out_of_bounds, "expected 0 <= position < ",
                         size, ", got position ", at);
  return static_cast<int>(at);
}

}  // namespace detail

/// A borrowed list whose length is known at run time, such as the shape of an `any_view`. It is
/// valid while the list that it points to is.
class dims_ref {
 public:
  /// Borrows an array, or a list of either other kind.
  DEVSPAN_HOST_DEVICE constexpr dims_ref(const index_t* values, int size) noexcept
      : values_(values), size_(size) {}
  template <int N>
  DEVSPAN_HOST_DEVICE constexpr dims_ref(const dims<N>& values) noexcept
      : dims_ref(values.data(), values.size()) {}

  /// The number of entries.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr int size() const noexcept { return size_; }
  /// One entry. The position is not checked, and must not be negative.
  DEVSPAN_HOST_DEVICE constexpr index_t operator[](int axis) const noexcept {
    return values_[axis];
  }
  /// The entries, as an array.
  DEVSPAN_HOST_DEVICE constexpr const index_t* data() const noexcept { return values_; }
  /// The first entry's place.
  DEVSPAN_HOST_DEVICE constexpr const index_t* begin() const noexcept { return values_; }
  /// The place after the last entry.
  DEVSPAN_HOST_DEVICE constexpr const index_t* end() const noexcept { return values_ + size_; }
  /// Whether there is no entry, as in the shape of rank 0.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr bool empty() const noexcept { return size_ == 0; }
  /// The first entry. Throws `out_of_bounds` if there is none.
  DEVSPAN_HOST_DEVICE constexpr index_t front() const {
    return values_[detail::require_entry(0, size_)];
  }
  /// The last entry. Throws `out_of_bounds` if there is none.
  DEVSPAN_HOST_DEVICE constexpr index_t back() const {
    return values_[detail::require_entry(size_ - 1, size_)];
  }

  /// Whether the lengths and all the entries are equal.
  DEVSPAN_HOST_DEVICE friend constexpr bool operator==(dims_ref a, dims_ref b) noexcept {
    if (a.size_ != b.size_) return false;
    for (int axis = 0; axis < a.size_; ++axis) {
      if (a[axis] != b[axis]) return false;
    }
    return true;
  }
  DEVSPAN_HOST_DEVICE friend constexpr bool operator!=(dims_ref a, dims_ref b) noexcept {
    return !(a == b);
  }

 private:
  const index_t* values_;
  int size_;
};

namespace detail {

template <class T, class = void>
inline constexpr bool holds_integers = false;
template <class T>
inline constexpr bool holds_integers<T, decltype(void(+*some<const T>().begin()))> =
    is_integer<decltype(+*some<const T>().begin())>;

template <class T, class = void>
inline constexpr bool may_be_on_device = false;
template <class T>
inline constexpr bool may_be_on_device<T, decltype(void(some<const T>().device_ptr()))> = true;

/// Whether `T` is a `dims_ref` or a host container of integers. A `dims` has overloads of its own.
template <class T>
inline constexpr bool is_list = holds_integers<T> && !may_be_on_device<T>;
template <int N>
inline constexpr bool is_list<dims<N>> = false;

template <class T>
inline constexpr bool is_run_time_list = is_one_of<T, dims_ref, dims<any_rank>>;

#ifndef __CUDACC_RTC__

/// A list as part of a message, printed as Python prints a tuple.
struct tuple_of {
  dims_ref values;
};

DEVSPAN_DETAIL_COLD inline void append(std::string& text, tuple_of part) {
  text += '(';
  for (int axis = 0; axis < part.values.size(); ++axis) {
    if (axis > 0) text += ", ";
    text += std::to_string(part.values[axis]);
  }
  text += part.values.size() == 1 ? ",)" : ")";
}

#endif

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED

#ifndef __CUDACC_RTC__
// NOLINTBEGIN(*-std-namespace-modification, cert-dcl58-cpp): the standard asks for these
template <int N>
struct std::tuple_size<devspan::dims<N>>
    : std::integral_constant<std::size_t, static_cast<std::size_t>(N)> {};
template <>
struct std::tuple_size<devspan::dims<devspan::any_rank>>;  // it has none

template <std::size_t I, int N>
struct std::tuple_element<I, devspan::dims<N>> {
  using type = devspan::index_t;
};
// NOLINTEND(*-std-namespace-modification, cert-dcl58-cpp)
#endif
