// Copies that the driver makes: between the host and a device, or between two devices.
#pragma once

#include <new>
#include <utility>

#include "devspan/engine/operands.hpp"
#include "devspan/engine/pieces.hpp"
#include "devspan/engine/pitched_copy.hpp"
#include "devspan/memory/allocation.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The most that a transfer stages on each side, however large the array.
inline constexpr index_t staging_bytes = index_t{16} << 20;

/// The copy engine spends about as long on a row as on 64 bytes, so many narrower ones are packed.
inline constexpr std::size_t min_pitched_row_bytes = 64;
inline constexpr std::size_t max_narrow_rows = 4096;

/// Copies a plan's second operand to its first, within one side.
struct repackers {
  void (*on_host)(const plan&);
  void (*on_device)(const plan&, const queue&);  ///< null where no kernel is at hand
};

/// Whether two views' memory belongs to different GPUs.
inline bool crosses_devices(const any_view& a, const any_view& b) noexcept {
  const auto is_tied = [](const any_view& view) {
    return view.kind() == memory_kind::device && view.device() != unknown_device;
  };
  return is_tied(a) && is_tied(b) && a.device() != b.device();
}

/// One end of a transfer, with the dense buffer through which a strided view passes.
class transfer_end {
 public:
  transfer_end(const any_view& view, const queue& work, bool may_be_remote)
      : where_(access::where(view)), work_(work), own_(work) {
    if (may_be_remote && device_of(work.context) != where_.device) {
      own_ = resolve(where_.stream, where_);
    }
  }

  ~transfer_end() {
    if (where_.for_device || buffer_ == 0) return;
    try {
      wait_on_host(work_);  // the driver may still be using the buffer
    } catch (...) {         // NOLINT(bugprone-empty-catch): the transfer's own wait reports it
    }
    ::operator delete(reinterpret_cast<void*>(buffer_), host_alignment);
  }
  transfer_end(const transfer_end&) = delete;
  transfer_end& operator=(const transfer_end&) = delete;

  [[nodiscard]] CUcontext context() const noexcept { return own_.context; }

  /// The buffer, which is made on first use.
  uintptr staging(index_t bytes) {
    if (buffer_ != 0) return buffer_;
    if (!where_.for_device)
      return buffer_ = reinterpret_cast<uintptr>(::operator new(magnitude(bytes), host_alignment));
    in_turn([&] {
      owned_view made = allocate(dtype_of<char>, dims<1>{bytes}, place_on(own_));
      buffer_ = made.view.address();
      device_buffer_ = std::move(made.owner);
    });
    return buffer_;
  }

  void repack(plan layout, const repackers& repack) {
    layout.normalize();
    if (where_.for_device) return in_turn([&] { repack.on_device(layout, own_); });
    wait_on_host(work_);  // the driver may still be using the buffer
    repack.on_host(layout);
  }

  void release() {
    if (device_buffer_) in_turn([&] { device_buffer_ = {}; });
  }

 private:
  static constexpr std::align_val_t host_alignment{256};

  /// Runs a step on this end's device, in the order of the transfer's stream.
  template <class Step>
  void in_turn(const Step& step) {
    if (own_ == work_) return step();
    event(work_).precede(own_);
    const context_guard guard(own_.context);
    step();
    event(own_).precede(work_);
  }

  placement where_;
  queue work_;
  queue own_;
  uintptr buffer_ = 0;
  shared_resource device_buffer_;
};

/// Makes the copy as one pitched transfer, if it is one and that is quick. Operand 0 is the target.
inline bool copy_pitched(const plan& layout, stream_ref stream) {
  const std::optional<CUDA_MEMCPY2D> rows = as_pitched_copy(layout);
  if (!rows || (rows->WidthInBytes < min_pitched_row_bytes && rows->Height > max_narrow_rows)) {
    return false;
  }
  check(driver().copy_2d(&*rows, stream), "cuMemcpy2DAsync");
  return true;
}

/// Without a kernel, the driver must be able to copy operand `k` as one block.
inline void require_one_block(const plan& layout, int k, const any_view& view) {
  if (!access::where(view).for_device || layout.is_dense(k)) return;
  fail(errc::not_contiguous, "expected GPU data that is copied as one block, got shape ",
       tuple_of{view.shape()}, " with strides ", tuple_of{view.strides()},
       "; this layout takes a kernel, so compile this file with nvcc");
}

/// Sends dense pieces across, packing before and unpacking after where a view is not dense.
inline void copy_in_pieces(const any_view& source, const any_view& target, const queue& work,
                           const repackers& repack) {
  // The pieces follow the order of the side that is worse at rearranging them.
  const bool has_kernel = repack.on_device != nullptr;
  const bool source_is_on_device = access::where(source).for_device;
  const bool source_leads = has_kernel ? !source_is_on_device : source_is_on_device;
  const call_operand input{&source, role::read};
  const call_operand output{&target, role::written};
  const plan whole = source_leads ? make_plan({input, output}) : make_plan({output, input});
  if (!has_kernel) {
    require_one_block(whole, source_leads ? 0 : 1, source);
    require_one_block(whole, source_leads ? 1 : 0, target);
  }
  const index_t element_size = whole.operands[0].element_size;
  const index_t limit =
      whole.is_dense(0) && whole.is_dense(1)
          ? whole.size()
          : smaller(whole.size(), larger<index_t>(staging_bytes / element_size, 1));
  const bool is_peer = crosses_devices(source, target);
  transfer_end from(source, work, is_peer);
  transfer_end to(target, work, is_peer);

  for_each_piece(whole, limit, cut_along::slowest, [&](plan piece) {
    if (source_leads) std::swap(piece.operands[0], piece.operands[1]);
    plan packing = piece;
    plan unpacking = piece;
    const bool packs = !piece.is_dense(1);
    const bool unpacks = !piece.is_dense(0);
    if (packs) packing.make_dense(0, from.staging(limit * element_size));
    if (unpacks) unpacking.make_dense(1, to.staging(limit * element_size));
    const uintptr sent = packing.operands[packs ? 0 : 1].address;
    const uintptr received = unpacking.operands[unpacks ? 1 : 0].address;
    const uintptr bytes = magnitude(piece.size() * element_size);

    if (packs) from.repack(packing, repack);
    check(is_peer
              ? driver().copy_peer(received, to.context(), sent, from.context(), bytes, work.stream)
              : driver().copy(received, sent, bytes, work.stream),
          "copying memory");
    if (unpacks) to.repack(unpacking, repack);
  });
  from.release();
  to.release();
}

/// With a host view at either end, the copy has finished when this returns.
inline void transfer(const any_view& source, const any_view& target, optional_stream stream,
                     const repackers& repack) {
  const auto operands = {call_operand{&target, role::written}, call_operand{&source, role::read}};
  require_one_shape(operands);
  if (target.empty()) return;
  const plan layout = plan_call(operands);
  if (layout.coincide(0, 1)) return;

  const bool blocks = !access::where(source).for_device || !access::where(target).for_device;
  work_scope scope({participant(target), participant(source)}, stream,
                   crosses_devices(source, target) ? devices::any : devices::one,
                   blocks ? "a copy to or from a host_view" : nullptr);
  if (!blocks || !copy_pitched(layout, scope.work().stream)) {
    copy_in_pieces(source, target, scope.work(), repack);
  }
  if (blocks) wait_on_host(scope.work());
  scope.finish();
}

}  // namespace detail
DEVSPAN_DETAIL_END
