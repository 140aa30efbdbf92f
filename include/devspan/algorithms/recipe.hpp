// The three forms of a named reduction, from its recipe.
//
// A recipe is what `transform_reduce` would be given, for the view `X`. It has
//
//   using value = ...;                             what the reduction returns
//   static auto reducer(index_t count);            for `count` elements to each result
//   static constexpr bool wants_index;             whether its map also takes a row-major index
#pragma once

#include "devspan/engine/elements/arithmetic.hpp"
#include "devspan/engine/reduce/reduce.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class X>
struct recipe {
  using element = value_of<X>;
  static_assert(is_number<element>, "devspan: only numbers can be reduced; use transform_reduce");
  static constexpr bool wants_index = false;
};

template <class Recipe, class X, class... More>
auto inputs_for([[maybe_unused]] axis_set axes, const X& x, const More&... more) {
  require_one_type<X, More...>();
  if constexpr (Recipe::wants_index) {
    return operand_list<X, axis_index>{{view_of(x), flat_index(view_of(x).shape(), axes)}};
  } else {
    return operand_list<X, More...>{{view_of(x), view_of(more)...}};
  }
}

template <class Recipe, class Result, class... Inputs>
void run_recipe(axis_set axes, const Result& result, optional_stream stream,
                const Inputs&... inputs) {
  using held = value_of<Result>;
  static_assert(is_number<held> && (is_complex<held> || !is_complex<typename Recipe::value>),
                "devspan: the result's element type cannot hold this reduction's value");
  const auto list = detail::inputs_for<Recipe>(axes, inputs...);
  detail::reduce_into(list, axes, result, Recipe::reducer(axes.size_in(list.views[0].shape())),
                      stream);
}

template <class Recipe, class Result, class X, class... More>
void reduce_along(const along& axes, const Result& result, optional_stream stream, const X& x,
                  const More&... more) {
  detail::run_recipe<Recipe>({axes, view_of(x).rank()}, result, stream, x, more...);
}

template <class Recipe, class Result, class... Inputs>
void reduce_all(const Result& result, optional_stream stream, const Inputs&... inputs) {
  detail::run_recipe<Recipe>(detail::all_axes_into(result), result, stream, inputs...);
}

template <class Recipe, class... Inputs>
auto reduce_and_wait(optional_stream stream, const Inputs&... inputs) {
  const auto list = detail::inputs_for<Recipe>(axis_set::all(), inputs...);
  return detail::reduce_to_value<typename Recipe::value>(
      list, Recipe::reducer(list.views[0].size()), stream);
}

}  // namespace detail
DEVSPAN_DETAIL_END
