// Copies of a view that need no kernel, and so no CUDA compiler.
#pragma once

#include <cstring>
#include <new>

#include "devspan/memory/array.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// A view's elements with the gaps closed. The axes keep their order in memory, so that dense and
/// pitched data move in one copy by the driver.
class packing {
 public:
  /// The view is not empty.
  explicit packing(const any_view& view) noexcept : view_(view), row_bytes_(element_size()) {
    int order[max_rank];
    for (int axis = 0; axis < view.rank(); ++axis) {
      int at = axis;
      for (; at > 0 && magnitude(step(order[at - 1])) >= magnitude(step(axis)); --at) {
        order[at] = order[at - 1];
      }
      order[at] = axis;
    }
    index_t count = 1;
    for (int at = 0; at < view.rank(); ++at) {
      strides_[order[at]] = count;
      count *= view.shape()[order[at]];
      add_axis(view.shape()[order[at]], step(order[at]));
    }
  }

  /// The packed layout, at `address`.
  [[nodiscard]] any_view at(uintptr address, const placement& where) const noexcept {
    return {access{}, address, view_.dtype(), view_.shape(), {strides_, view_.rank()},
            false,    where};
  }

  /// Whether the view is rows of dense bytes, evenly spaced.
  [[nodiscard]] bool is_pitched() const noexcept { return is_pitched_; }

  /// Queues the copy of a view that `is_pitched`.
  void copy_rows(uintptr target, stream_ref stream) const {
    if (rows_ == 1) {
      return check(driver().copy(target, view_.address(), magnitude(row_bytes_), stream),
                   "copying memory");
    }
    CUDA_MEMCPY2D request{};
    request.srcMemoryType = request.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
    request.srcDevice = view_.address();
    request.srcPitch = magnitude(pitch_);
    request.dstDevice = target;
    request.dstPitch = request.WidthInBytes = magnitude(row_bytes_);
    request.Height = magnitude(rows_);
    check(driver().copy_2d(&request, stream), "cuMemcpy2DAsync");
  }

  /// Packs on the CPU, from a host image of the view whose element (0, 0, ...) is at `origin`.
  void gather(uintptr origin, uintptr target) const noexcept {
    for (index_t element = 0; element < view_.size(); ++element) {
      uintptr source = origin;
      for (int axis = 0; axis < view_.rank(); ++axis) {
        const index_t index = element / strides_[axis] % view_.shape()[axis];
        source += static_cast<uintptr>(index * step(axis));
      }
      std::memcpy(reinterpret_cast<char*>(target) + element * element_size(),
                  reinterpret_cast<const void*>(source), magnitude(element_size()));
    }
  }

 private:
  [[nodiscard]] index_t element_size() const noexcept { return view_.dtype().size_bytes(); }
  [[nodiscard]] index_t step(int axis) const noexcept {
    return wrapping_product(view_.strides()[axis], element_size());
  }

  /// Takes the axes from the fastest to the slowest.
  void add_axis(index_t extent, index_t step_bytes) noexcept {
    if (extent == 1) return;
    if (rows_ == 1 && step_bytes == row_bytes_) {
      row_bytes_ *= extent;
      return;
    }
    if (rows_ == 1) pitch_ = step_bytes;
    const bool is_even = step_bytes == wrapping_product(pitch_, rows_);
    is_pitched_ = is_pitched_ && is_even && pitch_ >= row_bytes_ && pitch_ <= INT32_MAX;
    rows_ *= extent;
  }

  const any_view& view_;
  index_t strides_[max_rank] = {};
  index_t row_bytes_;
  index_t rows_ = 1;
  index_t pitch_ = 0;
  bool is_pitched_ = true;
};

/// Uninitialised host memory, aligned as every consumer wants it.
inline any_array allocate_on_host(index_t bytes) {
  constexpr std::align_val_t alignment{256};
  void* const memory = ::operator new(magnitude(bytes), alignment);
  const any_view view(access{}, reinterpret_cast<uintptr>(memory), dtype_of<char>, dims<1>{bytes},
                      dims<1>{1}, false, on_host());
  return {view, [=] { ::operator delete(memory, alignment); }};
}

/// A packed copy in host memory. It blocks, and so is refused on a captured stream.
inline any_array duplicate_on_host(const any_view& view) {
  if (view.empty()) {
    return {access{},
            any_view(access{}, 0, view.dtype(), view.shape(), view.strides(), false, on_host()),
            {}};
  }
  const packing layout(view);
  const any_array target = allocate_on_host(view.size_bytes());
  if (!access::where(view).for_device) {
    layout.gather(view.address(), target.address());
  } else {
    work_scope scope({participant(view)}, {}, devices::one, "a copy to the host");
    if (layout.is_pitched()) {
      layout.copy_rows(target.address(), scope.work().stream);
      wait_on_host(scope.work());
    } else {
      const uintptr first = footprint_of(view).first_byte();
      const uintptr bytes = footprint_of(view).last_byte() - first + 1;
      const any_array image = allocate_on_host(static_cast<index_t>(bytes));
      check(driver().copy(image.address(), first, bytes, scope.work().stream), "copying memory");
      wait_on_host(scope.work());
      layout.gather(image.address() + (view.address() - first), target.address());
    }
  }
  return {access{}, layout.at(target.address(), on_host()), owner_of(target)};
}

/// A packed copy of a device view, on its stream. Unless the view is dense or pitched, the data
/// passes through the host, which blocks.
inline any_array duplicate_on_device(const any_view& view) {
  const work_scope scope({participant(view)}, {});
  const placement where = place_on(scope.work());
  owned_view target = allocate(view.dtype(), view.shape(), where);
  if (view.empty()) return {access{}, target.view, {}};
  const packing layout(view);
  if (layout.is_pitched()) {
    layout.copy_rows(target.view.address(), where.stream);
  } else {
    const any_array packed = duplicate_on_host(view);
    packing(packed.view()).copy_rows(target.view.address(), where.stream);
    wait_on_host(scope.work());
  }
  return {access{}, layout.at(target.view.address(), where), std::move(target.owner)};
}

}  // namespace detail
DEVSPAN_DETAIL_END
