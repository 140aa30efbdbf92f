// The first step at the border: an untrusted description becomes an `any_view` whose arithmetic
// cannot overflow.
#pragma once

#include <cstdint>

#include "devspan/views/any_view.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// What a source says about its memory.
struct raw_view {
  std::uintptr_t address = 0;
  dtype type;
  int rank = 0;
  const index_t* shape = nullptr;
  const index_t* strides = nullptr;  ///< null for row-major
  bool strides_in_bytes = false;
  bool read_only = false;
  placement where;
};

inline void require_rank(index_t rank) {
  if (rank < 0) fail(errc::invalid_argument, "expected a rank of 0 or more, got rank ", rank);
  if (rank > max_rank) {
    fail(errc::unsupported, "expected a rank of at most ", max_rank, ", got rank ", rank,
         "; merge some axes");
  }
}

/// Checks that the view's bytes fit an `index_t` and do not run off either end of the addresses.
inline void require_addressable(const any_view& view) {
  const footprint bytes = footprint_of(view);
  const uintptr element_size = magnitude(bytes.element_size);
  uintptr room = magnitude(index_max) - element_size;
  bool fits = true;
  for (int axis = 0; fits && axis < view.rank(); ++axis) {
    if (bytes.shape[axis] == 1) continue;
    fits = product_fits(magnitude(bytes.strides[axis]), element_size, room) &&
           product_fits(bytes.step(axis), bytes.last_index(axis), room);
    room -= bytes.step(axis) * bytes.last_index(axis);
  }
  if (fits && bytes.first_byte() <= bytes.address && bytes.address < bytes.last_byte() + 1) return;
  fail(errc::overflow, "expected a view inside the address space, got shape ",
       tuple_of{view.shape()}, " with strides ", tuple_of{view.strides()}, " at ",
       hex{view.address()}, "; check the address, and the strides' unit");
}

inline any_view describe(const raw_view& source) {
  require_rank(source.rank);
  if (source.rank > 0 && source.shape == nullptr) {
    fail(errc::invalid_argument, "expected a shape for rank ", source.rank, ", got a null shape");
  }
  const dims_ref shape{source.shape, source.rank};
  const index_t element_size = source.type.size_bytes();
  const bool is_empty = require_count(shape, element_size) == 0;

  index_t strides[max_rank];
  if (source.strides == nullptr) row_major_strides(shape, strides);
  const bool counts_bytes = source.strides != nullptr && source.strides_in_bytes;
  for (int axis = 0; counts_bytes && axis < source.rank; ++axis) {
    if (source.strides[axis] % element_size != 0 && shape[axis] > 1 && !is_empty) {
      fail(errc::misaligned, "expected byte strides that are multiples of the element's ",
           element_size, " bytes, got ", tuple_of{{source.strides, source.rank}},
           "; check the element type, or make a contiguous copy");
    }
    strides[axis] = source.strides[axis] / element_size;
  }
  const bool is_as_given = source.strides != nullptr && !counts_bytes;

  any_view view(access{}, source.address, source.type, shape,
                {is_as_given ? source.strides : strides, source.rank}, source.read_only,
                source.where);
  if (is_empty) return view;
  if (source.address == 0) {
    fail(errc::invalid_argument, "expected the address of shape ", tuple_of{shape},
         ", got a null pointer; check that the allocation succeeded");
  }
  require_addressable(view);
  return view;
}

}  // namespace detail
DEVSPAN_DETAIL_END
