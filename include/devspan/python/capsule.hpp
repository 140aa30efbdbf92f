// DLPack capsules: reading, consuming, asking for and making them.
#pragma once

#include "devspan/python/scalars.hpp"

#include <cstring>

#include "devspan/dlpack.hpp"

#if !defined(DLPACK_MAJOR_VERSION) || DLPACK_MAJOR_VERSION * 100 + DLPACK_MINOR_VERSION < 103
#error "devspan: the Python headers need DLPack 1.3. Include them before any older dlpack.h."
#endif

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

template <class Managed>
struct capsule_names {
  static constexpr const char* fresh = "dltensor";
  static constexpr const char* used = "used_dltensor";
};
template <>
struct capsule_names<DLManagedTensorVersioned> {
  static constexpr const char* fresh = "dltensor_versioned";
  static constexpr const char* used = "used_dltensor_versioned";
};

/// Null unless the capsule holds a `Managed` that nobody has consumed.
template <class Managed>
Managed* tensor_in(PyObject* capsule) noexcept {
  const char* fresh = capsule_names<Managed>::fresh;
  if (PyCapsule_IsValid(capsule, fresh) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, fresh));
}

[[noreturn]] inline void fail_consumed() {
  fail(errc::invalid_argument,
       "expected a fresh DLPack capsule, got one that was already consumed; pass the array itself");
}

/// Calls `use` with the capsule's tensor, going by its name and not by what was asked for.
template <class Use>
auto with_tensor(PyObject* capsule, const Use& use) {
  if (auto* tensor = tensor_in<DLManagedTensorVersioned>(capsule)) return use(tensor);
  if (auto* tensor = tensor_in<DLManagedTensor>(capsule)) return use(tensor);
  const char* found = PyCapsule_CheckExact(capsule) ? PyCapsule_GetName(capsule) : nullptr;
  if (found != nullptr && std::strncmp(found, "used_dltensor", 13) == 0) fail_consumed();
  fail(errc::wrong_memory, "expected a DLPack capsule, got ", text_of(capsule).c_str());
}

inline any_view read_capsule(PyObject* capsule, stream_ref stream) {
  return with_tensor(capsule, [&](auto* tensor) { return describe_tensor(tensor, stream); });
}

/// A capsule that deletes the tensor unless a consumer has renamed it.
template <class Managed>
object make_capsule(dlpack_ptr<Managed> tensor) {
  object capsule =
      own(PyCapsule_New(tensor.get(), capsule_names<Managed>::fresh, [](PyObject* self) {
        Managed* unused = tensor_in<Managed>(self);
        if (unused == nullptr || is_shutting_down()) return;
        sparing_exception([=] { dlpack_deleter{}(unused); });
      }));
  tensor.release();  // NOLINT(*-unused-return-value): the capsule has it
  return capsule;
}

/// Holds another library's capsule. A binder may drop that while an exception is being raised,
/// which a destructor written in Python, as Warp's is, does not survive.
inline object shield(object capsule) {
  object holder = own(PyCapsule_New(capsule.get(), nullptr, [](PyObject* self) {
    auto* const held = static_cast<PyObject*>(PyCapsule_GetPointer(self, nullptr));
    sparing_exception([=] { Py_DECREF(held); });
  }));
  capsule.release();  // NOLINT(*-unused-return-value): the holder has it
  return holder;
}

/// The take-over of a caller's capsule, in two steps, so that a call which is refused over another
/// argument leaves it unconsumed.
class capsule_claim {
 public:
  capsule_claim() = default;

  /// `heir` is a dormant capsule for the same tensor, which comes to own it.
  capsule_claim(PyObject* capsule, object& heir) : capsule_(capsule) {
    with_tensor(capsule, [&](auto* tensor) {
      using names = capsule_names<std::remove_pointer_t<decltype(tensor)>>;
      fresh_ = names::fresh;
      used_ = names::used;
      heir = make_capsule(dlpack_ptr<std::remove_pointer_t<decltype(tensor)>>(tensor));
    });
    heir_ = heir.get();
    PyCapsule_SetName(heir_, used_);
  }

  /// For a caller that has nowhere to keep `holder`: takes the capsule over now, and makes it hold
  /// that in place of its tensor. Does nothing if no capsule is claimed.
  void leave_in_capsule(object holder) {
    PyObject* const capsule = capsule_;
    if (capsule == nullptr) return;
    commit();
    PyCapsule_SetContext(capsule, holder.release());
    PyCapsule_SetDestructor(capsule, [](PyObject* self) {
      const object held(static_cast<PyObject*>(PyCapsule_GetContext(self)));
    });
  }

  /// Touches no reference count, so it needs no GIL.
  void commit() {
    if (capsule_ == nullptr) return;
    if (PyCapsule_IsValid(capsule_, fresh_) == 0) fail_consumed();  // by another argument
    PyCapsule_SetName(std::exchange(capsule_, nullptr), used_);
    PyCapsule_SetName(heir_, fresh_);
  }

 private:
  PyObject* capsule_ = nullptr;
  PyObject* heir_ = nullptr;
  const char* fresh_ = nullptr;
  const char* used_ = nullptr;
};

/// Where an object with `__dlpack__` says that its memory is.
inline placement ask_placement(PyObject* source, stream_ref stream) {
  static name key{"__dlpack_device__"};
  const object pair = to_pair(call_method(source, key).get(), "__dlpack_device__()");
  return placement_of(narrow<int>(to_integer(item(pair, 0), "a device type")),
                      narrow<int>(to_integer(item(pair, 1), "a device")), stream);
}

/// Calls `__dlpack__` with a `stream` argument. An older producer is asked again with that alone.
inline object call_dlpack(const object& method, PyObject* stream) {
  const object none = build("()");
  const object modern = build("{s:O,s:(ii),s:O}", "stream", stream, "max_version",
                              DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION, "copy", Py_False);
  PyObject* capsule = PyObject_Call(method.get(), none.get(), modern.get());
  if (capsule != nullptr || !forgive(PyExc_TypeError)) return own(capsule);
  return call(method, none, build("{s:O}", "stream", stream));
}

/// Calls `__dlpack__`, which makes `where.stream` wait for the producer's work.
inline object ask_capsule(const object& method, const placement& where) {
  if (!where.for_device || where.kind == memory_kind::pinned) return call_dlpack(method, Py_None);
  try {
    return call_dlpack(method, own(PyLong_FromUnsignedLongLong(where.stream.handle())).get());
  } catch (const raised& refusal) {
    // NumPy and TensorFlow take no stream at all. In DLPack, None means the legacy one too.
    if (where.stream != stream_ref::legacy() || !refusal.mentions("stream")) throw;
    return call_dlpack(method, Py_None);
  }
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
