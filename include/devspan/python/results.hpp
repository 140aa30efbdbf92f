// Arrays on their way back to Python.
#pragma once

#include "devspan/python/argument.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// A new array from the allocator of the framework that made `like`, or null if it has none. If
/// that is out of memory, whatever devspan holds for nobody is freed, and it is asked again.
inline object ask_to_allocate(const python_resource& like, dtype type, dims_ref shape) {
  const example_array source{like.source(), like.view, !like.is_kept && !like.is_result};
  try {
    return like.origin.allocate(source, type, shape);
  } catch (const raised& failure) {
    if (!failure.mentions("MemoryError")) throw;
    without_gil([] { holdings::instance().reclaim_all(); });
    return like.origin.allocate(source, type, shape);
  }
}

/// A result that a framework allocated.
inline owned_view adopt_result(object made, dtype type, dims_ref shape) {
  arrival array(made.get(), {side::device, false, true});
  imported_array& offered = array.offered;
  if (offered.view.dtype() != type || offered.view.shape() != shape) {
    fail(errc::unsupported, "expected the framework to allocate ", type_name{type}, " of shape ",
         tuple_of{shape}, ", got ", type_name{offered.view.dtype()}, " ", summary{offered.view});
  }
  require_device_access(offered.view);
  locate(offered.view);
  auto* owner = new python_resource(
      offered.view, *array.origin,
      {std::move(made), std::move(offered.support), nullptr, std::move(offered.stream)});
  owner->is_result = true;
  return {offered.view, shared_resource(owner)};
}

DEVSPAN_DETAIL_OUTLINED inline owned_view make_result(const any_view& like, resource* owner,
                                                      dtype type, dims_ref shape) {
  require_device_access(like);
  require_whole_bytes(type);
  require_count(shape, type.size_bytes());
  const auto* from_python = as_python(owner);
  if (from_python != nullptr) {
    const gil lock;
    if (object made = ask_to_allocate(*from_python, type, shape)) {
      return adopt_result(std::move(made), type, shape);
    }
  }
  const placement& where = access::where(like);
  owned_view made = allocate(type, shape, place_on(resolve(where.stream, where)));
  if (from_python == nullptr) return made;

  const gil lock;
  auto* result = new python_resource(made.view, from_python->origin,
                                     {nullptr, nullptr, nullptr, borrow(from_python->stream())});
  result->memory = std::move(made.owner);
  result->is_result = true;
  return {made.view, shared_resource(result)};
}

/// Each returned array moves the earlier ones that Python has dropped towards their release.
inline void advance_releases(const any_view& returned) {
  ask_frameworks_about_capture.store(&is_framework_capturing, std::memory_order_relaxed);
  wait_unexpectedly.store(
      [](CUcontext context) { without_gil([=] { wait_for_context(context); }); },
      std::memory_order_relaxed);
  if (!participant(returned).has_memory || returned.context() == nullptr) return;
  holdings::instance().owners.advance({returned.stream().get(), returned.context()});
}

/// Whether `part` has elements, and all are in the row-major `whole`. An array may also name an
/// owner whose memory it does not view.
inline bool is_part_of(const any_view& part, const any_view& whole) noexcept {
  if (part.empty()) return false;
  const footprint used = footprint_of(part);
  const uintptr end = whole.address() + magnitude(whole.size_bytes());
  return used.first_byte() >= whole.address() && used.last_byte() < end;
}

DEVSPAN_DETAIL_OUTLINED inline object array_to_python(const any_view& view,
                                                      const shared_resource& shared_owner) {
  advance_releases(view);
  auto* owner = as_python(shared_owner.get());
  const bool is_result = owner != nullptr && owner->is_result;
  if (is_result && owner->source() != nullptr) {
    // Python is about to be able to give the array other memory.
    if (shared_owner.is_shared() && !owner->python.storage)
      owner->python.storage = owner->origin.storage_of(owner->source());
    const any_view& made = owner->view;
    const bool is_unchanged = made.address() == view.address() && made.dtype() == view.dtype() &&
                              made.shape() == view.shape() && made.strides() == view.strides();
    const object& storage = owner->python.storage;
    const bool has_its_memory = !storage || owner->origin.storage_of(owner->source()) == storage;
    if (is_unchanged && has_its_memory) return borrow(owner->source());
    if (has_its_memory && is_part_of(view, made)) {
      if (object part = owner->origin.view_into(owner->source(), made, view)) return part;
    }
  }
  const any_array array(access{}, view, shared_owner);
  object ours = array_object::make(array);
  return is_result ? owner->origin.adopt(std::move(ours), array) : std::move(ours);
}

/// What a C++ function's result becomes.
template <class T>
object to_python(const T& value) {
  if constexpr (is_same<T, stream_ref>) {
    return own(PyLong_FromLongLong(static_cast<index_t>(value.handle())));
  } else if constexpr (is_same<T, device_address>) {
    return own(PyLong_FromUnsignedLongLong(value.value()));
  } else {
    static_assert(is_array<T>,
                  "devspan: a view owns nothing, so Python cannot keep it; return an array");
    return array_to_python(value.view(), owner_of(value));
  }
}

/// A result on the device of `like`, which is an array.
template <class Array, class Like>
Array result_like(const Like& like, dtype type, dims_ref shape) {
  if constexpr (is_array<Like>) {
    owned_view made = make_result(like.view(), owner_of(like).get(), type, shape);
    if constexpr (is_same<Array, any_array>) {
      return {access{}, made.view, std::move(made.owner)};
    } else {
      require_viewable(made.view, view_spec_of<Array>);
      return {access{}, assume<typename Array::view_type>(made.view), std::move(made.owner)};
    }
  } else if constexpr (std::is_convertible_v<const Like&, any_array>) {
    return result_like<Array, any_array>(like, type, shape);
  } else {
    static_assert(always_false<Like>,
                  "devspan: a view does not know which framework it came from; make the parameter "
                  "a device_array or an any_array, or call device_array::allocate");
    return {};
  }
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
  return detail::py::result_like<any_array>(like, {}, like.shape());
}

}  // namespace python
DEVSPAN_DETAIL_END
