// A bound call in debug mode, whose faults are traced to its arguments' names.
#pragma once

#include <optional>

#include "devspan/binding/caller.hpp"
#include "devspan/launch/fault_watch.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::binding {

inline suspects suspects_of(const caller& from) {
  suspects found;
  from.for_each_array([&](const array_value& array, int position) {
    const bool is_mutable = from.chosen->parameters[position].use != usage::reads;
    found.push_back(
        {concat("argument '", from.chosen->names[position], "': "), array.view, is_mutable});
  });
  return found;
}

inline std::string title_of(const caller& from) { return concat(from.running->name, "(): "); }

/// Calls `body`. It also finds the faults of kernels that `body` starts by itself on the call's
/// stream.
template <class Body>
void run_watched(const caller& from, fault_watch::note_finder find_notes, const Body& body) {
  const suspects arguments = suspects_of(from);
  try {
    std::optional<fault_watch> watch;
    if (const array_value* leader = from.leading_array()) {
      const placement& where = access::where(leader->view);
      watch.emplace(resolve(where.stream, where), arguments, find_notes, title_of(from));
    }
    body();
    if (watch) watch->finish();
  } catch (const fault_error& found) {
    throw fault_error(found.bad, name_of_culprit(arguments, found.bad));
  }
}

}  // namespace detail::binding
DEVSPAN_DETAIL_END
