// Cuts a plan that is too large for one launch, or for one buffer, into pieces.
#pragma once

#include "devspan/engine/plan.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The most elements in one launch of a kernel with 32-bit indices.
inline constexpr index_t max_launch_size = index_t{1} << 30;

/// Which axis `for_each_piece` cuts: the longest spoils no operand's locality, and the slowest
/// keeps a dense leader dense.
enum class cut_along : bool { longest, slowest };

/// Any callable that takes a plan.
struct piece_visitor {
  const void* self;
  void (*call)(const void* self, const plan& piece);
};

/// How much of `axis` a piece of `limit` elements can hold; at least one index.
inline index_t piece_extent(const plan& whole, int axis, index_t limit) noexcept {
  const index_t fitting = larger<index_t>(limit / (whole.size() / whole.extents[axis]), 1);
  return fitting > 128 ? fitting - fitting % 128 : fitting;  // keeps the operands' alignment
}

// NOLINTNEXTLINE(misc-no-recursion): one level for each axis
DEVSPAN_DETAIL_PLANNING inline void cut_up(const plan& whole, index_t limit, cut_along rule,
                                           piece_visitor visit) {
  const index_t size = whole.size();
  if (size <= limit) return visit.call(visit.self, whole);
  int axis = whole.rank - 1;
  for (int other = 0; rule == cut_along::longest && other < whole.rank; ++other) {
    if (whole.extents[other] > whole.extents[axis]) axis = other;
  }
  const index_t extent = whole.extents[axis];
  const index_t step = piece_extent(whole, axis, limit);
  for (index_t start = 0; start < extent; start += step) {
    plan piece = whole;
    piece.restrict_axis(axis, start, smaller(step, extent - start));
    piece.normalize();
    cut_up(piece, limit, rule, visit);
  }
}

/// Calls `visit` with plans of at most `limit` elements that together cover `whole`.
template <class Visit>
void for_each_piece(const plan& whole, index_t limit, cut_along rule, const Visit& visit) {
  if (whole.size() <= limit) return visit(whole);
  cut_up(whole, limit, rule, {&visit, [](const void* self, const plan& piece) {
                                (*static_cast<const Visit*>(self))(piece);
                              }});
}

}  // namespace detail
DEVSPAN_DETAIL_END
