// Which of a call's arguments a fault belongs to. A view made by slicing still points into it.
#pragma once

#include <iterator>
#include <string>
#include <vector>

#include "devspan/core/fault.hpp"
#include "devspan/driver/participants.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

struct suspect {
  std::string name;  ///< such as "argument 'x': "
  any_view view;
  bool is_mutable;

  /// 0 if the faulty view cannot have come from this one, and more the more surely it did.
  [[nodiscard]] int likeness(const fault& bad) const {
    const bool has_its_start = view.address() == bad.data;
    const dims_ref no_axes{bad.shape, 0};
    const footprint first_byte{bad.data, 1, no_axes, no_axes};
    const bool holds_it =
        !view.empty() && find_overlap(footprint_of(view), first_byte) != overlap::no;
    if (!(has_its_start || holds_it) || (bad.is_mutable && !is_mutable)) return 0;
    const bool has_its_shape = any_dims(view.shape()) == any_dims(dims_ref{bad.shape, bad.rank});
    return 1 + (has_its_start && has_its_shape ? 2 : 0) + (bad.is_mutable == is_mutable ? 1 : 0);
  }
};

using suspects = std::vector<suspect>;

/// The name of the first of the likeliest. It is empty if the fault belongs to none.
template <class Suspects>
std::string name_of_culprit(const Suspects& all, const fault& bad) {
  std::string name;
  int best = 0;
  for (const suspect& each : all) {
    const int likeness = each.likeness(bad);
    if (likeness > best) name = each.name;
    best = larger(best, likeness);
  }
  return name;
}

template <class T, class = void>
inline constexpr bool has_begin = false;
template <class T>
inline constexpr bool has_begin<T, decltype(void(std::begin(some<const T>())))> = true;

/// Adds the views and arrays that one argument is or holds.
template <class Argument>
void add_suspects([[maybe_unused]] suspects& found, [[maybe_unused]] int position,
                  [[maybe_unused]] const Argument& argument) {
  if constexpr (is_operand<Argument>) {
    const any_view view = view_of(argument);
    found.push_back({concat("argument ", position, ": "), view, !view.read_only()});
  } else if constexpr (holds_operands<Argument> && is_optional<Argument>) {
    if (argument) detail::add_suspects(found, position, *argument);
  } else if constexpr (holds_operands<Argument> && has_begin<Argument>) {
    for (const auto& each : argument) detail::add_suspects(found, position, each);
  }
}

/// The views and arrays among some arguments, each named by its argument's position.
template <class... Arguments>
suspects suspects_among(const Arguments&... arguments) {
  suspects found;
  [[maybe_unused]] int position = 0;
  (detail::add_suspects(found, position++, arguments), ...);
  return found;
}

}  // namespace detail
DEVSPAN_DETAIL_END
