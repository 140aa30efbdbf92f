// New arrays that return to Python as the caller's own kind. It needs no Python.h.
#pragma once

#include <type_traits>
#include <utility>

#include "devspan/devspan.hpp"
#include "devspan/python/services.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

template <class Array>
Array array_of(owned_view made) {
  if constexpr (is_same<Array, any_array>) {
    return {access{}, made.view, std::move(made.owner)};
  } else {
    require_viewable(made.view, view_spec_of<Array>);
    return {access{}, assume<typename Array::view_type>(made.view), std::move(made.owner)};
  }
}

/// A result on the device of `like`, which is an array.
template <class Array, class Like>
Array result_like(const Like& like, dtype type, dims_ref shape) {
  if constexpr (is_array<Like>) {
    return array_of<Array>(python_services().allocate_like(like.view(), owner_of(like).get(), type,
                                                           shape, &reclaim_own_memory));
  } else if constexpr (std::is_convertible_v<const Like&, any_array>) {
    return result_like<Array, any_array>(like, type, shape);
  } else {
    static_assert(always_false<Like>,
                  "devspan: a view does not know which framework it came from; make the parameter "
                  "a device_array or an any_array, or call python::empty<T>(shape)");
    return {};
  }
}

inline owned_view allocate_for_call(dtype type, dims_ref shape) {
  require_count(shape, type.size_bytes());
  if (bound_call* call = current_call()) return call->allocate(type, shape, &reclaim_own_memory);
  fail(
      errc::unsupported, "expected a call of a function from python::def or devspan.load, on ",
      "this thread, got none; elsewhere, use python::empty(like, shape) or device_array::allocate");
}

/// Sets every byte of a new row-major array to 0, on its stream.
inline void clear_bytes(const any_view& view) {
  if (view.empty()) return;
  const work_scope scope({participant(view)}, {});
  check(driver().set_bytes(view.address(), 0, magnitude(view.size_bytes()), scope.work().stream),
        "clearing memory");
}

}  // namespace detail::py

namespace python {

/// An uninitialised row-major array of rank `N`, on the device of the array `like`. Returned to
/// Python, it becomes the kind of array that `like` was; for PyTorch and CuPy it comes from their
/// allocator. Takes the GIL.
template <class T, int N, class Like, std::enable_if_t<N != any_rank, int> = 0>
[[nodiscard]] device_array<T, N> empty(const Like& like, const dims<N>& shape) {
  return detail::py::result_like<device_array<T, N>>(like, dtype_of<T>, shape);
}

/// The same, of a rank known at run time.
template <class T, int N = any_rank, class Like, std::enable_if_t<N == any_rank, int> = 0>
[[nodiscard]] device_array<T, any_rank> empty(const Like& like, const any_dims& shape) {
  return detail::py::result_like<device_array<T, any_rank>>(like, dtype_of<T>, shape);
}

/// The same, of an element type known at run time too.
template <int&... NoExplicitArguments, class Like>
[[nodiscard]] any_array empty(const Like& like, dtype type, const any_dims& shape) {
  return detail::py::result_like<any_array>(like, type, shape);
}

/// `empty`, with the shape and element type of `like`.
template <class T, int N>
[[nodiscard]] device_array<std::remove_const_t<T>, N> empty_like(const device_array<T, N>& like) {
  return detail::py::result_like<device_array<std::remove_const_t<T>, N>>(like, dtype_of<T>,
                                                                          like.shape());
}

/// The same for an `any_array`.
[[nodiscard]] inline any_array empty_like(const any_array& like) {
  return detail::py::result_like<any_array>(like, like.dtype(), like.shape());
}

/// Does not compile, and says why. @private
template <class View, DEVSPAN_DETAIL_IF(is_unowned_view<View>)>
auto empty_like(const View& like) {
  static_assert(detail::always_false<View>,
                "devspan: a view does not know which framework it came from; make the parameter "
                "a device_array or an any_array, or call python::empty<T>(shape)");
  return like;
}

/// An uninitialised row-major array, on the device and the stream of the bound function's call.
/// Returned to Python, it becomes the kind of array that the call was given; for PyTorch and CuPy
/// it comes from their allocator. Its rank is that of `shape`, which may be a braced list.
///
/// The call is that of a function from `python::def`, `load` or `load_inline`, on this thread.
/// Outside one it throws `unsupported`.
template <class T, int N>
[[nodiscard]] device_array<T, N> empty(const dims<N>& shape) {
  return detail::py::array_of<device_array<T, N>>(
      detail::py::allocate_for_call(dtype_of<T>, shape));
}
/// @private
template <class T, std::size_t Size>
[[nodiscard]] auto empty(const detail::list_entry (&shape)[Size]) {
  return python::empty<T>(detail::to_dims(shape));
}
/// The same, for a container of integers.
template <class T, class List, DEVSPAN_DETAIL_IF(is_list<List>)>
[[nodiscard]] device_array<T, any_rank> empty(const List& shape) {
  return python::empty<T>(any_dims(shape));
}

/// `empty(shape)`, with every byte set to 0 on the call's stream.
template <class T, class Shape>
[[nodiscard]] auto zeros(const Shape& shape) {
  auto made = python::empty<T>(shape);
  detail::py::clear_bytes(made.view());
  return made;
}
/// @private
template <class T, std::size_t Size>
[[nodiscard]] auto zeros(const detail::list_entry (&shape)[Size]) {
  return python::zeros<T>(detail::to_dims(shape));
}

}  // namespace python
DEVSPAN_DETAIL_END
