// The small checks that typed views make of their arguments, each with its message.
#pragma once

#include "devspan/core/layout.hpp"
#include "devspan/core/placement.hpp"
#include "devspan/core/precondition.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {

/// A negative axis counts from the end.
DEVSPAN_HOST_DEVICE constexpr index_t from_either_end(index_t axis, int rank) noexcept {
  return axis < 0 ? axis + rank : axis;
}

/// Returns the axis, counted from the front.
DEVSPAN_HOST_DEVICE constexpr int require_axis(index_t axis, int rank) {
  DEVSPAN_DETAIL_REQUIRE(axis >= -rank && axis < rank, errc::invalid_argument, "expected ", -rank,
                         " <= axis < ", rank, " for rank ", rank, ", got axis ", axis);
  return static_cast<int>(from_either_end(axis, rank));
}

DEVSPAN_HOST_DEVICE inline void require_permutation(dims_ref order, int rank) {
  DEVSPAN_DETAIL_REQUIRE(order.size() == rank, errc::rank_mismatch, "expected an order of ", rank,
                         " axes, got ", tuple_of{order});
  unsigned seen = 0;
  for (const index_t given : order) {
    const index_t axis = from_either_end(given, rank);
    DEVSPAN_DETAIL_REQUIRE(axis >= 0 && axis < rank && (seen >> axis & 1U) == 0,
                           errc::invalid_argument, "expected each axis from 0 to ", rank - 1,
                           " once, got ", tuple_of{order});
    seen |= 1U << axis;
  }
}

DEVSPAN_HOST_DEVICE inline void require_index(index_t index, [[maybe_unused]] int axis,
                                              index_t extent) {
  DEVSPAN_DETAIL_REQUIRE(index >= 0 && index < extent, errc::out_of_bounds,
                         "expected 0 <= index < ", extent, " on axis ", axis, ", got ", index);
}

DEVSPAN_HOST_DEVICE inline void require_host_access(const placement& where) {
  DEVSPAN_DETAIL_REQUIRE(where.for_host, errc::wrong_memory,
                         "expected memory that the host can read, got GPU memory (", where,
                         "); index it in a kernel, or copy it to a host_view");
}

DEVSPAN_HOST_DEVICE inline void require_aligned(uintptr address, uintptr alignment,
                                                [[maybe_unused]] const char* name) {
  DEVSPAN_DETAIL_REQUIRE((address & (alignment - 1)) == 0, errc::misaligned, named{name},
                         "expected an address that is a multiple of ", alignment, " bytes, got ",
                         hex{address}, "; check the offset, or copy the data to a new array");
}

/// The same for an alignment that the user chose.
DEVSPAN_HOST_DEVICE inline void require_alignment_of(uintptr address, index_t bytes,
                                                     const char* name) {
  DEVSPAN_DETAIL_REQUIRE(bytes > 0 && (bytes & (bytes - 1)) == 0, errc::invalid_argument,
                         named{name}, "expected an alignment that is a power of two, got ", bytes);
  require_aligned(address, magnitude(bytes), name);
}

DEVSPAN_HOST_DEVICE inline void require_row_major(dims_ref shape, dims_ref strides,
                                                  [[maybe_unused]] const char* name = nullptr) {
  DEVSPAN_DETAIL_REQUIRE(
      is_row_major(shape, strides),
      advice{remedy::make_contiguous, "make a contiguous copy, or use a strided_view"},
      errc::not_contiguous, named{name}, "expected contiguous row-major data, got shape ",
      tuple_of{shape}, " with strides ", tuple_of{strides});
}

/// `expected` has -1 where any extent will do.
DEVSPAN_HOST_DEVICE inline void require_extents(dims_ref shape, dims_ref expected,
                                                [[maybe_unused]] const char* name) {
  DEVSPAN_DETAIL_REQUIRE(expected.size() == shape.size(), errc::rank_mismatch, named{name},
                         "expected rank ", expected.size(), " and shape ", tuple_of{expected},
                         ", got shape ", tuple_of{shape});
  for (int axis = 0; axis < shape.size(); ++axis) {
    DEVSPAN_DETAIL_REQUIRE(expected[axis] == -1 || expected[axis] == shape[axis],
                           errc::shape_mismatch, named{name}, "expected shape ", tuple_of{expected},
                           ", got ", tuple_of{shape});
  }
}

/// The number of elements in a shape, which must have no negative extent and must not overflow.
DEVSPAN_HOST_DEVICE inline index_t require_count(dims_ref shape, index_t element_size) {
  for (const index_t extent : shape) {
    DEVSPAN_DETAIL_REQUIRE(extent >= 0, errc::invalid_argument,
                           "expected a shape with no negative extent, got ", tuple_of{shape});
  }
  const index_t count = checked_count(shape, element_size);
  DEVSPAN_DETAIL_REQUIRE(count >= 0, errc::overflow, "expected fewer than 2^63 bytes, got shape ",
                         tuple_of{shape}, " of ", element_size, "-byte elements; check the shape");
  return count;
}

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
