// An array from Python: its import, and what must be held while C++ uses it.
#pragma once

#include "devspan/python/producers.hpp"

#include "devspan/binding/description.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// An array as its producer describes it. Making one imports the array.
struct python_array {
  DEVSPAN_DETAIL_OUTLINED python_array(PyObject* given, import_options wanted)
      : source(given), ours(array_object::find(given)), imported(read(wanted)) {}

  /// Makes the checks that ask the driver, unless the array passed them before. `last_answer` is
  /// shared by the arrays of one call.
  void locate_for(const view_spec* wanted, pointer_info& last_answer) {
    const bool is_for_host = wanted != nullptr && wanted->kind == flavor::host;
    if (ours == nullptr) {
      is_for_host ? locate_on_host(imported.view) : locate(imported.view, last_answer);
    }
    // A host view of pinned memory has no work in flight when the call ends.
    if (is_for_host) access::where(imported.view) = on_host(imported.view.kind());
  }

  PyObject* source;
  const any_array* ours;  ///< if it is a result of this library, which was checked before
  const producer* origin = &the<producer>;
  object unwrapped_source;
  imported_array imported;

 private:
  imported_array read(import_options& wanted) {
    holdings& held = holdings::instance();
    held.owners.poll();
    held.memory.poll();
    if (ours != nullptr) {
      const python_resource* owner = python_owner_of(*ours);
      return {ours->view(), nullptr, borrow(owner != nullptr ? owner->stream() : nullptr)};
    }
    if (PyCapsule_CheckExact(source)) return {read_capsule(source, {}), nullptr, nullptr};
    const array_type type = array_type_of(source);
    origin = type.origin;
    wanted.exchange = type.exchange;
    unwrapped_source = origin->unwrap(source);
    return unwrapped_source ? read_unwrapped(wanted) : origin->read(source, wanted);
  }

  DEVSPAN_DETAIL_COMPACT imported_array read_unwrapped(const import_options& wanted) {
    source = unwrapped_source.get();
    imported_array found = origin->read(source, wanted);
    make_read_only(found.view);
    return found;
  }
};

/// What one argument holds during a call. It is destroyed with the GIL, after the result is made.
class argument_hold {
 public:
  argument_hold() = default;
  argument_hold(argument_hold&&) = default;
  argument_hold& operator=(argument_hold&&) = default;
  ~argument_hold() {
    if (owner_ && owner_.is_shared()) static_cast<python_resource*>(owner_.get())->is_kept = true;
  }

  /// For a view parameter. Returns what must be kept alive while the view is in use.
  DEVSPAN_DETAIL_OUTLINED object hold_view(python_array& array) {
    imported_array& imported = array.imported;
    loan_.lend(imported.view.stream(), imported.stream.get());
    if (array.ours != nullptr) return borrow(array.source);
    object source = claim_if_capsule(array);
    if (python_resource::is_reused_early(*array.origin, imported.view)) {
      return as_object(
          std::make_unique<shared_resource>(make_owner(array, std::move(source), nullptr)));
    }
    if (!source || !imported.support) return std::move(source ? source : imported.support);
    return own(PyTuple_Pack(2, source.get(), imported.support.get()));
  }

  /// For an array parameter. Returns its owner.
  DEVSPAN_DETAIL_OUTLINED shared_resource hold_array(python_array& array) {
    loan_.lend(array.imported.view.stream(), array.imported.stream.get());
    if (array.ours != nullptr) return owner_of(*array.ours);
    object storage = array.origin->storage_of(array.source);
    return owner_ = make_owner(array, claim_if_capsule(array), std::move(storage));
  }

  /// Called once every argument has been taken.
  void commit() { claim_.commit(); }

  /// For a cast outside any call, after which nobody keeps `holder`. A view is then valid while the
  /// object that was cast lives, a capsule too.
  void outlast_caster(object holder) {
    if (holder) claim_.leave_in_capsule(std::move(holder));
  }

 private:
  /// The source, if it is to be held. A capsule is not: its tensor goes to a capsule of our own.
  object claim_if_capsule(python_array& array) {
    if (!PyCapsule_CheckExact(array.source)) return borrow(array.source);
    claim_ = capsule_claim(array.source, array.imported.support);
    return nullptr;
  }

  static shared_resource make_owner(python_array& array, object source, object storage) {
    imported_array& imported = array.imported;
    return shared_resource(new python_resource(imported.view, *array.origin,
                                               {std::move(source), std::move(imported.support),
                                                std::move(storage), std::move(imported.stream)}));
  }

  capsule_claim claim_;
  stream_loan loan_;
  shared_resource owner_;  ///< to tell, when the call ends, whether the function kept the array
};

/// Throws the reason why an array does not fit a parameter.
DEVSPAN_DETAIL_COLD inline void explain_array(const python_array& array,
                                              const binding::parameter& wanted) {
  if (array.imported.is_tracked && !wanted.takes_tracked)
    array.origin->explain_tracked(array.source);
  if (wanted.spec != nullptr) require_viewable(array.imported.view, *wanted.spec);
}

constexpr side side_of(const view_spec* wanted) noexcept {
  return wanted == nullptr              ? side::either
         : wanted->kind == flavor::host ? side::host
                                        : side::device;
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
