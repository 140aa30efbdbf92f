// Keeps Python's arrays alive for as long as C++ or the GPU needs them.
#pragma once

#include "devspan/python/producers.hpp"

#include <list>

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// Whether the producer might reuse memory that work on the view's stream still needs. PyTorch and
/// CuPy reuse it in that stream's order; Numba and PyCUDA wait for the GPU before they free it.
inline bool needs_fence(framework origin, const any_view& view) noexcept {
  return (origin == framework::unknown || origin == framework::jax) &&
         participant(view).has_memory && !view.stream().is_unordered();
}

/// Owners that wait for an event. The GIL guards them.
class fenced_owners {
 public:
  static fenced_owners& instance() {
    static auto* const all = new fenced_owners;  // never destroyed: Python is gone by then
    return *all;
  }

  [[nodiscard]] bool empty() const noexcept { return waiting_.empty(); }

  /// Holds `owner` until the work now queued on the placement's stream is done.
  void add(object owner, const placement& where) noexcept {
    try {
      const queue work = resolve(where.stream, where);
      if (capture_of(work).active)
        return;  // nothing has run, and the graph's inputs are the caller's
      waiting_.emplace_back(work, std::move(owner));
    } catch (...) {  // NOLINT(bugprone-empty-catch): CUDA is broken, so no work is running
    }
  }

  void drop_finished() {
    const relaxed_capture_mode relaxed;
    std::list<entry>
        finished;  // destroyed after the loop, since dropping an owner runs Python code
    for (auto at = waiting_.begin(); at != waiting_.end();) {
      const auto current = at++;
      if (!current->done.is_pending()) finished.splice(finished.end(), waiting_, current);
    }
  }

 private:
  struct entry {
    entry(const queue& work, object held) : done(work), owner(std::move(held)) {}
    event done;
    object owner;
  };

  std::list<entry> waiting_;
};

/// An object that holds `owner`, and hands it to `fenced_owners` when it goes.
inline object behind_fence(object owner, const placement& where) {
  struct contents {
    object owner;
    placement where;
  };
  auto held = std::make_unique<contents>(contents{std::move(owner), where});
  object capsule = own(PyCapsule_New(held.get(), nullptr, [](PyObject* self) {
    if (is_shutting_down()) return;
    const std::unique_ptr<contents> last(
        static_cast<contents*>(PyCapsule_GetPointer(self, nullptr)));
    fenced_owners::instance().add(std::move(last->owner), last->where);
  }));
  held.release();  // NOLINT(*-unused-return-value): the capsule has it
  return capsule;
}

/// The owner of an array that came from Python, or that is to return there as a framework's own.
class python_resource final : public resource {
 public:
  struct references {
    object source;  ///< the framework's array, if it made the memory
    object holder;  ///< what keeps that memory alive; it holds `source` too
  };

  python_resource(const any_view& whole, framework from, references held)
      : resource(access::where(whole)),
        view(whole),
        origin(from),
        python(new references(std::move(held))) {}

  /// PyTorch and CuPy reuse memory in the order of the stream that allocated it, which may not be
  /// the view's. So if this is the array's last user, its work is waited for.
  ~python_resource() override {
    if (!python->source || !participant(view).has_memory || is_shutting_down()) return;
    const gil lock;
    const bool is_pooled = origin == framework::torch || origin == framework::cupy;
    if (!is_pooled || is_result || Py_REFCNT(python->source.get()) > 2) return;
    fenced_owners::instance().add(std::move(python->holder), where());
  }

  any_view view;
  framework origin;
  std::unique_ptr<references, delete_with_gil> python;
  shared_resource allocation;  ///< if devspan made the memory; freed first, while its stream lives
  bool is_result = false;      ///< made by `python::empty`

 private:
  [[nodiscard]] bool frees_in_stream_order(const capture& /*now*/) const noexcept override {
    return true;
  }
};

}  // namespace detail::py

namespace python {

/// Lets go of the arguments of earlier calls whose work has finished, which later calls do anyway.
/// It never blocks, so to free them all, synchronise first.
inline void collect() {
  if (detail::py::is_shutting_down()) return;
  const detail::py::gil lock;
  auto& owners = detail::py::fenced_owners::instance();
  if (!owners.empty()) owners.drop_finished();
}

}  // namespace python
DEVSPAN_DETAIL_END
