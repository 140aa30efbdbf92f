// What a typed view knows: its pointer, its layout, and the way to each element.
#pragma once

#include "devspan/core/recast.hpp"
#include "devspan/views/axes.hpp"
#include "devspan/views/debug_checks.hpp"
#include "devspan/views/requirements.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {

/// The device's flavours are in order of falling guarantees; each converts to the later ones.
enum class flavor : unsigned char { span, contiguous, strided, host };

template <flavor F, int N>
inline constexpr bool has_implied_strides =
    F <= flavor::contiguous && N != any_rank;  // NOLINT(*-c-style-cast): it sees one in F

namespace bases {

template <flavor F, class T, int N>
class view_elements : public axes<N, has_implied_strides<F, N>> {
  static_assert(is_plain_data<T>, "devspan: a view's elements must be trivially copyable");

  using layout = axes<N, has_implied_strides<F, N>>;

 public:
  using element_type = T;              ///< const if the view is read-only
  using value_type = remove_const<T>;  ///< `T` without its const

  /// The element at index (0, 0, ...), which with negative strides is not the lowest in memory.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr T* data() const noexcept { return data_; }
  /// `data()` as a `std::uintptr_t`.
  [[nodiscard]] DEVSPAN_HOST_DEVICE auto address() const noexcept {
    return reinterpret_cast<uintptr>(data_);
  }
  /// `data()` as a `CUdeviceptr`.
  [[nodiscard]] DEVSPAN_HOST_DEVICE unsigned long long device_ptr() const noexcept {
    return address();
  }

  /// The length of an axis. Here and in every operation, a negative axis counts from the end, and
  /// one that is out of range throws `invalid_argument`.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr index_t extent(int axis) const {
    return this->shape_[require_axis(axis, this->rank())];
  }
  /// The distance between neighbours on an axis, in elements.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr index_t stride(int axis) const {
    return this->strides()[require_axis(axis, this->rank())];
  }
  /// The number of elements, which for rank 0 is 1.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr index_t size() const noexcept {
    return element_count(this->shape_);
  }
  /// The bytes of the elements, without any gaps between them.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr index_t size_bytes() const noexcept {
    return size() * element_size;
  }
  /// Whether there is no element.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr bool empty() const noexcept { return size() == 0; }
  /// Whether the elements are dense and in row-major order.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr bool is_contiguous() const noexcept {
    return is_dense || is_row_major(this->shape_, this->strides());
  }

#ifndef DEVSPAN_DEBUG
  /// One element. On the host, throws `wrong_memory` if the host cannot read it, and for
  /// `any_rank`, `rank_mismatch` unless each axis has an index. The indices themselves are checked
  /// only where `DEVSPAN_DEBUG` or `DEVSPAN_BOUNDS_CHECK` is defined.
  template <class... Indices>
  DEVSPAN_DETAIL_LOCAL DEVSPAN_HOST_DEVICE T& operator()(Indices... indices) const {
    const dims<int{sizeof...(Indices)}> index{indices...};
    require_indexable(index);
#ifdef DEVSPAN_BOUNDS_CHECK
    for (int axis = 0; axis < index.size(); ++axis)
      require_index(index[axis], axis, this->shape_[axis]);
#endif
    return data_[offset_of(index)];
  }
  /// One element of a view of rank 1, under the rules of `operator()`.
  DEVSPAN_DETAIL_LOCAL DEVSPAN_HOST_DEVICE T& operator[](index_t index) const {
    return (*this)(index);
  }
#else
  template <class... Indices>
  DEVSPAN_DETAIL_LOCAL
  DEVSPAN_HOST_DEVICE T& operator()(located_index first, Indices... others) const {
    const dims<1 + int{sizeof...(Indices)}> index{first.value, others...};
    require_indexable(index);
    bool is_inside = true;
    for (int axis = 0; axis < index.size(); ++axis) {
      is_inside &= is_index_below(index[axis], this->shape_[axis]);
    }
    return is_inside ? data_[offset_of(index)] : *refuse("index ", index, first.from);
  }
  DEVSPAN_DETAIL_LOCAL DEVSPAN_HOST_DEVICE T& operator()() const {
    require_indexable(dims<0>{});
    return *data_;
  }
  DEVSPAN_DETAIL_LOCAL DEVSPAN_HOST_DEVICE T& operator[](located_index index) const {
    return (*this)(index);
  }
#endif

  /// The first element in row-major order. Throws as indexing does, and `out_of_bounds` if the view
  /// is empty.
  DEVSPAN_HOST_DEVICE T& front(DEVSPAN_DETAIL_LOCATION) const {
#ifdef DEVSPAN_DEBUG
    if (empty()) return *refuse("front", dims<0>{}, from);
#endif
    DEVSPAN_DETAIL_REQUIRE(!empty(), errc::out_of_bounds,
                           "expected a view with an element, got shape ", tuple_of{this->shape_},
                           "; check empty() first");
    require_reachable();
    return *data_;
  }

  /// The last element in row-major order. Throws as `front` does.
  DEVSPAN_HOST_DEVICE T& back(DEVSPAN_DETAIL_LOCATION) const {
#ifdef DEVSPAN_DEBUG
    if (empty()) return *refuse("back", dims<0>{}, from);
#endif
    static_cast<void>(front());
    const auto& steps = this->strides();
    index_t offset = 0;
    for (int axis = 0; axis < this->rank(); ++axis)
      offset += (this->shape_[axis] - 1) * steps[axis];
    return data_[offset];
  }

 protected:
  using list = typename layout::list;

  static constexpr bool is_dense = F <= flavor::contiguous;
  static constexpr auto element_size = static_cast<index_t>(sizeof(T));

  DEVSPAN_HOST_DEVICE constexpr view_elements(T* data, list extents, list steps,
                                              const placement& where) noexcept
      : layout(where, extents, steps), data_(data) {}

#ifdef DEVSPAN_DEBUG
  /// Reports a bad access, and returns the memory that stands in for its element.
  template <int Count>
  DEVSPAN_DETAIL_INLINE T* refuse(const char* operation, const dims<Count>& arguments,
                                  call_site from) const {
    report(bad_access<Count, N>{operation, arguments, this->shape(), data_, !is_const<T>, from});
    return spare_element<T>();
  }

  /// The same for an operation that gives a view. That gets the shape of `nothing`.
  template <class View, int Count>
  DEVSPAN_DETAIL_INLINE View refuse_view(const View& nothing, const char* operation,
                                         const dims<Count>& arguments, call_site from) const {
    return access::make<View>(refuse(operation, arguments, from), nothing.shape(),
                              nothing.strides(), this->where_);
  }
#endif

 private:
  template <int Count>
  DEVSPAN_DETAIL_INLINE void require_indexable([[maybe_unused]] const dims<Count>& index) const {
    static_assert(N == any_rank || N == Count, "devspan: give one index for each axis");
    if constexpr (N == any_rank) {
      DEVSPAN_DETAIL_REQUIRE(Count == this->rank(), errc::rank_mismatch,
                             "expected one index for each axis of shape ", tuple_of{this->shape_},
                             ", got the indices ", tuple_of{index},
                             "; use select for a part of the view");
    }
    require_reachable();
  }

  template <int Count>
  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t offset_of(const dims<Count>& index) const noexcept {
    index_t offset = 0;
    for (int axis = 0; axis < Count; ++axis) {
      if constexpr (is_dense) {
        offset = offset * this->shape_[axis] + index[axis];
      } else {
        offset += index[axis] * this->strides_[axis];
      }
    }
    return offset;
  }

  DEVSPAN_HOST_DEVICE void require_reachable() const {
#ifndef __CUDA_ARCH__
    if (F != flavor::host) require_host_access(this->where_);
#endif
  }

  T* data_;
};

}  // namespace bases
}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
