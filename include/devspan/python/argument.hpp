// A Python object as a C++ parameter: all of a caster but the binder's own conventions.
#pragma once

#include "devspan/python/producers.hpp"

#include <new>

#include "devspan/python/detached.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// An array on its way in: what its producer offers, before and after the checks.
struct arrival {
  DEVSPAN_DETAIL_OUTLINED arrival(PyObject* given, import_options wanted)
      : source(given), ours(array_object::find(given)), offered(read(wanted)) {}

  PyObject* source;
  const any_array* ours;  ///< if it is a result of this library, which was checked before
  const producer* origin = &the<producer>;
  imported_array offered;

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
    const route way = route_of(source);
    origin = way.origin;
    wanted.exchange = way.exchange;
    return origin->read(source, wanted);
  }
};

/// Whether an array differs from a parameter in what overloads usually do.
inline bool is_for_another_overload(const any_view& view, const view_spec& wanted) noexcept {
  const placement& where = access::where(view);
  const bool has_side = wanted.kind == flavor::host ? where.for_host : where.for_device;
  return !has_side || view.dtype() != wanted.type ||
         (!wanted.takes_any_rank() && view.rank() != wanted.rank);
}

/// What one argument holds during a call. It is destroyed with the GIL, after the result is made.
class argument_base {
 public:
  argument_base() = default;
  argument_base(argument_base&&) = default;
  argument_base& operator=(argument_base&&) = default;
  ~argument_base() {
    if (owner_ && owner_.is_shared()) static_cast<python_resource*>(owner_.get())->is_kept = true;
  }

  /// For a cast outside any call, after which nobody keeps `holder`. A view is then valid while the
  /// object that was cast lives, a capsule too.
  void outlast_caster(object holder) {
    if (holder) claim_.leave_in_capsule(std::move(holder));
  }

 protected:
  /// What the binder must keep alive while a view is in use.
  DEVSPAN_DETAIL_OUTLINED object hold_view(arrival& array) {
    imported_array& offered = array.offered;
    loan_.lend(offered.view.stream(), offered.stream.get());
    if (array.ours != nullptr) return borrow(array.source);
    object source = claim_if_capsule(array);
    if (python_resource::is_reused_early(*array.origin, offered.view)) {
      return as_object(
          std::make_unique<shared_resource>(make_owner(array, std::move(source), nullptr)));
    }
    if (!source || !offered.support) return std::move(source ? source : offered.support);
    return own(PyTuple_Pack(2, source.get(), offered.support.get()));
  }

  /// The owner for an array parameter.
  DEVSPAN_DETAIL_OUTLINED shared_resource hold_array(arrival& array) {
    loan_.lend(array.offered.view.stream(), array.offered.stream.get());
    if (array.ours != nullptr) return owner_of(*array.ours);
    object storage = array.origin->storage_of(array.source);
    return owner_ = make_owner(array, claim_if_capsule(array), std::move(storage));
  }

  capsule_claim claim_;
  stream_loan loan_;

 private:
  /// The source, if it is to be held. A capsule is not: its tensor goes to a capsule of our own.
  object claim_if_capsule(arrival& array) {
    if (!PyCapsule_CheckExact(array.source)) return borrow(array.source);
    claim_ = capsule_claim(array.source, array.offered.support);
    return nullptr;
  }

  static shared_resource make_owner(arrival& array, object source, object storage) {
    imported_array& offered = array.offered;
    return shared_resource(new python_resource(offered.view, *array.origin,
                                               {std::move(source), std::move(offered.support),
                                                std::move(storage), std::move(offered.stream)}));
  }

  shared_resource owner_;  ///< to tell, when the call ends, whether the function kept the array
};

/// `T` is a view, an array, a `stream_ref` or a `device_address`.
template <class T>
class argument : public argument_base {
 public:
  /// Returns what the binder must keep alive until the call ends, which may be nothing. Where
  /// other overloads may follow, the usual mismatches are declined, which spares an exception.
  object load(PyObject* source, bool may_decline = false) {
    if constexpr (is_same<T, stream_ref>) {
      value_ = to_stream(source);
      return is_real(value_) && !is_index(source) ? lend_for_call(value_, source) : nullptr;
    } else if constexpr (is_same<T, device_address>) {
      value_ = to_address(source);
      return nullptr;
    } else {
      return load_array(source, may_decline);
    }
  }

  [[nodiscard]] bool is_declined() const noexcept { return is_declined_; }

  /// Called once every argument has loaded.
  T& take() {
    claim_.commit();
    return value_;
  }

 private:
  object load_array(PyObject* source, [[maybe_unused]] bool may_decline) {
    using plain = typename unwrapped<T>::type;
    using view_type = view_type_of<T>;
    constexpr side memory = is_same<view_type, any_view>      ? side::either
                            : view_traits<view_type>::is_host ? side::host
                                                              : side::device;
    arrival array(source, {memory, !is_same<T, plain>});
    any_view& described = array.offered.view;
    if constexpr (memory != side::either) {
      is_declined_ = may_decline && is_for_another_overload(described, view_spec_of<plain>);
      if (is_declined_) return nullptr;
    }
    const trust checked_by = array.ours != nullptr ? trust::caller : trust::driver;
    if constexpr (is_array<T>) {
      const auto view = admit<plain>(described, checked_by);
      value_ = plain(access{}, view, hold_array(array));
      return nullptr;
    } else {
      new (&value_) T(admit<plain>(described, checked_by));  // assigning would copy the axes again
      // A host view of pinned memory has no work in flight when the call ends.
      if (memory == side::host) access::where(described) = access::where(value_);
      return hold_view(array);
    }
  }

  bool is_declined_ = false;
  T value_;
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
