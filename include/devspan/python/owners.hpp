// Keeps Python's arrays alive for as long as C++ or the GPU needs them.
#pragma once

#include <optional>
#include <typeinfo>

#include "devspan/python/producer.hpp"
#include "devspan/python/stream_loan.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// The owner of an array that came from Python, or that is on its way there.
class python_resource final : public gpu_resource {
 public:
  struct references {
    object source;   ///< the framework's array, if it made the memory
    object support;  ///< a capsule
    object storage;
    object stream;
  };

  python_resource(const any_view& whole, const producer& from, references held)
      : gpu_resource(participant(whole).has_memory ? access::where(whole) : on_host(),
                     whole.size_bytes()),
        view(whole),
        origin(from),
        python(std::move(held)) {}

  /// It may run on any thread. At shutdown the references are leaked instead.
  ~python_resource() override {
    if (!python.source && !python.support && !python.stream) return;
    std::optional<gil> lock;
    if (!is_shutting_down()) lock.emplace();
    for (object* each : {&python.source, &python.support, &python.storage, &python.stream}) {
      PyObject* const held = each->release();
      if (lock) Py_XDECREF(held);
    }
  }

  /// Whether the framework might hand out the memory while work on the view's stream needs it.
  /// Pinned memory is reused in no stream's order.
  [[nodiscard]] static bool is_reused_early(const producer& from, const any_view& view) noexcept {
    const bool is_unsafe =
        from.reuses() == reuse::at_any_time || view.kind() == memory_kind::pinned;
    return is_unsafe && participant(view).has_memory && !view.stream().is_unordered();
  }

  [[nodiscard]] PyObject* source() const noexcept { return python.source.get(); }
  [[nodiscard]] PyObject* stream() const noexcept { return python.stream.get(); }

  [[nodiscard]] bool may_block() const noexcept override { return false; }

  void retire(dropped_by last) noexcept override {
    const bool holds_stream = is_real(where_.stream) && stream() != nullptr;
    if (holds_stream) last = dropped_by::array;
    if (memory) {
      if (is_exported()) memory->mark_exported();
      memory.drop(last);
    } else if (where_.for_device && !is_shutting_down() && defer(last)) {
      return;
    }
    delete this;
  }

  any_view view;
  const producer& origin;
  references python;
  shared_resource memory;  ///< if devspan made it
  bool is_result = false;  ///< made by `python::empty`, and so on the stream that allocated it
  bool is_kept =
      false;  ///< it has outlived the call that received it, and perhaps its caller's use

 private:
  /// Returns false if the Python objects may go at once.
  bool defer(dropped_by last) noexcept {
    // The view's stream need not be the one in whose order the framework reuses the memory.
    const bool may_be_last_user = is_kept && origin.reuses() == reuse::in_stream_order;
    if (!is_exported() && !may_be_last_user && !is_reused_early(origin, view)) return false;
    if (context_.has_ended()) return false;
    release_queue& owners = holdings::instance().owners;
    try {
      if (!is_exported() && has_stream(last) && !is_barred(own_queue())) {
        // In a capture nothing has run, and a graph's inputs are its launcher's to keep.
        if (capture_of(own_queue()).active) return false;
        owners.after_stream(this);
        return true;
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch): the other way needs nothing of CUDA
    }
    owners.after_context(this);
    return true;
  }

  [[nodiscard]] bool free_behind(const queue& work) noexcept override {
    return is_result && work == own_queue();
  }
};

/// Null for any other kind of resource. The class is final, and this is quicker than a cast.
inline python_resource* as_python(resource* owner) noexcept {
  const bool is_one = owner != nullptr && typeid(*owner) == typeid(python_resource);
  return is_one ? static_cast<python_resource*>(owner) : nullptr;
}

inline python_resource* python_owner_of(const any_array& array) noexcept {
  return as_python(owner_of(array).get());
}

/// An array from `allocate` that also holds the Python object of its stream, if an argument of the
/// call brought one. Any other array is returned as it is.
inline any_array with_its_stream(const any_array& array) {
  PyObject* const stream = stream_loan::find(array.stream());
  if (stream == nullptr || dynamic_cast<allocation*>(owner_of(array).get()) == nullptr)
    return array;
  auto* owner =
      new python_resource(array.view(), the<producer>, {nullptr, nullptr, nullptr, borrow(stream)});
  owner->memory = owner_of(array);
  return {access{}, array.view(), shared_resource(owner)};
}

/// The caller is another library than this one if it came from `devspan.load`.
inline void collect_owners(void (*collect_callers_memory)()) {
  if (is_shutting_down()) return;
  const gil lock;
  holdings::instance().owners.collect();
  holdings::instance().memory.collect();
  collect_callers_memory();
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
