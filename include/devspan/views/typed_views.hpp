// The typed views. Each owns nothing and was checked when it was made. Those of a fixed rank are
// trivially copyable, for kernels. Their common members are in view_elements.hpp and view_base.hpp.
#pragma once

#include "devspan/core/yielding.hpp"
#include "devspan/views/view_base.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
DEVSPAN_DETAIL_BEGIN_BY_MODE

/// Dense GPU memory with one axis, and the members of `std::span`.
template <class T>
class device_span : public detail::view_base<detail::flavor::span, T, 1> {
 public:
  using size_type = index_t;        ///< signed, unlike that of `std::span`
  using difference_type = index_t;  ///< as in `std::span`
  using pointer = T*;               ///< as in `std::span`
  using reference = T&;             ///< as in `std::span`
  using iterator = T*;              ///< as in `std::span`

  using detail::view_base<detail::flavor::span, T, 1>::view_base;

  /// `data()`. The iterators are raw pointers: give them to kernels, Thrust or CUB.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr T* begin() const noexcept { return this->data(); }
  /// The place after the last element.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr T* end() const noexcept {
    return this->data() + this->size();
  }

  /// `count` elements from `offset` on, or without `count` all the rest. Throws `out_of_bounds`
  /// unless the span has them.
  [[nodiscard]] DEVSPAN_HOST_DEVICE device_span
  subspan(index_t offset, DEVSPAN_DETAIL_LOCATED(index_t count)) const {
    const index_t size = this->size();
#ifdef DEVSPAN_DEBUG
    if (offset < 0 || offset > size || count < 0 || count > size - offset) {
      return this->refuse_view(device_span(), "subspan", dims<2>{offset, count}, from);
    }
#endif
    DEVSPAN_DETAIL_REQUIRE(0 <= offset && offset <= size && 0 <= count && count <= size - offset,
                           errc::out_of_bounds, "expected a part of a span of ", size,
                           " elements, got offset ", offset, " and count ", count);
    return detail::access::make<device_span>(this->data() + offset, dims<1>{count}, dims<1>{1},
                                             this->where_);
  }
  [[nodiscard]] DEVSPAN_HOST_DEVICE device_span
  subspan(DEVSPAN_DETAIL_LOCATED(index_t offset)) const {
    return subspan(offset, DEVSPAN_DETAIL_PASS_LOCATION(offset < 0 ? 0 : this->size() - offset));
  }
  /// The first `count` elements. Throws `out_of_bounds` if there are fewer.
  [[nodiscard]] DEVSPAN_HOST_DEVICE device_span first(DEVSPAN_DETAIL_LOCATED(index_t count)) const {
    return subspan(0, DEVSPAN_DETAIL_PASS_LOCATION(count));
  }
  /// The last `count` elements. Throws `out_of_bounds` if there are fewer.
  [[nodiscard]] DEVSPAN_HOST_DEVICE device_span last(DEVSPAN_DETAIL_LOCATED(index_t count)) const {
    return subspan(count < 0 ? 0 : this->size() - count, DEVSPAN_DETAIL_PASS_LOCATION(count));
  }
};

/// Dense, row-major GPU memory with `N` axes. With `any_rank`, it is for host code.
template <class T, int N>
class contiguous_view : public detail::view_base<detail::flavor::contiguous, T, N> {
 public:
  using detail::view_base<detail::flavor::contiguous, T, N>::view_base;
};

/// GPU memory with `N` axes and any strides. With `any_rank`, it is for host code.
template <class T, int N>
class strided_view : public detail::view_base<detail::flavor::strided, T, N> {
 public:
  using detail::view_base<detail::flavor::strided, T, N>::view_base;
};

/// Host memory with `N` axes, or `any_rank`, and any strides. It never converts to a device view.
template <class T, int N>
class host_view : public detail::view_base<detail::flavor::host, T, N> {
 public:
  using detail::view_base<detail::flavor::host, T, N>::view_base;

  /// `data()`, to iterate over all the elements. Throws `not_contiguous` unless the view is
  /// row-major.
  [[nodiscard]] DEVSPAN_HOST_DEVICE T* begin() const {
    DEVSPAN_DETAIL_REQUIRE(this->is_contiguous(), errc::not_contiguous,
                           "expected contiguous row-major data to iterate over, got shape ",
                           detail::tuple_of{this->shape()}, " with strides ",
                           detail::tuple_of{this->strides()}, "; index the view, or copy it");
    return this->data();
  }
  /// The place after the last element. Throws as `begin` does.
  [[nodiscard]] DEVSPAN_HOST_DEVICE T* end() const { return begin() + this->size(); }
};

DEVSPAN_DETAIL_END_BY_MODE

namespace detail {

template <flavor F, int N>
struct typed_view_traits {
  static constexpr bool is_view = true;
  static constexpr flavor kind = F;
  static constexpr int rank = N;  ///< may be `any_rank`
  static constexpr bool is_host = F == flavor::host;
  static constexpr bool is_dense = F == flavor::span || F == flavor::contiguous;
};

template <class View>
struct view_traits {
  static constexpr bool is_view = false;
  static constexpr bool is_host = false;
  static constexpr bool is_dense = false;
};
template <class T>
struct view_traits<device_span<T>> : typed_view_traits<flavor::span, 1> {};
template <class T, int N>
struct view_traits<contiguous_view<T, N>> : typed_view_traits<flavor::contiguous, N> {};
template <class T, int N>
struct view_traits<strided_view<T, N>> : typed_view_traits<flavor::strided, N> {};
template <class T, int N>
struct view_traits<host_view<T, N>> : typed_view_traits<flavor::host, N> {};

}  // namespace detail

/// A row-major view of memory that a kernel has for itself, such as shared memory or a local array.
/// It is for device code, and checks nothing.
template <class T, int N, DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] DEVSPAN_HOST_DEVICE constexpr contiguous_view<T, N> make_local_view(
    T* pointer, DEVSPAN_DETAIL_LAST(const dims<N>& shape)) noexcept {
  static_assert(N != any_rank, "devspan: device code needs a fixed rank");
  const auto implied_strides = dims<N>::filled(0);
  return detail::access::make<contiguous_view<T, N>>(pointer, shape, implied_strides,
                                                     detail::placement{});
}

DEVSPAN_DETAIL_END_SHARED
