// What the algorithms ask of their operands, at compile time and at run time.
#pragma once

#include <tuple>
#include <type_traits>

#include "devspan/driver/work_scope.hpp"
#include "devspan/engine/elements/lazy_index.hpp"
#include "devspan/engine/plan.hpp"
#include "devspan/views/axis_index.hpp"
#include "devspan/views/disjoint.hpp"
#include "devspan/views/updated_output.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Operand>
constexpr bool require_operand() noexcept {
  static_assert(is_operand<Operand>,
                "devspan: an algorithm takes views or arrays, not pointers, containers or numbers; "
                "make one with make_span, make_view or make_host_view");
  return is_operand<Operand>;
}

template <class Operand>
inline constexpr bool is_untyped = std::is_base_of_v<any_view, view_type_of<Operand>>;

/// The facts about a typed view or array.
template <class Operand>
struct operand_traits {
  static_assert(!require_operand<Operand>() || view_traits<view_type_of<Operand>>::is_view,
                "devspan: an algorithm takes typed views or arrays; for an any_view, use visit and "
                "as<View>()");
  using view = view_type_of<Operand>;
  using value = typename view::value_type;
  static constexpr int rank = view_traits<view>::rank;  ///< may be `any_rank`
  static constexpr bool is_host = view_traits<view>::is_host;
  static constexpr bool is_dense = view_traits<view>::is_dense;
  static constexpr bool is_writable = !std::is_const_v<typename view::element_type>;
};

/// An index has no memory, and so goes with either side.
template <>
struct operand_traits<axis_index> {
  using value = lazy_index;
  static constexpr int rank = any_rank;
  static constexpr bool is_host = false;
  static constexpr bool is_writable = false;
};

template <class View>
struct operand_traits<updated_output<View>> : operand_traits<View> {};

template <class Operand>
inline constexpr bool is_updated = false;
template <class View>
inline constexpr bool is_updated<updated_output<View>> = true;

template <class Operand>
inline constexpr bool is_input = is_operand<Operand> || is_same<Operand, axis_index>;

template <class Operand>
using value_of = typename operand_traits<Operand>::value;

template <class Operand>
inline constexpr bool is_on_host = operand_traits<Operand>::is_host;

template <class... Outputs>
constexpr void require_writable() noexcept {
  static_assert((operand_traits<Outputs>::is_writable && ...),
                "devspan: the output's elements are const; the output comes last");
}

/// Whether the ranks that are fixed are equal. `require_one_shape` compares the others.
template <int... Ranks>
constexpr bool ranks_agree() noexcept {
  int fixed = any_rank;
  for (const int rank : {Ranks...}) fixed = larger(fixed, rank);
  return ((Ranks == fixed || Ranks == any_rank) && ...);
}

template <class... Operands>
constexpr void require_one_rank() noexcept {
  static_assert(ranks_agree<operand_traits<Operands>::rank...>(),
                "devspan: the operands differ in rank; use reshape or broadcast_to");
}

template <class... Operands>
inline constexpr bool any_on_host = (is_on_host<Operands> || ...);

template <class... Operands>
constexpr void require_one_side() noexcept {
  static_assert(
      !any_on_host<Operands...> || ((is_on_host<Operands> || is_same<Operands, axis_index>) && ...),
      "devspan: only copy can mix host views and device views");
}

template <class First, class... Others>
constexpr void require_one_type() noexcept {
  static_assert((std::is_same_v<value_of<Others>, value_of<First>> && ...),
                "devspan: the operands differ in element type; use convert or transform");
}

/// A call's inputs or its outputs, with their types apart from their views.
template <class... Operands>
struct operand_list {
  any_view views[sizeof...(Operands) == 0 ? 1 : sizeof...(Operands)];
};

template <class Operand>
any_view erased(const Operand& operand) noexcept {
  if constexpr (is_same<Operand, axis_index>) {
    return operand.as_view(access{});
  } else if constexpr (is_updated<Operand>) {
    return operand.view;
  } else if constexpr (require_operand<Operand>()) {
    return view_of(operand);
  }
}

template <class... Operands, std::size_t... I>
auto list_of(const std::tuple<Operands...>& operands, std::index_sequence<I...> /*each*/) noexcept {
  return operand_list<std::decay_t<Operands>...>{{detail::erased(std::get<I>(operands))...}};
}

/// Stands for a `std::tuple` of any types, or for a class derived from one.
template <class... Operands>
std::index_sequence_for<Operands...> indices_of(const std::tuple<Operands...>&);

template <class T, class = void>
inline constexpr bool is_tuple = false;
template <class T>
inline constexpr bool is_tuple<T, decltype(void(detail::indices_of(some<T>())))> = true;

/// Whether each of these is an input or a tuple.
template <class... Given>
inline constexpr bool are_inputs = ((is_input<Given> || is_tuple<Given>) && ...);

/// From one operand, or from a `std::tuple` of them.
template <class Given>
auto list_of(const Given& given) noexcept {
  if constexpr (is_tuple<Given>) {
    return detail::list_of(given, decltype(detail::indices_of(given)){});
  } else {
    return operand_list<Given>{{detail::erased(given)}};
  }
}

/// A default-constructed view of rank 0 has an element but no memory.
inline void require_memory(const any_view& view) {
  if (view.address() != 0 || view.empty()) return;
  fail(errc::invalid_argument, "expected a view of memory, got a default-constructed one");
}

/// Checks a scalar's or a result's view, whose rank may be known only now.
inline void require_one_element(const any_view& view, const char* name) {
  if (view.rank() != 0) {
    fail(errc::rank_mismatch, named{name}, "expected a view of rank 0, got shape ",
         tuple_of{view.shape()}, "; use select(0, index) or reshape({})");
  }
  require_memory(view);
}

[[noreturn]] DEVSPAN_DETAIL_COLD inline void fail_two_shapes(dims_ref a, dims_ref b) {
  const bool ranks_differ = a.size() != b.size();
  fail(ranks_differ ? errc::rank_mismatch : errc::shape_mismatch, "expected operands of one ",
       ranks_differ ? "rank, got shapes " : "shape, got ", tuple_of{a}, " and ", tuple_of{b},
       "; use broadcast_to, reshape or slice");
}

inline void require_one_shape(call_operands operands) {
  const dims_ref shape = operands.view(0).shape();
  for (const auto& [view, use] : operands) {
    if (use != role::index) require_memory(*view);
    if (view->shape() != shape) fail_two_shapes(view->shape(), shape);
  }
}

/// Plans a call that is not empty, having checked that no operand shares a byte with an output. An
/// input may be exactly an output, and is then marked as updated.
DEVSPAN_DETAIL_OUTLINED inline plan plan_call(call_operands operands) {
  plan layout = make_plan(operands);
  for (int out = 0; out < layout.operand_count; ++out) {
    if (layout.operands[out].use != role::written) break;
    for (int k = out + 1; k < layout.operand_count; ++k) {
      role& use = layout.operands[k].use;
      if (use == role::written) {
        require_disjoint(operands.view(out), operands.view(k), "outputs");
      } else if (layout.coincide(out, k)) {
        use = role::updated;
      } else if (use == role::read) {
        require_disjoint(operands.view(k), operands.view(out));
      }
    }
  }
  return layout;
}

}  // namespace detail
DEVSPAN_DETAIL_END
