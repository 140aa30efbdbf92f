// Arrays on their way back to Python.
#pragma once

#include "devspan/python/argument.hpp"
#include "devspan/python/empty.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// A new array from a framework's allocator, or null if it has none. If that is out of memory,
/// whatever devspan holds for nobody is freed, and it is asked again.
inline object ask_to_allocate(const producer& origin, const example_array& like, dtype type,
                              dims_ref shape, void (*reclaim)()) {
  try {
    return origin.allocate(like, type, shape);
  } catch (const raised& failure) {
    if (!failure.mentions("MemoryError")) throw;
    without_gil(reclaim);
    return origin.allocate(like, type, shape);
  }
}

/// A result that a framework allocated.
inline owned_view adopt_result(object made, dtype type, dims_ref shape) {
  python_array array(made.get(), {side::device, true});
  imported_array& imported = array.imported;
  if (imported.view.dtype() != type || imported.view.shape() != shape) {
    fail(errc::unsupported, "expected the framework to allocate ", type_name{type}, " of shape ",
         tuple_of{shape}, ", got ", type_name{imported.view.dtype()}, " ", summary{imported.view});
  }
  require_device_access(imported.view);
  locate(imported.view);
  auto* owner = new python_resource(
      imported.view, *array.origin,
      {std::move(made), std::move(imported.support), nullptr, std::move(imported.stream)});
  owner->is_result = true;
  return {imported.view, shared_resource(owner)};
}

/// A result of the kind that `origin` makes, beside `like`. `stream` keeps that array's stream
/// alive.
DEVSPAN_DETAIL_OUTLINED inline owned_view make_result(const producer& origin,
                                                      const example_array& like, PyObject* stream,
                                                      dtype type, dims_ref shape,
                                                      void (*reclaim)()) {
  const gil lock;
  if (object made = ask_to_allocate(origin, like, type, shape, reclaim)) {
    return adopt_result(std::move(made), type, shape);
  }
  const placement& where = access::where(like.view);
  owned_view made = allocate(type, shape, place_on(resolve(where.stream, where)));
  auto* result =
      new python_resource(made.view, origin, {nullptr, nullptr, nullptr, borrow(stream)});
  result->memory = std::move(made.owner);
  result->is_result = true;
  return {made.view, shared_resource(result)};
}

inline owned_view allocate_like(const any_view& like, resource* owner, dtype type, dims_ref shape,
                                void (*reclaim)()) {
  require_device_access(like);
  require_whole_bytes(type);
  require_count(shape, type.size_bytes());
  if (const python_resource* given = as_python(owner)) {
    return make_result(given->origin, {given->source(), given->view}, given->stream(), type, shape,
                       reclaim);
  }
  const placement& where = access::where(like);
  return allocate(type, shape, place_on(resolve(where.stream, where)));
}

inline void wait_without_gil(CUcontext context) {
  without_gil([=] { wait_for_context(context); });
}

inline constexpr services own_services{&allocate_like, &collect_owners, &is_framework_capturing,
                                       &wait_without_gil};
inline const bool has_services = install(own_services);

/// Each returned array moves the earlier ones that Python has dropped towards their release.
inline void advance_releases(const any_view& returned) {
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

}  // namespace detail::py
DEVSPAN_DETAIL_END
