// Runs your own kernels and library calls under the rules that the algorithms follow.
#pragma once

#include <optional>
#include <type_traits>

#include "devspan/driver/work_scope.hpp"
#include "devspan/memory/scratch.hpp"

#ifdef DEVSPAN_DEBUG
#include "devspan/launch/fault_watch.hpp"
#endif

// Users may keep a scope in a class of their own, so the type is shared, though its members are
// not.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wattributes"
#endif
DEVSPAN_DETAIL_BEGIN_SHARED
DEVSPAN_DETAIL_BEGIN_BY_MODE

/// Brackets work on some views or arrays, of which the first counts as the output. A
/// `std::optional` or a `std::vector` of them stands for what it holds.
///
/// The constructor checks that they are on one device, chooses a stream, makes its context current
/// and makes it wait for the views' streams. `finish()` makes those wait for the work in turn.
/// With a single stream no event is recorded. The host never blocks.
class launch_scope {
 public:
  /// The work goes on a view's stream that is being captured, else on the first view's.
  template <class First, class... Views,
            std::enable_if_t<!std::is_convertible_v<First&, stream_ref> &&
                                 !std::is_same_v<First, launch_scope>,
                             int> = 0>
  DEVSPAN_DETAIL_LOCAL explicit launch_scope(const First& first, const Views&... views)
      : scope_(gather(first, views...), std::nullopt) {
    watch(first, views...);
  }

  /// The work goes on `stream`.
  template <class... Views>
  DEVSPAN_DETAIL_LOCAL explicit launch_scope(stream_ref stream, const Views&... views)
      : scope_(gather(views...), stream) {
    watch(views...);
  }

  /// Orders and restores as `finish()` does, if that was not called, and reports nothing.
  DEVSPAN_DETAIL_LOCAL ~launch_scope() = default;

  /// The stream to launch on. It converts to `cudaStream_t` and `CUstream`.
  [[nodiscard]] DEVSPAN_DETAIL_LOCAL stream_ref stream() const noexcept {
    return scope_.work().stream;
  }
  /// The context that the scope made current.
  [[nodiscard]] DEVSPAN_DETAIL_LOCAL CUcontext context() const noexcept {
    return scope_.work().context;
  }

  /// Uninitialised GPU memory for `count` values, aligned to 256 bytes, such as CUB's temporary
  /// storage. It lasts for the work that is queued on `stream()` before the scope ends, and if the
  /// scope ends inside a capture, for every replay. It adds no node to a graph, and is kept for
  /// later scopes, so the call is cheap and does not wait for the GPU.
  template <class T>
  [[nodiscard]] DEVSPAN_DETAIL_LOCAL device_span<T> scratch(const dims<1>& count) {
    static_assert(alignof(T) <= 256, "devspan: scratch memory is aligned to 256 bytes");
    if (is_finished_) {
      detail::fail(errc::invalid_argument, "expected a scope that is still open, got one that has ",
                   "finished; take scratch memory before finish()");
    }
    const bool is_empty = detail::require_count(count, sizeof(T)) == 0;
    return detail::access::make<device_span<T>>(is_empty ? nullptr : scratch_.take<T>(count[0]),
                                                count, dims<1>{1}, detail::place_on(scope_.work()));
  }

  /// Orders the views' streams after the work and restores the thread's context. Throws
  /// `cuda_error` if a runtime launch or call failed since the scope began. Under `DEVSPAN_DEBUG`
  /// it also waits for the work, and throws `out_of_bounds` for a bad index. That error counts
  /// the constructor's arguments from 0, without the stream.
  DEVSPAN_DETAIL_LOCAL void finish() {
    const cudaError_t status = cudaPeekAtLastError();
    const bool is_ours = status != earlier_error_;
    if (is_ours) {
      cudaGetLastError();  // the exception reports it from here on
      earlier_error_ = cudaPeekAtLastError();
    }
    is_finished_ = true;
    scratch_.release();
    scope_.finish();
    if (is_ours) check(status, "the work in a launch_scope");
#ifdef DEVSPAN_DEBUG
    if (watch_) watch_->finish();
#endif
  }

 private:
  template <class... Views>
  DEVSPAN_DETAIL_LOCAL void watch([[maybe_unused]] const Views&... views) {
#ifdef DEVSPAN_DEBUG
    watch_.emplace(scope_.work(), detail::suspects_among(views...), &detail::linked_notes);
#endif
  }

  template <class... Views>
  DEVSPAN_DETAIL_LOCAL static detail::participant_set gather(
      [[maybe_unused]] const Views&... views) {
    constexpr bool are_views = (detail::holds_operands<Views> && ...);
    static_assert(
        are_views,
        "devspan: a launch_scope takes views and arrays, after an optional stream; make a "
        "view of a pointer with make_span, and leave scalars out");
    if constexpr (are_views) {
      return detail::participant_set(views...);
    } else {
      return {};
    }
  }

  detail::work_scope scope_;
  detail::scratch_space scratch_{scope_.work()};
  bool is_finished_ = false;
  cudaError_t earlier_error_ = cudaPeekAtLastError();  // someone else's, to be left for them
#ifdef DEVSPAN_DEBUG
  std::optional<detail::fault_watch> watch_;
#endif
};

DEVSPAN_DETAIL_END_BY_MODE
DEVSPAN_DETAIL_END_SHARED
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

DEVSPAN_DETAIL_BEGIN

/// Blocks until the work on the stream of a view or array is done; for an unordered one, until all
/// the work in its context is. Throws `unsupported` if the stream is being captured.
template <class View, DEVSPAN_DETAIL_IF(is_operand<View>)>
void synchronize(const View& view) {
  const detail::participant operand(detail::view_of(view));
  if (!operand.has_memory) return;
  const detail::queue work = detail::resolve(operand.where.stream, operand.where);
  if (operand.where.stream.is_unordered()) return detail::wait_on_host(work.context);
  detail::require_not_captured(work, "synchronize");
  detail::wait_on_host(work);
}

DEVSPAN_DETAIL_END
