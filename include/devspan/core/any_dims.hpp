// A shape, strides or a permutation whose length is known only at run time.
#pragma once

#include "devspan/core/dims.hpp"
#include "devspan/core/placement.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {

template <class... Types>
inline constexpr bool are_some_integers = sizeof...(Types) != 0 && are_integers<Types...>;

template <class T, class = void>
inline constexpr bool is_iterator = false;
template <class T>
inline constexpr bool is_iterator<T, decltype(void(*some<T>()))> = true;

}  // namespace detail

/// An owning list of up to `max_rank` integers, with a small vector's members. It comes from a
/// braced list, a `dims<N>`, a `dims_ref` or a container. Growing past `max_rank` throws
/// `unsupported`. Its usual name is `any_dims`.
template <>
class dims<any_rank> {
 public:
  using value_type = index_t;             ///< of an entry
  using iterator = index_t*;              ///< as from `begin()`
  using const_iterator = const index_t*;  ///< the same for a const list

  /// An empty list, or a copy. Only the entries in use are ever set or copied, which keeps a short
  /// list cheap.
  DEVSPAN_HOST_DEVICE dims() noexcept {}  // NOLINT(*-use-equals-default): that would clear them all
  DEVSPAN_HOST_DEVICE dims(const dims& other) noexcept { copy_from(other); }
  DEVSPAN_HOST_DEVICE dims& operator=(const dims& other) noexcept {
    if (this != &other) copy_from(other);
    return *this;
  }

  /// The integers themselves: `any_dims{3}` and `any_dims(3)` both have one entry.
  template <class... Integers, DEVSPAN_DETAIL_IF(are_some_integers<Integers...>)>
  DEVSPAN_HOST_DEVICE dims(Integers... values) noexcept {
    static_assert(sizeof...(Integers) <= max_rank, "devspan: a list holds at most 16 integers");
    ((values_[size_++] = static_cast<index_t>(values)), ...);
  }

  /// A copy of a list of another kind.
  DEVSPAN_HOST_DEVICE dims(dims_ref values) {
    require_room(values.size());
    copy_from(values);
  }

  DEVSPAN_HOST_DEVICE dims(detail::access /*unchecked*/, dims_ref values) noexcept {
    copy_from(values);
  }

  template <int N>
  DEVSPAN_HOST_DEVICE dims(const dims<N>& values) noexcept {
    copy_from(values);
  }

#ifndef __CUDACC_RTC__
  /// From any container of integers, such as a `std::vector` or PyTorch's `sizes()`.
  template <class List, DEVSPAN_DETAIL_IF(is_list<List>)>
  dims(const List& values) {
    for (const auto value : values) push_back(static_cast<index_t>(value));
  }

  /// From a range of integers.
  template <class Iterator, DEVSPAN_DETAIL_IF(is_iterator<Iterator>)>
  dims(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(static_cast<index_t>(*first));
  }
#endif

  /// `count` copies of `value`.
  [[nodiscard]] DEVSPAN_HOST_DEVICE static dims filled(int count, index_t value) {
    dims result;
    result.resize(count, value);
    return result;
  }

  /// The number of entries.
  [[nodiscard]] DEVSPAN_HOST_DEVICE int size() const noexcept { return size_; }
  /// Whether there is no entry, as in the shape of rank 0.
  [[nodiscard]] DEVSPAN_HOST_DEVICE bool empty() const noexcept { return size_ == 0; }
  /// One entry. The position is not checked, and must not be negative.
  DEVSPAN_HOST_DEVICE index_t& operator[](int at) noexcept { return values_[at]; }
  DEVSPAN_HOST_DEVICE index_t operator[](int at) const noexcept { return values_[at]; }
  /// The entries, as an array.
  DEVSPAN_HOST_DEVICE index_t* data() noexcept { return values_; }
  DEVSPAN_HOST_DEVICE const index_t* data() const noexcept { return values_; }
  /// The first entry's place.
  DEVSPAN_HOST_DEVICE index_t* begin() noexcept { return values_; }
  DEVSPAN_HOST_DEVICE const index_t* begin() const noexcept { return values_; }
  /// The place after the last entry.
  DEVSPAN_HOST_DEVICE index_t* end() noexcept { return values_ + size_; }
  DEVSPAN_HOST_DEVICE const index_t* end() const noexcept { return values_ + size_; }

  /// The first entry. Throws `out_of_bounds` if there is none.
  DEVSPAN_HOST_DEVICE index_t& front() { return values_[detail::require_entry(0, size_)]; }
  DEVSPAN_HOST_DEVICE index_t front() const { return dims_ref(*this).front(); }
  /// The last entry. Throws `out_of_bounds` if there is none.
  DEVSPAN_HOST_DEVICE index_t& back() { return values_[detail::require_entry(size_ - 1, size_)]; }
  DEVSPAN_HOST_DEVICE index_t back() const { return dims_ref(*this).back(); }
  /// Removes the last entry. Throws `out_of_bounds` if there is none.
  DEVSPAN_HOST_DEVICE void pop_back() { size_ = detail::require_entry(size_ - 1, size_); }

  /// Adds an entry at the end.
  DEVSPAN_HOST_DEVICE void push_back(index_t value) {
    require_room(size_ + 1);
    values_[size_++] = value;
  }

  /// Puts `value` before `position`, and returns where it is.
  DEVSPAN_HOST_DEVICE index_t* insert(const index_t* position, index_t value) {
    const int at = detail::require_entry(position - values_, size_ + 1);
    push_back(value);
    for (int later = size_ - 1; later > at; --later) values_[later] = values_[later - 1];
    values_[at] = value;
    return values_ + at;
  }

  /// Removes the entry at `position`, and returns where the next one now is.
  DEVSPAN_HOST_DEVICE index_t* erase(const index_t* position) {
    const int at = detail::require_entry(position - values_, size_);
    for (int later = at + 1; later < size_; ++later) values_[later - 1] = values_[later];
    --size_;
    return values_ + at;
  }

  /// Drops entries from the end, or appends copies of `value`.
  DEVSPAN_HOST_DEVICE void resize(int count, index_t value = 0) {
    require_room(count);
    for (int at = size_; at < count; ++at) values_[at] = value;
    size_ = count;
  }

  /// Removes every entry.
  DEVSPAN_HOST_DEVICE void clear() noexcept { size_ = 0; }

  /// These are `dims_ref`'s own, so that any two kinds of list compare by one function.
  DEVSPAN_HOST_DEVICE friend constexpr bool operator==(dims_ref a, dims_ref b) noexcept;
  DEVSPAN_HOST_DEVICE friend constexpr bool operator!=(dims_ref a, dims_ref b) noexcept;

 private:
  DEVSPAN_HOST_DEVICE static void require_room(int count) {
    DEVSPAN_DETAIL_REQUIRE(count >= 0, errc::invalid_argument,
                           "expected a rank of 0 or more, got rank ", count);
    DEVSPAN_DETAIL_REQUIRE(count <= max_rank, errc::unsupported, "expected a rank of at most ",
                           max_rank, ", got more axes; merge some of them");
  }

  DEVSPAN_HOST_DEVICE void copy_from(dims_ref values) noexcept {
    size_ = values.size();
    for (int at = 0; at < values.size(); ++at) values_[at] = values[at];
  }

  int size_ = 0;
  index_t values_[max_rank];
};

/// An owning list of up to `max_rank` integers: the shape of a view of `any_rank`.
using any_dims = dims<any_rank>;

namespace detail {

/// A list of zeros. `size` matters only where `N` is `any_rank`.
template <int N>
DEVSPAN_HOST_DEVICE constexpr dims<N> zeros([[maybe_unused]] int size) {
  if constexpr (N == any_rank) {
    return any_dims::filled(size, 0);
  } else {
    return dims<N>::filled(0);
  }
}

/// An entry of a braced list whose length is to be deduced. Entries may differ in type.
struct list_entry {
  template <class Integer, DEVSPAN_DETAIL_IF(is_integer<Integer>)>
  DEVSPAN_HOST_DEVICE constexpr list_entry(Integer given) noexcept
      : value(static_cast<index_t>(given)) {}

  index_t value;
};

template <uintptr Size>
DEVSPAN_HOST_DEVICE constexpr auto to_dims(const list_entry (&entries)[Size]) noexcept {
  auto result = dims<static_cast<int>(Size)>::filled(0);
  for (int at = 0; at < result.size(); ++at) result[at] = entries[at].value;
  return result;
}

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
