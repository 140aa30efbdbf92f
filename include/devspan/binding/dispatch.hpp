// The dispatcher: it chooses an overload by comparing tables, checks the arguments, and calls it.
#pragma once

#include <string>
#include <vector>

#include "devspan/binding/caller.hpp"
#include "devspan/binding/fit.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::binding {

/// An error's message without the "devspan: " that opens it.
inline const char* reason_of(const error& refusal) noexcept {
  return refusal.what() + std::char_traits<char>::length("devspan: ");
}

class dispatcher {
 public:
  dispatcher(const function& called, caller& from) noexcept : called_(called), from_(from) {}

  /// Calls the first overload that takes the arguments as they are, or else the first to which they
  /// convert. If none does, throws the reasons of those that came closest.
  void call() {
    const overload* convertible = called_.first;
    if (convertible->next != nullptr) {
      convertible = nullptr;
      learn_first_type();
      fit best = fit::none;
      for (const overload* each = called_.first; each != nullptr; each = each->next) {
        const fit found = is_ruled_out(*each) ? fit::none : match(*each, false);
        if (found == fit::exact) return run(*each);
        if (found > best) convertible = each;
        best = larger(best, found);
      }
    }
    for (const overload* each = convertible; each != nullptr; each = each->next) {
      if (match(*each, true) != fit::none) return run(*each);
    }
    refuse();
  }

 private:
  static constexpr int usual_arity = 16;
  static constexpr int unbound = -1;

  /// Reads arguments until one does not fit, whose position it leaves in `misfit_`.
  fit match(const overload& candidate, bool may_convert) {
    misfit_ = unbound;
    if (!from_.bind(candidate)) return fit::none;
    if (candidate.arity > usual_arity) many_values_.resize(magnitude(candidate.arity));
    values_ = candidate.arity > usual_arity ? many_values_.data() : few_values_;
    fit worst = fit::exact;
    for (int position = 0; position < candidate.arity; ++position) {
      const value& given = values_[position] = from_.read(candidate, position, may_convert);
      worst = smaller(worst, fit_of(given, candidate.parameters[position]));
      if (worst != fit::none) continue;
      misfit_ = position;
      break;
    }
    return worst;
  }

  /// Most overloads differ in the element type of their first array, so that is read before all.
  void learn_first_type() {
    const overload& first = *called_.first;
    const int count = smaller(first.arity, from_.fixed_positions);
    int position = 0;
    while (position < count && first.parameters[position].spec == nullptr) ++position;
    if (position == count || !from_.bind(first)) return;
    const value given = from_.read(first, position, false);
    if (given.is != form::array) return;
    known_position_ = position;
    known_type_ = given.array->view.dtype();
  }

  [[nodiscard]] bool is_ruled_out(const overload& candidate) const noexcept {
    if (known_position_ == unbound || known_position_ >= candidate.arity) return false;
    const parameter& wanted = candidate.parameters[known_position_];
    return wanted.spec != nullptr && !wanted.spec->may_take(known_type_);
  }

  void run(const overload& chosen) {
    from_.chosen = &chosen;
    from_.arguments = values_;
    from_.running = &called_;
    int admitting = unbound;
    try {
      from_.for_each_array([&](array_value& array, int position) {
        admitting = position;
        from_.admit(array, chosen.parameters[position]);
      });
      admitting = unbound;
      from_.commit();
      chosen.thunk(chosen.callable, values_, from_);
    } catch (const index_error& found) {
      throw index_error(line_for(chosen, unbound, found));
    } catch (const advised_error& refusal) {
      fail_in(admitting != unbound ? admitting : position_of(refusal.subject), refusal);
    } catch (const error& refusal) {
      fail_in(admitting, refusal);
    }
  }

  /// Which argument an error from the function's body is about, if any.
  [[nodiscard]] DEVSPAN_DETAIL_COLD int position_of(const void* address) const {
    int found = unbound;
    from_.for_each_array([&](const array_value& array, int position) {
      const bool is_it = reinterpret_cast<const void*>(array.view.address()) == address;
      if (is_it && address != nullptr && found == unbound) found = position;
    });
    return found;
  }

  [[nodiscard]] DEVSPAN_DETAIL_COLD std::string line_for(const overload& candidate, int position,
                                                         const error& refusal) const {
    if (position == unbound) return concat(called_.name, "(): ", reason_of(refusal));
    return concat(called_.name, "(): argument '", candidate.names[position],
                  "': ", reason_of(refusal));
  }

  [[noreturn]] DEVSPAN_DETAIL_COLD void fail_in(int position, const error& refusal) const {
    throw error(refusal.code(), line_for(*from_.chosen, position, refusal));
  }

  /// An overload is closer the more arguments it took, and then the more of the next one's memory
  /// and element type.
  [[nodiscard]] int closeness(errc code) const noexcept {
    const int checks_passed = code == errc::wrong_memory ? 0 : code == errc::dtype_mismatch ? 1 : 2;
    return 3 * misfit_ + checks_passed;
  }

  [[noreturn]] DEVSPAN_DETAIL_COLD void refuse() {
    std::string lines;
    errc code = errc::invalid_argument;
    int closest = 3 * unbound;
    for (const overload* each = called_.first; each != nullptr; each = each->next) {
      try {
        if (match(*each, true) != fit::none) continue;  // the caller's own code changed its mind
        misfit_ == unbound ? from_.explain_binding(*each)
                           : from_.explain(*each, misfit_, values_[misfit_]);
      } catch (const error& refusal) {
        if (closeness(refusal.code()) < closest) continue;
        if (closeness(refusal.code()) > closest) lines.clear();
        closest = closeness(refusal.code());
        code = refusal.code();
        const std::string line = line_for(*each, misfit_, refusal);
        if (lines.find(line) == std::string::npos) lines += (lines.empty() ? "" : "\nor: ") + line;
      }
    }
    throw error(code, lines.empty()
                          ? concat(called_.name, "(): an argument changed while it was read")
                          : lines);
  }

  const function& called_;
  caller& from_;
  value* values_ = nullptr;
  int misfit_ = unbound;
  int known_position_ = unbound;  ///< of the array that has `known_type_`
  dtype known_type_;
  value few_values_[usual_arity];
  std::vector<value> many_values_;
};

inline void dispatch(const function& called, caller& from) { dispatcher(called, from).call(); }

}  // namespace detail::binding
DEVSPAN_DETAIL_END
