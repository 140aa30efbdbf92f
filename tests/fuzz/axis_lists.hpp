// Reduces a view along arbitrary lists of axes, into results of arbitrary shapes. Exactly the bad
// ones must be refused, with the documented code and nothing written, and the rest must be right.
#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "devspan/reductions.hpp"
#include "fuzz/input.hpp"

namespace fuzz {

using byte_view = devspan::host_view<const std::uint8_t, devspan::any_rank>;
using integers = std::vector<index_t>;

/// Whether each axis is in the list, or nothing if the list is bad.
inline std::optional<std::vector<bool>> listed_axes(const integers& list, int rank) {
  std::vector<bool> is_listed(static_cast<std::size_t>(rank));
  for (const index_t given : list) {
    if (given < -rank || given >= rank) return std::nullopt;
    const auto axis = static_cast<std::size_t>(given < 0 ? given + rank : given);
    if (is_listed[axis]) return std::nullopt;
    is_listed[axis] = true;
  }
  return is_listed;
}

/// The elements that go into each result, all in row-major order.
inline std::vector<integers> groups_of(const byte_view& x, const std::vector<bool>& is_reduced,
                                       index_t results) {
  std::vector<integers> groups(static_cast<std::size_t>(results));
  for (index_t element = 0; element < x.size(); ++element) {
    index_t inner = x.size();
    index_t offset = 0;
    index_t result = 0;
    for (int axis = 0; axis < x.rank(); ++axis) {
      inner /= x.extent(axis);
      const index_t index = element / inner % x.extent(axis);
      offset += index * x.stride(axis);
      if (!is_reduced[static_cast<std::size_t>(axis)]) result = result * x.extent(axis) + index;
    }
    groups[static_cast<std::size_t>(result)].push_back(x.data()[offset]);
  }
  return groups;
}

/// The size of a shape that is small, even without its extents of 0.
template <class Shape>
std::optional<index_t> small_size(const Shape& shape) {
  constexpr index_t limit = 2048;
  index_t room = limit;
  index_t size = 1;
  for (const index_t extent : shape) {
    if (extent < 0 || extent > room) return std::nullopt;
    room /= std::max<index_t>(extent, 1);
    size *= extent;
  }
  return size;
}

/// What a list of axes makes of a view's shape. A bad list reduces none.
struct reduced_shape {
  reduced_shape(const byte_view& x, const std::optional<std::vector<bool>>& is_reduced) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      const bool goes = is_reduced && (*is_reduced)[static_cast<std::size_t>(axis)];
      kept.push_back(goes ? 1 : x.extent(axis));
      if (!goes) left_out.push_back(x.extent(axis));
      reduces_an_empty_axis = reduces_an_empty_axis || (goes && x.extent(axis) == 0);
    }
  }

  /// Usually one of the two right shapes for the result.
  integers draw(input& in) const {
    const int form = in.byte() % 5;
    if (form == 4) return in.list(static_cast<int>(kept.size()));
    return form < 2 ? kept : left_out;
  }

  integers kept;
  integers left_out;
  bool reduces_an_empty_axis = false;
};

/// Calls `argmax` or `sum`, and returns the code of its refusal, if any.
inline std::optional<devspan::errc> try_reducing(bool wants_place, const byte_view& x,
                                                 const integers& list, const integers& shape,
                                                 integers& found) {
  const integers untouched = found;
  const auto result = devspan::make_host_view<index_t, devspan::any_rank>(found.data(), shape);
  try {
    if (wants_place) {
      devspan::argmax(x, devspan::along{list}, result);
    } else {
      devspan::sum(x, devspan::along{list}, result);
    }
    return std::nullopt;
  } catch (const devspan::error& refusal) {
    expect(found == untouched);
    return refusal.code();
  }
}

inline void reduce_along_any_list(const byte_view& x, input& in) {
  using devspan::errc;
  if (!small_size(x.shape())) return;
  integers list = in.list(in.byte() % 4);
  for (index_t& axis : list) {
    if (axis > 0 && in.byte() % 2 == 0) axis -= x.rank();
  }
  const auto is_reduced = listed_axes(list, x.rank());
  const reduced_shape right(x, is_reduced);
  const integers shape = right.draw(in);
  const std::optional<index_t> size = small_size(shape);
  if (!size || std::max(shape.size(), list.size()) > devspan::max_rank) return;

  integers found(static_cast<std::size_t>(*size), -1);
  const bool wants_place = in.byte() % 2 == 0;
  const std::optional<errc> refusal = try_reducing(wants_place, x, list, shape, found);
  if (!is_reduced || (wants_place && right.reduces_an_empty_axis)) {
    return expect(refusal == errc::invalid_argument);
  }
  if (shape != right.kept && shape != right.left_out) {
    return expect(refusal == errc::shape_mismatch || refusal == errc::rank_mismatch);
  }
  integers expected;
  for (const integers& group : groups_of(x, *is_reduced, *size)) {
    expected.push_back(wants_place ? std::max_element(group.begin(), group.end()) - group.begin()
                                   : std::accumulate(group.begin(), group.end(), index_t{0}));
  }
  expect(!refusal && found == expected);
}

}  // namespace fuzz
