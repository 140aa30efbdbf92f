// Runs your own kernels and library calls under the rules that the algorithms follow.
#pragma once

#include <type_traits>

#include "devspan/driver/work_scope.hpp"
#include "devspan/views/any_view.hpp"
#include "devspan/views/operand.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class Operand>
participant device_participant(const Operand& operand) {
  static_assert(!view_traits<view_type_of<Operand>>::is_host,
                "devspan: a kernel cannot use a host_view; copy it to the GPU first");
  if constexpr (std::is_same_v<view_type_of<Operand>, any_view>) {
    require_device_access(view_of(operand));
  }
  return participant(view_of(operand));
}

}  // namespace detail
DEVSPAN_DETAIL_END

// Users may keep a scope in a class of their own, so the type is shared, though its members are
// not.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wattributes"
#endif
DEVSPAN_DETAIL_BEGIN_SHARED

/// Brackets work on some views or arrays, of which the first counts as the output.
///
/// The constructor checks that they are on one device, chooses a stream, makes its context current
/// and makes it wait for the views' streams. `finish()` makes those wait for the work in turn.
/// With a single stream no event is recorded. The host never blocks.
class launch_scope {
 public:
  /// The work goes on a view's stream that is being captured, else on the first view's.
  template <class... Views,
            detail::when<sizeof...(Views) != 0 && (detail::is_operand<Views> && ...)> = 0>
  DEVSPAN_DETAIL_LOCAL explicit launch_scope(const Views&... views)
      : launch_scope(detail::access{}, std::nullopt, views...) {}

  /// The work goes on `stream`.
  template <class... Views, detail::when<(detail::is_operand<Views> && ...)> = 0>
  DEVSPAN_DETAIL_LOCAL explicit launch_scope(stream_ref stream, const Views&... views)
      : launch_scope(detail::access{}, stream, views...) {}

  DEVSPAN_DETAIL_LOCAL ~launch_scope() = default;

  /// The stream to launch on. It converts to `cudaStream_t` and `CUstream`.
  [[nodiscard]] DEVSPAN_DETAIL_LOCAL stream_ref stream() const noexcept {
    return scope_.work().stream;
  }
  [[nodiscard]] DEVSPAN_DETAIL_LOCAL CUcontext context() const noexcept {
    return scope_.work().context;
  }

  /// Orders the views' streams after the work and restores the thread's context. Throws
  /// `cuda_error` if a runtime launch or call failed since the scope began. If it is not called,
  /// the destructor orders and restores, and reports nothing.
  DEVSPAN_DETAIL_LOCAL void finish() {
    const cudaError_t status = cudaPeekAtLastError();
    const bool is_ours = status != earlier_error_;
    if (is_ours) {
      cudaGetLastError();  // the exception reports it from here on
      earlier_error_ = cudaPeekAtLastError();
    }
    scope_.finish();
    if (is_ours) check(status, "the work in a launch_scope");
  }

 private:
  template <class... Views>
  DEVSPAN_DETAIL_LOCAL launch_scope(detail::access /*tag*/, detail::optional_stream stream,
                                    const Views&... views)
      : scope_({detail::device_participant(views)...}, stream) {
    static_assert(sizeof...(Views) <= detail::queue_set::capacity,
                  "devspan: a launch_scope takes at most 32 views; give one for each stream");
  }

  detail::work_scope scope_;
  cudaError_t earlier_error_ = cudaPeekAtLastError();  // someone else's, to be left for them
};

DEVSPAN_DETAIL_END_SHARED
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

DEVSPAN_DETAIL_BEGIN

/// Blocks until the work on the stream of a view or array is done; for an unordered one, until all
/// the work in its context is. Throws `unsupported` if the stream is being captured.
template <class View, detail::when<detail::is_operand<View>> = 0>
void synchronize(const View& view) {
  const detail::participant operand(detail::view_of(view));
  if (!operand.has_memory) return;
  const detail::queue work = detail::resolve(operand.where.stream, operand.where);
  if (operand.where.stream.is_unordered()) return detail::wait_on_host(work.context);
  detail::require_not_captured(work, "synchronize");
  detail::wait_on_host(work);
}

DEVSPAN_DETAIL_END
