// A borrowed CUDA stream whose meaning does not depend on compiler flags.
#pragma once

#include "devspan/core/traits.hpp"

#ifndef __CUDACC_RTC__
#include <type_traits>
#endif

struct CUstream_st;  // what cudaStream_t and CUstream point to

DEVSPAN_DETAIL_BEGIN_SHARED

#ifndef __CUDACC_RTC__
class stream_ref;

namespace detail {

/// A `stream_ref`, or a class with its own way to become one, must not go through the raw handle.
template <class T, class = void>
struct knows_stream_ref : std::is_base_of<stream_ref, T> {};
template <class T>
struct knows_stream_ref<T, decltype(void(some<T>().operator stream_ref()))> : std::true_type {};

/// Whether `T` refers to someone else's class that converts to `cudaStream_t`.
template <class T, class Plain = std::remove_reference_t<T>>
inline constexpr bool is_stream_wrapper =
    std::conjunction_v<std::is_class<Plain>, std::is_convertible<Plain&, CUstream_st*>,
                       std::negation<knows_stream_ref<Plain>>>;

}  // namespace detail
#endif

namespace detail {
template <class T>
inline constexpr bool may_be_null_literal = is_integer<T> || is_same<T, decltype(nullptr)>;
}  // namespace detail

/// A `cudaStream_t` or `CUstream`, owned by someone else. It converts to and from both.
class stream_ref {
 public:
  /// The legacy default stream.
  constexpr stream_ref() noexcept = default;

  /// A null handle becomes `legacy()`, even in a file compiled for per-thread default streams.
  DEVSPAN_HOST_DEVICE stream_ref(CUstream_st* stream) noexcept
      : stream_ref(from_handle(reinterpret_cast<detail::uintptr>(stream))) {}

#ifndef __CUDACC_RTC__
  /// From any class that converts to `cudaStream_t`, such as `at::cuda::CUDAStream` or
  /// `rmm::cuda_stream_view`.
  template <class Wrapper, DEVSPAN_DETAIL_IF(is_stream_wrapper<Wrapper>)>
  stream_ref(Wrapper&& stream)  // NOLINT(*-forwarding-reference-overload): it is constrained
      : stream_ref(static_cast<CUstream_st*>(stream)) {}
#endif

  /// An integer or `nullptr` does not convert, since strides written as `{0}` would then pass for a
  /// stream. Use `legacy()` or `from_handle`.
  template <class T,
            DEVSPAN_DETAIL_IF(may_be_null_literal<T>)>
  stream_ref(T) = delete;  // use stream_ref::legacy() or stream_ref::from_handle(integer)

  /// The legacy default stream, whatever the compiler flags.
  [[nodiscard]] DEVSPAN_HOST_DEVICE static constexpr stream_ref legacy() noexcept { return {}; }

  /// The calling thread's default stream. A view bound to it must stay on its thread.
  [[nodiscard]] DEVSPAN_HOST_DEVICE static constexpr stream_ref per_thread() noexcept {
    return from_handle(per_thread_handle);
  }

  /// No stream: the caller orders the work, and devspan records no event for it.
  [[nodiscard]] DEVSPAN_HOST_DEVICE static constexpr stream_ref unordered() noexcept {
    return from_handle(unordered_handle);
  }

  /// The stream behind an integer from Python. As in DLPack, 1 is legacy, 2 is per-thread and -1
  /// is unordered; 0 is legacy too. CUDA cannot tell whether any other handle is valid.
  template <class Integer>
  [[nodiscard]] DEVSPAN_HOST_DEVICE static constexpr stream_ref from_handle(
      Integer handle) noexcept {
    static_assert(detail::is_integer<Integer>, "devspan: a stream's handle is an integer");
    stream_ref stream;
    if (handle != 0) stream.handle_ = static_cast<detail::uintptr>(handle);
    return stream;
  }

  /// The handle as a `std::uintptr_t`; `from_handle` undoes it.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr auto handle() const noexcept { return handle_; }

  /// The handle to give CUDA. It is never null; for `unordered()` it is the legacy stream's.
  [[nodiscard]] DEVSPAN_HOST_DEVICE CUstream_st* get() const noexcept {
    return reinterpret_cast<CUstream_st*>(is_unordered() ? legacy().handle_ : handle_);
  }
  /// `get()`, so that it can be passed to CUDA as it is.
  DEVSPAN_HOST_DEVICE operator CUstream_st*() const noexcept { return get(); }

  /// Whether this is the legacy or per-thread stream, of which every context has its own.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr bool is_default() const noexcept {
    return handle_ <= per_thread_handle;
  }
  /// Whether this is `unordered()`.
  [[nodiscard]] DEVSPAN_HOST_DEVICE constexpr bool is_unordered() const noexcept {
    return handle_ == unordered_handle;
  }

  /// Whether the handles are equal. Either side may be a raw handle, or a class that converts to
  /// one.
  DEVSPAN_HOST_DEVICE friend constexpr bool operator==(stream_ref a, stream_ref b) noexcept {
    return a.handle_ == b.handle_;
  }
  DEVSPAN_HOST_DEVICE friend constexpr bool operator!=(stream_ref a, stream_ref b) noexcept {
    return !(a == b);
  }
  DEVSPAN_HOST_DEVICE friend bool operator==(stream_ref a, CUstream_st* b) noexcept {
    return a == stream_ref(b);
  }
  DEVSPAN_HOST_DEVICE friend bool operator==(CUstream_st* a, stream_ref b) noexcept {
    return b == stream_ref(a);
  }
  DEVSPAN_HOST_DEVICE friend bool operator!=(stream_ref a, CUstream_st* b) noexcept {
    return a != stream_ref(b);
  }
  DEVSPAN_HOST_DEVICE friend bool operator!=(CUstream_st* a, stream_ref b) noexcept {
    return b != stream_ref(a);
  }

#ifndef __CUDACC_RTC__
  // A wrapper converts to both a `stream_ref` and a raw handle, so it needs overloads of its own.
  template <class Wrapper, DEVSPAN_DETAIL_IF(is_stream_wrapper<Wrapper>)>
  friend bool operator==(stream_ref a, Wrapper&& b) {
    return a == stream_ref(b);
  }
  template <class Wrapper, DEVSPAN_DETAIL_IF(is_stream_wrapper<Wrapper>)>
  friend bool operator==(Wrapper&& a, stream_ref b) {
    return stream_ref(a) == b;
  }
  template <class Wrapper, DEVSPAN_DETAIL_IF(is_stream_wrapper<Wrapper>)>
  friend bool operator!=(stream_ref a, Wrapper&& b) {
    return a != stream_ref(b);
  }
  template <class Wrapper, DEVSPAN_DETAIL_IF(is_stream_wrapper<Wrapper>)>
  friend bool operator!=(Wrapper&& a, stream_ref b) {
    return stream_ref(a) != b;
  }
#endif

 private:
  static constexpr detail::uintptr legacy_handle = 1;
  static constexpr detail::uintptr per_thread_handle = 2;
  static constexpr detail::uintptr unordered_handle = ~detail::uintptr{0};

  detail::uintptr handle_ = legacy_handle;
};

DEVSPAN_DETAIL_END_SHARED
