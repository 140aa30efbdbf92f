// The view operations, as checked arithmetic on a shape, its strides and an offset.
#pragma once

#include "devspan/core/any_dims.hpp"
#include "devspan/views/requirements.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {

/// Replaces the one -1 that `shape` may have, and checks that it then holds `count` elements.
DEVSPAN_HOST_DEVICE inline void infer_extent(dims_ref wanted, index_t count, index_t* shape) {
  int unknown = -1;
  for (int axis = 0; axis < wanted.size(); ++axis) {
    const bool is_unknown = wanted[axis] == -1 && unknown < 0;
    DEVSPAN_DETAIL_REQUIRE(
        wanted[axis] >= 0 || is_unknown, errc::invalid_argument,
        "expected a shape with one -1 at most and no other negative extent, got ",
        tuple_of{wanted});
    if (is_unknown) unknown = axis;
    shape[axis] = is_unknown ? 1 : wanted[axis];
  }
  const index_t known = require_count({shape, wanted.size()}, 1);
  DEVSPAN_DETAIL_REQUIRE(unknown < 0 || known > 0, errc::invalid_argument,
                         "cannot infer the -1 in shape ", tuple_of{wanted},
                         " beside an extent of 0; give every extent");
  DEVSPAN_DETAIL_REQUIRE(unknown < 0 ? known == count : count % known == 0, errc::shape_mismatch,
                         "expected a shape that holds ", count, " elements, got ",
                         tuple_of{wanted});
  if (unknown >= 0) shape[unknown] = count / known;
}

/// Recounts a layout of `from`-byte elements in `to`-byte elements. The rank is at least 1.
DEVSPAN_HOST_DEVICE inline void rescale(int rank, index_t* shape, index_t* strides, index_t from,
                                        index_t to) {
  const int last = rank - 1;
  const bool is_empty = element_count({shape, rank}) == 0;
  DEVSPAN_DETAIL_REQUIRE(is_empty || shape[last] == 1 || strides[last] == 1, errc::not_contiguous,
                         "expected a dense last axis to change the element size, got stride ",
                         strides[last], "; make a contiguous copy");
  const index_t row_bytes = require_count({shape + last, 1}, from) * from;
  DEVSPAN_DETAIL_REQUIRE(row_bytes % to == 0, errc::shape_mismatch,
                         "expected a last axis that is a whole number of ", to,
                         "-byte elements, got ", row_bytes, " bytes; slice it first");
  shape[last] = row_bytes / to;
  strides[last] = 1;
  for (int axis = 0; axis < last; ++axis) {
    const index_t bytes = wrapping_product(strides[axis], from);
    DEVSPAN_DETAIL_REQUIRE(is_empty || shape[axis] == 1 || bytes % to == 0, errc::misaligned,
                           "expected strides that are multiples of ", to, " bytes, got ", bytes,
                           " on axis ", axis, "; make a contiguous copy");
    strides[axis] = bytes / to;
  }
}

/// Writes the `rank` axes that result from merging leading axes, or from adding some of extent 1.
DEVSPAN_HOST_DEVICE inline void fold_axes(dims_ref shape, dims_ref strides, int rank,
                                          index_t* new_shape, index_t* new_strides,
                                          [[maybe_unused]] const char* name) {
  const int surplus = shape.size() - rank;
  for (int axis = 0; axis < rank; ++axis) {
    new_shape[axis] = axis + surplus < 0 ? 1 : shape[axis + surplus];
  }
  if (surplus > 0) new_shape[0] = checked_count({shape.data(), surplus + 1}, 1);
  DEVSPAN_DETAIL_REQUIRE(new_shape[0] >= 0, errc::overflow, named{name}, "cannot merge the first ",
                         surplus + 1, " axes of shape ", tuple_of{shape},
                         ", whose product is 2^63 or more; check the shape");
  const bool needs_no_copy = reshaped_strides(shape, strides, {new_shape, rank}, new_strides);
  DEVSPAN_DETAIL_REQUIRE(needs_no_copy, errc::not_contiguous, named{name},
                         "cannot merge the first ", surplus + 1, " axes of shape ", tuple_of{shape},
                         " with strides ", tuple_of{strides}, "; make a contiguous copy first");
}

/// `N` less one axis.
template <int N>
inline constexpr int rank_below = N > 0 ? N - 1 : N;

/// The one implementation of the operations, behind every kind of view. `N` may be `any_rank`.
template <int N>
struct geometry {
  dims<N> shape;
  dims<N> strides;
  index_t offset;  ///< of the new first element; 0 if there is none, as the pointer may be null

  [[nodiscard]] DEVSPAN_HOST_DEVICE geometry sliced(int given_axis, index_t start, index_t stop,
                                                    index_t step) const {
    const int axis = require_axis(given_axis, rank());
    DEVSPAN_DETAIL_REQUIRE(step > 0, errc::invalid_argument, "expected a positive step, got ", step,
                           "; use flip to reverse an axis");
    DEVSPAN_DETAIL_REQUIRE(0 <= start && start <= stop && stop <= shape[axis], errc::out_of_bounds,
                           "expected 0 <= start <= stop <= ", shape[axis], " on axis ", given_axis,
                           ", got start ", start, " and stop ", stop);
    geometry result = *this;
    result.shape[axis] = ceil_div(stop - start, step);
    if (result.is_empty()) return result;
    result.offset = start * strides[axis];
    if (result.shape[axis] > 1) result.strides[axis] *= step;
    return result;
  }

  [[nodiscard]] DEVSPAN_HOST_DEVICE geometry<rank_below<N>> selected(int given_axis,
                                                                     index_t index) const {
    const int axis = require_axis(given_axis, rank());
    require_index(index, given_axis, shape[axis]);
    auto result = geometry<rank_below<N>>::blank(rank() - 1);
    result.offset = is_empty() ? 0 : index * strides[axis];
    for (int kept = 0; kept < rank() - 1; ++kept) {
      result.shape[kept] = kept < axis ? shape[kept] : shape[kept + 1];
      result.strides[kept] = kept < axis ? strides[kept] : strides[kept + 1];
    }
    return result;
  }

  [[nodiscard]] DEVSPAN_HOST_DEVICE geometry flipped(int given_axis) const {
    const int axis = require_axis(given_axis, rank());
    geometry result = *this;
    if (is_empty() || shape[axis] == 1) return result;
    result.offset = (shape[axis] - 1) * strides[axis];
    result.strides[axis] = -strides[axis];
    return result;
  }

  [[nodiscard]] DEVSPAN_HOST_DEVICE geometry permuted(dims_ref order) const {
    require_permutation(order, rank());
    geometry result = *this;
    for (int axis = 0; axis < rank(); ++axis) {
      const auto source = static_cast<int>(from_either_end(order[axis], rank()));
      result.shape[axis] = shape[source];
      result.strides[axis] = strides[source];
    }
    return result;
  }

  [[nodiscard]] DEVSPAN_HOST_DEVICE geometry transposed() const {
    geometry result = *this;
    for (int axis = 0; axis < rank(); ++axis) {
      result.shape[axis] = shape[rank() - 1 - axis];
      result.strides[axis] = strides[rank() - 1 - axis];
    }
    return result;
  }

  template <int M>
  [[nodiscard]] DEVSPAN_HOST_DEVICE geometry<M> reshaped(const dims<M>& wanted) const {
    geometry<M> result{wanted, wanted, 0};
    infer_extent(wanted, element_count(shape), result.shape.data());
    const bool needs_no_copy =
        reshaped_strides(shape, strides, result.shape, result.strides.data());
    DEVSPAN_DETAIL_REQUIRE(needs_no_copy, errc::not_contiguous, "cannot reshape shape ",
                           tuple_of{shape}, " with strides ", tuple_of{strides}, " to ",
                           tuple_of{wanted}, " in place; make a contiguous copy first");
    return result;
  }

  template <int M>
  [[nodiscard]] DEVSPAN_HOST_DEVICE geometry<M> folded(const char* name) const {
    static_assert(M >= 1 && M <= max_rank, "devspan: fold needs a rank from 1 to max_rank (16)");
    auto result = geometry<M>::blank(M);
    fold_axes(shape, strides, M, result.shape.data(), result.strides.data(), name);
    return result;
  }

  template <int M>
  [[nodiscard]] DEVSPAN_HOST_DEVICE geometry<M> broadcast(const dims<M>& wanted,
                                                          index_t element_size) const {
    static_assert(M == any_rank || M >= N,
                  "devspan: broadcast_to can add axes but not remove them");
    const int added = wanted.size() - rank();
    DEVSPAN_DETAIL_REQUIRE(added >= 0, errc::rank_mismatch, "cannot broadcast shape ",
                           tuple_of{shape}, " to ", tuple_of{wanted},
                           "; broadcast_to can add axes but not remove them");
    require_count(wanted, element_size);
    geometry<M> result{wanted, zeros<M>(wanted.size()), 0};
    for (int axis = 0; axis < rank(); ++axis) {
      const int target = axis + added;
      DEVSPAN_DETAIL_REQUIRE(shape[axis] == wanted[target] || shape[axis] == 1,
                             errc::shape_mismatch, "cannot broadcast shape ", tuple_of{shape},
                             " to ", tuple_of{wanted},
                             "; counting from the last axis, each extent must match or be 1");
      if (shape[axis] == wanted[target]) result.strides[target] = strides[axis];
    }
    return result;
  }

  [[nodiscard]] DEVSPAN_HOST_DEVICE geometry rescaled(index_t from, index_t to) const {
    geometry result = *this;
    if (from == to) return result;
    DEVSPAN_DETAIL_REQUIRE(rank() > 0, errc::rank_mismatch, "expected an axis to rescale from ",
                           from, "-byte to ", to,
                           "-byte elements, got rank 0; reshape the view to rank 1 first");
    rescale(rank(), result.shape.data(), result.strides.data(), from, to);
    return result;
  }

  /// The real (0) or imaginary (1) parts of complex elements, counted in parts.
  [[nodiscard]] DEVSPAN_HOST_DEVICE geometry part(int which) const {
    geometry result = *this;
    for (index_t& stride : result.strides) stride = wrapping_product(stride, 2);
    result.offset = is_empty() ? 0 : which;
    return result;
  }

  [[nodiscard]] DEVSPAN_HOST_DEVICE static geometry blank(int size) {
    return {zeros<N>(size), zeros<N>(size), 0};
  }
  [[nodiscard]] DEVSPAN_HOST_DEVICE int rank() const noexcept { return shape.size(); }
  [[nodiscard]] DEVSPAN_HOST_DEVICE bool is_empty() const noexcept {
    return element_count(shape) == 0;
  }
};

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
