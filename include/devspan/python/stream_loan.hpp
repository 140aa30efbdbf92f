// Which Python object keeps a stream alive, for as long as a call's arguments live.
//
// A function may allocate on its caller's stream and return the array. CuPy and Numba destroy a
// stream with its last Python reference, so the result must hold one. All that it knows is the
// handle, by which it finds the object here.
#pragma once

#include "devspan/python/object.hpp"

#include "devspan/driver/queue.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// The GIL guards the list of loans.
class stream_loan {
 public:
  stream_loan() = default;
  stream_loan(stream_loan&& other) noexcept { lend(other.stream_, other.owner_.get()); }
  stream_loan& operator=(stream_loan&& other) noexcept {
    if (this != &other) lend(other.stream_, other.owner_.get());
    return *this;
  }
  ~stream_loan() { end(); }

  /// Holds `owner` from now on. A default stream needs none, and `owner` may be null.
  void lend(stream_ref stream, PyObject* owner) noexcept {
    end();
    if (owner == nullptr || !is_real(stream)) return;
    stream_ = stream;
    owner_ = borrow(owner);
    older_ = std::exchange(newest(), this);
  }

  /// Borrowed, or null if no argument has brought that stream.
  static PyObject* find(stream_ref stream) noexcept {
    const stream_loan* loan = newest();
    while (loan != nullptr && loan->stream_ != stream) loan = loan->older_;
    return loan != nullptr ? loan->owner_.get() : nullptr;
  }

 private:
  static stream_loan*& newest() noexcept {
    static stream_loan* head = nullptr;
    return head;
  }

  void end() noexcept {
    if (!owner_) return;
    stream_loan** link = &newest();
    while (*link != this) link = &(*link)->older_;
    *link = older_;
    owner_.reset();
  }

  stream_ref stream_;
  object owner_;
  stream_loan* older_ = nullptr;
};

/// A loan that lasts as long as the object returned. A binder keeps that for the whole call, while
/// the caster of an optional's content is gone before the function runs.
inline object lend_for_call(stream_ref stream, PyObject* owner) {
  auto loan = std::make_unique<stream_loan>();
  loan->lend(stream, owner);
  return as_object(std::move(loan));
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
