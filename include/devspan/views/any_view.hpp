// A view whose element type and rank are known only at run time. Every source of memory is first
// described as one of these.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include "devspan/core/dtype.hpp"
#include "devspan/core/overlap.hpp"
#include "devspan/views/typed_views.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED

/// Host code only. `as<View>()` turns it into something that a kernel can take.
class any_view : public detail::placed {
 public:
  /// A view of nothing, with shape (0,).
  any_view() noexcept : any_view(device_span<std::uint8_t>()) {}

  template <detail::flavor F, class T, int N>
  any_view(const detail::view_base<F, T, N>& view) noexcept
      : any_view(detail::access{}, view.address(), dtype_of<T>, view.shape(), view.strides(),
                 std::is_const_v<T>, detail::access::where(view)) {
    static_assert(dtype_of<T>.size_bytes() == sizeof(T),
                  "devspan: dtype_traits<T>::value must have the size of T");
  }

  any_view(detail::access /*unchecked*/, std::uintptr_t address, devspan::dtype type,
           dims_ref shape, dims_ref strides, bool read_only,
           const detail::placement& where) noexcept
      : placed(where), address_(address), dtype_(type), rank_(shape.size()), read_only_(read_only) {
    set_axes(shape, strides);
  }

  // Only the axes in use are ever set or copied, which takes a third off the cost of the border.
  any_view(const any_view& other) noexcept
      : any_view(detail::access{}, other.address_, other.dtype_, other.shape(), other.strides(),
                 other.read_only_, other.where_) {}
  any_view& operator=(const any_view& other) noexcept {
    if (this == &other) return *this;
    where_ = other.where_;
    address_ = other.address_;
    dtype_ = other.dtype_;
    rank_ = other.rank_;
    read_only_ = other.read_only_;
    set_axes(other.shape(), other.strides());
    return *this;
  }

  [[nodiscard]] std::uintptr_t address() const noexcept { return address_; }
  [[nodiscard]] unsigned long long device_ptr() const noexcept { return address_; }
  [[nodiscard]] devspan::dtype dtype() const noexcept { return dtype_; }
  [[nodiscard]] bool read_only() const noexcept { return read_only_; }
  [[nodiscard]] int rank() const noexcept { return rank_; }
  /// The lists point into this view.
  [[nodiscard]] dims_ref shape() const noexcept { return {shape_, rank_}; }
  [[nodiscard]] dims_ref strides() const noexcept { return {strides_, rank_}; }
  [[nodiscard]] index_t extent(int axis) const {
    detail::require_axis(axis, rank_);
    return shape_[axis];
  }
  [[nodiscard]] index_t stride(int axis) const {
    detail::require_axis(axis, rank_);
    return strides_[axis];
  }
  [[nodiscard]] index_t size() const noexcept { return detail::element_count(shape()); }
  [[nodiscard]] index_t size_bytes() const noexcept { return size() * dtype_.size_bytes(); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] bool is_contiguous() const noexcept {
    return detail::is_row_major(shape(), strides());
  }

  /// The same view, bound to another stream. Orders nothing.
  [[nodiscard]] any_view on(stream_ref stream) const noexcept {
    any_view result = *this;
    result.where_.stream = stream;
    return result;
  }

  /// A typed view, after checking the memory's side, element type, rank, alignment, writability
  /// and layout. Asks the driver nothing.
  template <class View>
  [[nodiscard]] View as() const;

  /// The view with rank `N`: leading axes are merged into one, or axes of extent 1 are put in
  /// front. Throws `not_contiguous` where merging would take a copy.
  template <int N>
  [[nodiscard]] any_view fold() const {
    static_assert(N >= 1 && N <= max_rank, "devspan: fold needs a rank from 1 to max_rank (16)");
    return folded(N);
  }

 private:
  void set_axes(dims_ref shape, dims_ref strides) noexcept {
    for (int axis = 0; axis < shape.size(); ++axis) {
      shape_[axis] = shape[axis];
      strides_[axis] = strides[axis];
    }
  }

  [[nodiscard]] any_view folded(int rank) const {
    any_view result = *this;
    result.rank_ = rank;
    const int surplus = rank_ - rank;
    for (int axis = 0; axis < rank; ++axis) {
      result.shape_[axis] = axis + surplus < 0 ? 1 : shape_[axis + surplus];
    }
    if (surplus > 0) result.shape_[0] = detail::require_count({shape_, surplus + 1}, 1);
    if (!detail::reshaped_strides(shape(), strides(), result.shape(), result.strides_)) {
      detail::fail(errc::not_contiguous, "cannot merge the first ", surplus + 1, " axes of shape ",
                   detail::tuple_of{shape()}, " with strides ", detail::tuple_of{strides()},
                   "; make a contiguous copy first");
    }
    return result;
  }

  std::uintptr_t address_;
  devspan::dtype dtype_;
  int rank_;
  bool read_only_;
  index_t shape_[max_rank];
  index_t strides_[max_rank];
};

namespace detail {

inline footprint footprint_of(const any_view& view) noexcept {
  return {view.address(), view.dtype().size_bytes(), view.shape(), view.strides()};
}

/// A view as part of a message: "(shape (3, 4), cuda:0)".
struct summary {
  const any_view& view;
};

inline void append(std::string& text, summary part) {
  text += concat("(shape ", tuple_of{part.view.shape()}, ", ", access::where(part.view), ")");
}

/// What a typed view demands of its source.
struct demands {
  flavor kind;
  dtype type;
  uintptr alignment;
  int rank;
  bool writes;
};

template <class View, class T = typename View::element_type>
DEVSPAN_DETAIL_LOCAL inline constexpr demands demands_of{
    view_traits<View>::kind, dtype_of<T>, alignof(T), View::rank(), !std::is_const_v<T>};

[[noreturn]] DEVSPAN_DETAIL_COLD inline void fail_dtype(const any_view& view,
                                                        const demands& wanted) {
  constexpr const char* names[] = {"device_span", "contiguous_view", "strided_view", "host_view"};
  std::string remedy = "convert the array";
  if (const char* spelling = cpp_spelling(view.dtype())) {
    remedy +=
        concat(" or use ", names[static_cast<int>(wanted.kind)], wanted.writes ? "<" : "<const ",
               spelling, wanted.kind == flavor::span ? "" : concat(", ", view.rank()).c_str(), ">");
  }
  if (wanted.type.kind == dtype_kind::opaque) remedy = "specialise dtype_traits for your type";
  fail(errc::dtype_mismatch, "expected ", type_name{wanted.type}, " elements, got ",
       type_name{view.dtype()}, " ", summary{view}, "; ", remedy.c_str());
}

inline void require_device_access(const any_view& view) {
  if (access::where(view).for_device) return;
  fail(errc::wrong_memory, "expected GPU memory, got data on the host ", summary{view},
       "; move it to the GPU, or use a host_view");
}

/// Every check that needs no driver.
inline void require_viewable(const any_view& view, const demands& wanted) {
  if (wanted.kind != flavor::host) {
    require_device_access(view);
  } else if (!access::where(view).for_host) {
    fail(errc::wrong_memory, "expected host memory, got data on the GPU ", summary{view},
         "; copy it to the host, or use a device view");
  }
  if (view.dtype() != wanted.type) fail_dtype(view, wanted);
  if (wanted.kind != flavor::span && view.rank() != wanted.rank) {
    fail(errc::rank_mismatch, "expected rank ", wanted.rank, ", got rank ", view.rank(), " ",
         summary{view}, "; reshape the array");
  }
  if (wanted.writes && view.read_only()) {
    fail(errc::read_only,
         "expected writable data, got an array that is read-only or flagged as a copy ",
         summary{view}, "; use a view of const elements, or pass a writable array");
  }
  if (view.empty()) return;

  require_aligned(view.address(), wanted.alignment, nullptr);
  if (wanted.writes) {
    const overlap found = find_self_overlap(view.shape(), view.strides());
    if (found != overlap::no) {
      fail(errc::overlap, "expected distinct elements to write to, got shape ",
           tuple_of{view.shape()}, " with strides ", tuple_of{view.strides()}, ", whose axes ",
           found == overlap::yes ? "overlap" : "may overlap",
           "; use a view of const elements, or pass a copy");
    }
  }
  if (wanted.kind <= flavor::contiguous) require_row_major(view.shape(), view.strides());
}

/// The typed view of one that passed `require_viewable`.
template <class View>
View assume(const any_view& view) noexcept {
  using traits = view_traits<View>;
  auto shape = dims<View::rank()>::filled(view.size());
  auto strides = dims<View::rank()>::filled(1);
  for (int axis = 0; traits::kind != flavor::span && axis < View::rank(); ++axis) {
    shape[axis] = view.shape()[axis];
    strides[axis] = view.strides()[axis];
  }
  return access::make<View>(reinterpret_cast<typename View::element_type*>(view.address()), shape,
                            strides, traits::is_host ? on_host(view.kind()) : access::where(view));
}

}  // namespace detail

template <class View>
View any_view::as() const {
  static_assert(
      detail::view_traits<View>::is_view,
      "devspan: as<View>() needs a device_span, strided_view, contiguous_view or host_view");
  detail::require_viewable(*this, detail::demands_of<View>);
  return detail::assume<View>(*this);
}

DEVSPAN_DETAIL_END_SHARED
