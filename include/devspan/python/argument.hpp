// A Python object as a C++ parameter: all of a caster but the binder's own conventions.
#pragma once

#include "devspan/python/owners.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// The view that stands behind a parameter.
template <class T, bool = is_array<T>>
struct view_behind {
  using type = T;
};
template <class T>
struct view_behind<T, true> {
  using type = typename T::view_type;
};

/// The object to hold while the view is in use.
inline object make_holder(PyObject* source, offer& offered, bool is_kept, capsule_claim& claim) {
  const any_view& admitted = offered.view;
  auto& fenced = fenced_owners::instance();
  if (!fenced.empty() && !(participant(admitted).has_memory &&
                           capture_of({admitted.stream().get(), admitted.context()}).active)) {
    fenced.drop_finished();
  }
  if (PyCapsule_CheckExact(source)) claim = capsule_claim(source, offered.support);
  // CuPy holds its current stream for the call. Only a kept array needs a reference to it.
  if (offered.origin == framework::cupy && !is_kept) return borrow(source);
  object holder =
      offered.support ? own(PyTuple_Pack(2, source, offered.support.get())) : borrow(source);
  if (!needs_fence(offered.origin, admitted)) return holder;
  return behind_fence(std::move(holder), access::where(admitted));
}

/// `T` is a view, an array, a `stream_ref` or a `device_address`.
template <class T>
class argument {
 public:
  /// Returns what the binder must keep alive until the call ends, which may be nothing.
  object load(PyObject* source) {
    if constexpr (is_same<T, stream_ref>) {
      value_ = to_stream(source);
      return nullptr;
    } else if constexpr (is_same<T, device_address>) {
      value_ = to_address(source);
      return nullptr;
    } else {
      return load_array(source);
    }
  }

  /// Called once every argument has loaded.
  T& take() {
    claim_.commit();
    return value_;
  }

 private:
  object load_array(PyObject* source) {
    using view_type = typename view_behind<T>::type;
    offer offered = read_array(source, is_same<view_type, any_view>      ? side::either
                                       : view_traits<view_type>::is_host ? side::host
                                                                         : side::device);
    const bool is_ours = offered.origin == framework::devspan;
    const auto view = admit<view_type>(offered.view, is_ours ? trust::caller : trust::driver);
    object holder = make_holder(source, offered, is_array<T>, claim_);
    if constexpr (is_array<T>) {
      value_ = T(access{}, view,
                 is_ours ? owner_of(*array_object::find(source))
                         : shared_resource(new python_resource(
                               view, offered.origin, {borrow(source), borrow(holder.get())})));
    } else {
      value_ = view;
    }
    return holder;
  }

  T value_;
  capsule_claim claim_;
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
