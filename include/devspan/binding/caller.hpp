// All that the dispatcher asks of whoever is calling: Python, or XLA.
#pragma once

#include "devspan/binding/description.hpp"
#include "devspan/binding/value.hpp"
#include "devspan/memory/bound_call.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::binding {

class caller : public bound_call, public result_sink {
 public:
  /// Pairs the arguments with an overload's parameters. False if their count or names do not fit.
  virtual bool bind(const overload& candidate) = 0;

  /// The argument for one parameter of the overload that was last bound. Parameters are read in
  /// order. An array is imported only once, however many overloads ask for it.
  virtual value read(const overload& candidate, int position, bool may_convert) = 0;

  /// Throws the reason why `bind` was false.
  [[noreturn]] virtual void explain_binding(const overload& candidate) = 0;

  /// Throws the reason why the argument that was last read does not fit.
  [[noreturn]] virtual void explain(const overload& candidate, int position,
                                    const value& given) = 0;

  /// Makes the checks that ask the driver, and keeps the array alive for as long as `wanted` needs.
  virtual void admit(array_value& array, const parameter& wanted) = 0;

  /// Called once every argument is admitted, just before the function runs.
  virtual void commit() = 0;

  /// So many of the first positions have the same argument in every overload.
  int fixed_positions = 0;

  /// The call that is running, or null while none has been chosen.
  const function* running = nullptr;
  const overload* chosen = nullptr;
  const value* arguments = nullptr;

  /// Calls `visit(array, position)` for each array of the chosen call.
  template <class Visit>
  void for_each_array(const Visit& visit) const {
    for (int position = 0; position < chosen->arity; ++position) {
      const value& given = arguments[position];
      if (given.is == form::array) visit(*given.array, position);
      if (given.is != form::list || !chosen->parameters[position].is_array()) continue;
      for (index_t item = 0; item < given.size; ++item) visit(*given.items[item].array, position);
    }
  }

  /// The device array whose stream is the call's: the first that is written, else the first.
  /// An empty one counts only if there is no other.
  [[nodiscard]] array_value* leading_array() const {
    array_value* leader = nullptr;
    int leaders_claim = 0;
    for_each_array([&](array_value& array, int position) {
      if (!access::where(array.view).for_device) return;
      const bool is_written = chosen->parameters[position].use == usage::writes;
      const int claim = array.view.empty() ? 1 : is_written ? 3 : 2;
      if (claim > leaders_claim) leader = &array;
      leaders_claim = larger(claim, leaders_claim);
    });
    return leader;
  }

 protected:
  ~caller() = default;

  /// Where the caller works, for a call that has no device array.
  [[nodiscard]] virtual stream_ref stream_without_arrays() = 0;

  [[nodiscard]] placement call_placement() {
    const array_value* leader = leading_array();
    if (leader == nullptr) return placement_for(stream_without_arrays(), unknown_device);
    const placement& where = access::where(leader->view);
    return place_on(resolve(where.stream, where));
  }

  void add_arrays_to(participant_set& operands) final {
    const array_value* leader = leading_array();
    if (leader == nullptr) return operands.add(any_view().on(stream_without_arrays()));
    operands.add(leader->view);
    for_each_array([&](const array_value& array, int /*position*/) {
      if (access::where(array.view).for_device) operands.add(array.view);
    });
  }
};

}  // namespace detail::binding
DEVSPAN_DETAIL_END
