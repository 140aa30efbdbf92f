// Copies of a view that need no kernel, and so no CUDA compiler.
#pragma once

#include <cstring>
#include <new>

#include "devspan/engine/host_order.hpp"
#include "devspan/engine/pitched_copy.hpp"
#include "devspan/memory/array.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// `view` with its gaps closed, at `address`. The axes keep their order in memory, so that dense
/// and pitched data move in one copy by the driver.
inline any_view packed_like(const any_view& view, uintptr address, const placement& where) {
  any_dims strides = any_dims::filled(view.rank(), 1);
  for (int axis = 0; axis < view.rank(); ++axis) {
    for (int other = 0; other < view.rank(); ++other) {
      const uintptr step = magnitude(view.strides()[axis]);
      const uintptr other_step = magnitude(view.strides()[other]);
      const bool is_faster = other_step < step || (other_step == step && other > axis);
      if (is_faster) strides[axis] *= view.shape()[other];
    }
  }
  return {access{}, address, view.dtype(), view.shape(), strides, false, where};
}

inline plan plan_copy(const any_view& source, const any_view& target) noexcept {
  return make_plan({{&target, role::written}, {&source, role::read}});
}

/// Queues a planned copy, if the driver can make it in one call.
inline bool try_driver_copy(const plan& layout, stream_ref stream) {
  if (layout.is_dense(1)) {
    const uintptr bytes = magnitude(layout.size() * layout.operands[0].element_size);
    check(driver().copy(layout.operands[0].address, layout.operands[1].address, bytes, stream),
          "copying memory");
    return true;
  }
  const std::optional<CUDA_MEMCPY2D> rows = as_pitched_copy(layout);
  if (rows) check(driver().copy_2d(&*rows, stream), "cuMemcpy2DAsync");
  return rows.has_value();
}

/// Makes a planned copy on the CPU. With a `Size` of 0, the elements' size is not compiled in.
template <std::size_t Size>
void copy_elements(const plan& layout) {
  const std::size_t size = Size != 0 ? Size : magnitude(layout.operands[0].element_size);
  const host_order order(layout);
  const auto to_step = static_cast<uintptr>(order.step(0));
  const auto from_step = static_cast<uintptr>(order.step(1));
  order.for_each_run([=](const uintptr* at, index_t length) {
    const auto move = [to = at[0], from = at[1], to_step, from_step](uintptr i, std::size_t bytes) {
      std::memcpy(reinterpret_cast<void*>(to + i * to_step),
                  reinterpret_cast<const void*>(from + i * from_step), bytes);
    };
    if (to_step == size && from_step == size) return move(0, size * magnitude(length));
    for (uintptr i = 0; i < magnitude(length); ++i) move(i, Size != 0 ? Size : size);
  });
}

inline void copy_on_cpu(const plan& layout) {
  switch (layout.operands[0].element_size) {
    case 1: return copy_elements<1>(layout);
    case 2: return copy_elements<2>(layout);
    case 4: return copy_elements<4>(layout);
    case 8: return copy_elements<8>(layout);
    default: return copy_elements<0>(layout);
  }
}

/// Uninitialised host memory, aligned as every consumer wants it.
inline any_array allocate_on_host(index_t bytes) {
  constexpr std::align_val_t alignment{256};
  void* const memory = ::operator new(magnitude(bytes), alignment);
  const any_view view(access{}, reinterpret_cast<uintptr>(memory), dtype_of<char>, dims<1>{bytes},
                      dims<1>{1}, false, on_host());
  return {view, [=] { ::operator delete(memory, alignment); }};
}

/// Copies a device view's whole range of bytes to the host, and makes the planned copy from there.
inline void copy_through_image(const any_view& source, plan layout, const queue& work) {
  const uintptr first = footprint_of(source).first_byte();
  const uintptr bytes = footprint_of(source).last_byte() - first + 1;
  const any_array image = allocate_on_host(static_cast<index_t>(bytes));
  check(driver().copy(image.address(), first, bytes, work.stream), "copying memory");
  wait_on_host(work);
  layout.operands[1].address += image.address() - first;
  copy_on_cpu(layout);
}

/// A packed copy in host memory. It blocks, and so is refused on a captured stream.
inline any_array duplicate_on_host(const any_view& view) {
  if (view.empty()) {
    return {access{},
            any_view(access{}, 0, view.dtype(), view.shape(), view.strides(), false, on_host()),
            {}};
  }
  const any_array memory = allocate_on_host(view.size_bytes());
  const any_view target = packed_like(view, memory.address(), on_host());
  const plan layout = plan_copy(view, target);
  if (access::where(view).for_device) {
    const work_scope scope({participant(view)}, {}, devices::one, "a copy to the host");
    try_driver_copy(layout, scope.work().stream) ? wait_on_host(scope.work())
                                                 : copy_through_image(view, layout, scope.work());
  } else {
    copy_on_cpu(layout);
  }
  return {access{}, target, owner_of(memory)};
}

/// A packed copy of a device view, on its stream. Unless the view is dense or pitched, the data
/// passes through the host, which blocks.
inline any_array duplicate_on_device(const any_view& view) {
  const work_scope scope({participant(view)}, {});
  const placement where = place_on(scope.work());
  owned_view memory = allocate(view.dtype(), view.shape(), where);
  if (view.empty()) return {access{}, memory.view, {}};
  const any_view target = packed_like(view, memory.view.address(), where);
  if (!try_driver_copy(plan_copy(view, target), where.stream)) {
    const any_array packed = duplicate_on_host(view);
    check(driver().copy(target.address(), packed.address(), magnitude(view.size_bytes()),
                        where.stream),
          "copying memory");
    wait_on_host(scope.work());
  }
  return {access{}, target, std::move(memory.owner)};
}

}  // namespace detail
DEVSPAN_DETAIL_END
