// Whether an argument fits a parameter, and if not, why. These are the rules for every caller.
#pragma once

#include <string>

#include "devspan/binding/description.hpp"
#include "devspan/binding/value.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::binding {

/// From the worst to the best. `packed` is an array whose last axis stands for an element's lanes.
enum class fit : std::uint8_t { none, packed, converted, exact };

/// The least and the greatest value of an integer type.
constexpr index_t least_of(dtype type) noexcept {
  if (type.kind != dtype_kind::signed_integer) return 0;
  return -(index_max >> (64 - type.bits)) - 1;
}
constexpr uintptr greatest_of(dtype type) noexcept {
  if (type.kind == dtype_kind::boolean) return 1;  // an enum's
  return ~uintptr{0} >> (64 - type.bits + (type.kind == dtype_kind::signed_integer ? 1 : 0));
}

inline bool is_in_range(const value& given, dtype type) noexcept {
  if (given.is == form::large_integer) return given.bits <= greatest_of(type);
  return given.integer < 0 ? given.integer >= least_of(type)
                           : magnitude(given.integer) <= greatest_of(type);
}

/// A number converts to a wider kind, and a float rounds. An integer must be in range.
inline fit fit_of_number(const value& given, const parameter& wanted) noexcept {
  if (given.is < form::boolean || given.is > form::complex) return fit::none;
  const category kind = given.is == form::boolean    ? category::boolean
                        : given.is == form::floating ? category::floating
                        : given.is == form::complex  ? category::complex
                                                     : category::integer;
  if (kind != wanted.holds) return kind < wanted.holds ? fit::converted : fit::none;
  if (kind == category::integer) return is_in_range(given, wanted.type) ? fit::exact : fit::none;
  if (kind != category::floating || wanted.type.bits >= 64) return fit::exact;
  const double rounded = static_cast<float>(given.real);
  const bool is_changed = wanted.type.bits < 32 || rounded < given.real || rounded > given.real;
  return is_changed ? fit::converted : fit::exact;
}

/// For an argument that is no list, or for one item of a list.
inline fit fit_of_item(const value& given, const parameter& wanted) noexcept {
  if (given.is == form::array) {
    const any_view& view = given.array->view;
    if (given.array->is_tracked && !wanted.takes_tracked) return fit::none;
    if (wanted.spec == nullptr) return fit::exact;
    if (find_misfit(view, *wanted.spec)) return fit::none;
    return wanted.spec->takes_as_it_is(view.dtype()) ? fit::exact : fit::packed;
  }
  if (given.is == form::unread) return fit::converted;
  if (wanted.is_number() && given.is != form::bytes) return fit_of_number(given, wanted);
  return given.is > form::none ? fit::exact : fit::none;  // it was read as what is wanted
}

inline fit fit_of(const value& given, const parameter& wanted) noexcept {
  if (given.is == form::none) return wanted.is_optional ? fit::exact : fit::none;
  if (given.is == form::foreign) return fit::exact;
  if (given.is != form::list) return fit_of_item(given, wanted);
  if (given.size < wanted.least_items || given.size > wanted.most_items) return fit::none;
  fit worst = fit::exact;
  for (index_t at = 0; at < given.size && worst != fit::none; ++at) {
    worst = smaller(worst, fit_of_item(given.items[at], wanted));
  }
  return worst;
}

/// What one item must be, as part of a message.
DEVSPAN_DETAIL_COLD inline std::string expected_item(const parameter& wanted) {
  if (wanted.is_number()) return "a scalar that converts to " + wanted.type.name();
  if (wanted.holds == category::bytes) return concat("a buffer of ", wanted.takes_bytes, " bytes");
  return wanted.is_array() ? "an array" : "a string";
}

/// Throws if a list's length does not fit. Its items need not have been read.
inline void require_length(index_t size, const parameter& wanted) {
  if (size >= wanted.least_items && size <= wanted.most_items) return;
  fail(errc::dtype_mismatch, "expected a list of ", wanted.least_items > 0 ? "" : "at most ",
       wanted.most_items, " items, got ", size,
       wanted.most_items == max_list_items ? "; pass an array instead" : "");
}

/// The position of the first item of a list that does not fit.
DEVSPAN_DETAIL_COLD inline index_t first_misfit(const value& list,
                                                const parameter& wanted) noexcept {
  index_t at = 0;
  while (at < list.size && fit_of_item(list.items[at], wanted) != fit::none) ++at;
  return at;
}

}  // namespace detail::binding
DEVSPAN_DETAIL_END
