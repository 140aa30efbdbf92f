// What the algorithms ask of their operands, at compile time and at run time.
#pragma once

#include <type_traits>

#include "devspan/engine/plan.hpp"
#include "devspan/memory/launch_scope.hpp"
#include "devspan/views/disjoint.hpp"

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

template <class Operand>
using value_of = typename operand_traits<Operand>::value;

template <class Operand>
inline constexpr bool is_on_host = operand_traits<Operand>::is_host;

template <class Output>
constexpr void require_writable() noexcept {
  static_assert(operand_traits<Output>::is_writable,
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

template <class First, class... Others>
constexpr void require_one_side() noexcept {
  static_assert(((is_on_host<Others> == is_on_host<First>) && ...),
                "devspan: only copy can mix host views and device views");
}

template <class First, class... Others>
constexpr void require_one_type() noexcept {
  static_assert((std::is_same_v<value_of<Others>, value_of<First>> && ...),
                "devspan: the operands differ in element type; use convert or transform");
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

inline void require_one_shape(view_list views) {
  const any_view& first = **views.begin();
  for (const any_view* view : views) {
    require_memory(*view);
    if (view->shape() != first.shape()) fail_two_shapes(view->shape(), first.shape());
  }
}

/// Checks a call whose first view is the output, and plans it. An input may be exactly the output.
/// `scalars` are other views that the work reads. The output is not empty.
inline plan plan_call(view_list views, view_list scalars = {}) {
  const any_view& output = **views.begin();
  const plan layout = make_plan(views);
  for (int k = 1; k < static_cast<int>(views.size()); ++k) {
    if (!layout.coincide(0, k)) require_disjoint(*views.begin()[k], output);
  }
  for (const any_view* scalar : scalars) {
    if (scalar->empty()) continue;
    require_disjoint(*scalar, output, "scalar");
  }
  return layout;
}

}  // namespace detail
DEVSPAN_DETAIL_END
