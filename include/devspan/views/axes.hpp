// How a typed view stores its shape and strides: for a fixed rank, dense or not, and for any rank.
#pragma once

#include "devspan/core/any_dims.hpp"
#include "devspan/core/layout.hpp"
#include "devspan/core/placement.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail::bases {

/// A fixed rank, with any strides.
template <int N, bool ImpliedStrides>
class axes : public placed {
 public:
  /// The number of axes.
  [[nodiscard]] DEVSPAN_HOST_DEVICE static constexpr int rank() noexcept { return N; }
  /// The extents, as a copy that `auto [rows, columns] = view.shape();` takes apart. For `any_rank`
  /// it is an `any_dims`.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr dims<N> shape() const noexcept { return shape_; }
  /// The strides, in elements, as the same kind of list. The stride of an axis of extent 1, or of
  /// an empty view, means nothing.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr dims<N> strides() const noexcept { return strides_; }

 protected:
  using list = const dims<N>&;

  DEVSPAN_HOST_DEVICE constexpr axes(const placement& where, list extents, list steps) noexcept
      : placed(where), shape_(extents), strides_(steps) {}

  dims<N> shape_;
  dims<N> strides_;
};

/// A fixed rank, row-major. Kernels are spared the strides.
template <int N>
class axes<N, true> : public placed {
 public:
  /// The number of axes.
  [[nodiscard]] DEVSPAN_HOST_DEVICE static constexpr int rank() noexcept { return N; }
  /// A copy, which `auto [rows, columns] = view.shape();` takes apart.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr dims<N> shape() const noexcept { return shape_; }
  /// In elements.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr dims<N> strides() const noexcept {
    auto result = dims<N>::filled(0);
    row_major_strides(shape_, result.data());
    return result;
  }

 protected:
  using list = const dims<N>&;

  DEVSPAN_HOST_DEVICE constexpr axes(const placement& where, list extents, list /*steps*/) noexcept
      : placed(where), shape_(extents) {}

  dims<N> shape_;
};

/// A rank known at run time.
template <>
class axes<any_rank, false> : public placed {
 public:
  /// The number of axes.
  [[nodiscard]] DEVSPAN_HOST_DEVICE int rank() const noexcept { return shape_.size(); }
  /// The view's own list, or a copy if the view is a temporary.
  [[nodiscard]] DEVSPAN_HOST_DEVICE const any_dims& shape() const& noexcept { return shape_; }
  [[nodiscard]] DEVSPAN_HOST_DEVICE any_dims shape() const&& noexcept { return shape_; }
  /// In elements. The stride of an axis of extent 1, or of an empty view, means nothing.
  [[nodiscard]] DEVSPAN_HOST_DEVICE const any_dims& strides() const& noexcept { return strides_; }
  [[nodiscard]] DEVSPAN_HOST_DEVICE any_dims strides() const&& noexcept { return strides_; }

 protected:
  using list = dims_ref;

  DEVSPAN_HOST_DEVICE axes(const placement& where, list extents, list steps) noexcept
      : placed(where), shape_(access{}, extents), strides_(access{}, steps) {}

  any_dims shape_;
  any_dims strides_;
};

}  // namespace detail::bases
DEVSPAN_DETAIL_END_SHARED
