// The check that two views share no memory.
#pragma once

#include "devspan/views/any_view.hpp"

DEVSPAN_DETAIL_BEGIN

/// Throws `overlap` if a byte belongs to both views. Interleaved views with nothing in common
/// pass. The work is bounded: a pair too intricate to decide is refused, never let through.
DEVSPAN_DETAIL_OUTLINED inline void require_disjoint(const any_view& a, const any_view& b,
                                                     const char* name = nullptr) {
  using namespace detail;
  if (a.empty() || b.empty()) return;
  const overlap found = find_overlap(footprint_of(a), footprint_of(b));
  if (found == overlap::no) return;
  fail(errc::overlap, named{name}, "expected views with no byte in common, got two that ",
       found == overlap::yes ? "overlap" : "may overlap", ": shape ", tuple_of{a.shape()},
       " with strides ", tuple_of{a.strides()}, " at ", hex{a.address()}, ", and shape ",
       tuple_of{b.shape()}, " with strides ", tuple_of{b.strides()}, " at ", hex{b.address()},
       "; copy one of them first");
}

DEVSPAN_DETAIL_END
