// Everything that the casters need to know of a library that makes arrays.
//
// This class describes a producer of which nothing is known but its protocols. Each file in
// producers/ overrides what differs for one framework, and producers.hpp lists them. A framework is
// never imported unless an array came from it.
#pragma once

#include "devspan/python/protocols.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// When a producer hands out the memory of an array again, once the array is dropped.
enum class reuse : std::uint8_t {
  at_any_time,      ///< so the array is held until our work on it is done
  in_stream_order,  ///< in the order of the stream that allocated it
  after_waiting,    ///< it waits for the GPU first
};

/// Python expressions that mend an argument. `@` stands for the argument, and `#` for a dtype.
struct remedies {
  const char* convert = nullptr;
  const char* make_contiguous = nullptr;
  const char* move_to_gpu = nullptr;
  const char* move_to_host = nullptr;
};

/// The array that a new one is to resemble.
struct example_array {
  PyObject* array;
  const any_view& view;  ///< of all of it, as it was when it arrived
};

// Each instance is a constant that is never destroyed, so the destructor is left trivial.
class producer {
 public:
  /// Whether the array is this producer's. It is asked once for each type.
  [[nodiscard]] virtual bool made(PyObject* /*array*/) const { return true; }

  /// Describes an array, and refuses one whose values are not what its memory says.
  [[nodiscard]] virtual imported_array read(PyObject* array, const import_options& wanted) const {
    return read_by_protocol(array, wanted);
  }

  /// Throws the reason why an array that `is_tracked` is refused.
  virtual void explain_tracked(PyObject* /*array*/) const {}

  /// The array inside a wrapper that only marks it as read-only, or null for any other.
  [[nodiscard]] virtual object unwrap(PyObject* /*array*/) const { return nullptr; }

  /// What else C++ must hold to keep an array's memory, if the array can be given other memory.
  [[nodiscard]] virtual object storage_of(PyObject* /*array*/) const { return nullptr; }

  [[nodiscard]] virtual reuse reuses() const noexcept { return reuse::at_any_time; }

  /// Whether its arrays are read-only, though it exports them without saying so.
  [[nodiscard]] virtual bool is_immutable() const noexcept { return false; }

  /// Whether `allocate` gives arrays of this type.
  [[nodiscard]] virtual bool can_allocate(dtype /*type*/) const { return false; }

  /// A row-major array from its own allocator, or null if devspan is to allocate and `adopt`.
  [[nodiscard]] virtual object allocate(const example_array& /*like*/, dtype /*type*/,
                                        dims_ref /*shape*/) const {
    return nullptr;
  }

  /// Its own view of `part` of an `array` from `allocate`, all of which is `whole`; or null if it
  /// has no such view. The framework alone then decides when the memory is free.
  [[nodiscard]] virtual object view_into(PyObject* /*array*/, const any_view& /*whole*/,
                                         const any_view& /*part*/) const {
    return nullptr;
  }

  /// Makes one of its own arrays from `ours`, a `devspan.Array` that holds `array`.
  [[nodiscard]] virtual object adopt(object ours, const any_array& /*array*/) const { return ours; }

  /// This thread's current stream, if the framework is loaded and has such a thing.
  [[nodiscard]] virtual stream_ref current_stream() const { return stream_ref::legacy(); }

  [[nodiscard]] virtual remedies suggests() const noexcept { return {}; }
};

inline void make_read_only(any_view& view) noexcept {
  view = any_view(access{}, view.address(), view.dtype(), view.shape(), view.strides(), true,
                  access::where(view));
}

/// A producer whose arrays never change, though it exports them without saying so.
class immutable_producer : public producer {
 public:
  [[nodiscard]] imported_array read(PyObject* array, const import_options& wanted) const override {
    imported_array found = read_by_protocol(array, wanted);
    make_read_only(found.view);
    return found;
  }

  [[nodiscard]] bool is_immutable() const noexcept final { return true; }
};

/// The one instance of a producer's class.
template <class Producer>
DEVSPAN_DETAIL_LOCAL inline constexpr Producer the{};

}  // namespace detail::py
DEVSPAN_DETAIL_END
