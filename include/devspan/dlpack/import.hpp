// Views and arrays from DLPack tensors.
#pragma once

#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "devspan/border/locate.hpp"
#include "devspan/dlpack/tensor.hpp"
#include "devspan/memory/array.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Read as an integer, since a producer may send a value that this dlpack.h has no name for.
inline int device_type_of(const DLDevice& device) noexcept {
  int type = 0;
  std::memcpy(&type, &device.device_type, sizeof type);
  return type;
}

inline placement placement_of(int type, int device, stream_ref stream) {
  const int ordinal = larger(device, unknown_device);
  if (type == kDLCPU) return on_host();
  if (type == kDLCUDA) return on_device(memory_kind::device, ordinal, stream);
  // Producers do not agree on the ordinal of memory that every device can reach.
  if (type == kDLCUDAHost) return on_device(memory_kind::pinned, unknown_device, stream);
  if (type == kDLCUDAManaged) return on_device(memory_kind::managed, unknown_device, stream);
  const char* name = type == kDLROCM     ? " (ROCm)"
                     : type == kDLMetal  ? " (Metal)"
                     : type == kDLOpenCL ? " (OpenCL)"
                     : type == kDLVulkan ? " (Vulkan)"
                                         : "";
  fail(errc::wrong_memory, "expected CUDA or host memory, got DLPack device type ", type, name,
       "; move the data to a CUDA device");
}

inline dtype dtype_from(DLDataType type) {
  const dtype result{static_cast<dtype_kind>(type.code), type.bits, type.lanes};
  require_whole_bytes(result);
  return result;
}

/// CuPy divides a negative byte stride by the element size as unsigned, so -1 for 4-byte elements
/// arrives as 2^62 - 1. No real stride is that large, and only that exact pattern is undone.
constexpr index_t repaired_stride(index_t stride, index_t element_size) noexcept {
  const index_t bytes = wrapping_product(stride, element_size);
  const bool is_wrapped = stride > 0 && bytes < 0 && bytes % element_size == 0 &&
                          product_fits(magnitude(stride), magnitude(element_size), ~uintptr{0});
  return is_wrapped ? bytes / element_size : stride;
}

inline any_view describe_tensor(const DLTensor& tensor, stream_ref stream, bool read_only = false) {
  raw_view source;
  source.where = placement_of(device_type_of(tensor.device), tensor.device.device_id, stream);
  source.type = dtype_from(tensor.dtype);
  source.rank = tensor.ndim;
  source.shape = tensor.shape;
  source.read_only = read_only;
  require_rank(tensor.ndim);

  index_t strides[max_rank];
  if (tensor.strides != nullptr) {
    for (int axis = 0; axis < tensor.ndim; ++axis) {
      strides[axis] = repaired_stride(tensor.strides[axis], source.type.size_bytes());
    }
    source.strides = strides;
  }
  const auto data = reinterpret_cast<std::uintptr_t>(tensor.data);
  source.address = data == 0 ? 0 : data + tensor.byte_offset;
  if (source.address >= data) return describe(source);

  source.address = data;
  const any_view view = describe(source);
  if (view.empty()) return view;
  fail(errc::overflow, "expected a view inside the address space, got byte_offset ",
       tensor.byte_offset, " from ", hex{data}, "; check the offset");
}

inline any_view describe_tensor(const DLManagedTensor& tensor, stream_ref stream) {
  return describe_tensor(tensor.dl_tensor, stream);
}

#ifdef DLPACK_MAJOR_VERSION
inline any_view describe_tensor(const DLManagedTensorVersioned& tensor, stream_ref stream) {
  if (tensor.version.major != 1) {
    fail(errc::unsupported, "expected DLPack major version 1, got ", tensor.version.major, ".",
         tensor.version.minor, "; ask the producer for version 1");
  }
  const bool pads_lanes = (tensor.flags & 4U) != 0;
  if (pads_lanes && tensor.dl_tensor.dtype.bits < 8) {
    fail(errc::dtype_mismatch, "expected packed elements, got ", int{tensor.dl_tensor.dtype.bits},
         "-bit values that are each padded to a byte; view the array as uint8");
  }
  // Bit 0 is read-only. Bit 1 marks a copy, where a write would never reach the caller's array.
  return describe_tensor(tensor.dl_tensor, stream, (tensor.flags & 3U) != 0);
}
#endif

template <class Tensor>
any_view describe_tensor(const Tensor* tensor, stream_ref stream) {
  if (tensor == nullptr)
    fail(errc::invalid_argument, "expected a DLPack tensor, got a null tensor");
  return describe_tensor(*tensor, stream);
}

template <class Managed>
any_view describe_tensor(const dlpack_ptr<Managed>& tensor, stream_ref stream) {
  return describe_tensor(tensor.get(), stream);
}

/// `Wanted` is a view, or the array that will hold the view.
template <class Wanted, class Tensor>
view_type_of<Wanted> admit_tensor(const Tensor& tensor, stream_ref stream, trust source,
                                  unchecked_t tag = unchecked) {
  any_view view = describe_tensor(tensor, stream);
  placement& where = access::where(view);
  if (tag.device != unknown_device && where.for_device) where.device = tag.device;
  return admit<Wanted>(view, source);
}

template <class View, class Tensor>
View borrow_tensor(const Tensor& tensor, stream_ref stream, trust source,
                   unchecked_t tag = unchecked) {
  static_assert(!is_array<View>,
                "devspan: from_dlpack gives a view; for an array, use adopt_dlpack");
  return admit_tensor<View>(tensor, stream, source, tag);
}

template <class Array, class Tensor>
Array adopt(Tensor tensor, stream_ref stream, trust source, unchecked_t tag = unchecked) {
  using managed = std::remove_reference_t<decltype(*tensor)>;
  static_assert(!std::is_same_v<const managed, const DLTensor>,
                "devspan: a DLTensor has no deleter to adopt; use from_dlpack");
  dlpack_ptr<managed> owned(std::move(tensor));
  const auto view = admit_tensor<Array>(owned, stream, source, tag);
  return Array(view, std::move(owned));
}

}  // namespace detail

/// A view of a `DLTensor`, `DLManagedTensor` or `DLManagedTensorVersioned`, given by pointer,
/// reference or `dlpack_ptr`. It borrows: the deleter is never called. `stream` is the one on which
/// the producer works, or the one that it was asked to make wait.
///
/// `View` is any view type, `any_view` too. The tensor is checked as by `make_view` and
/// `any_view::as`.
template <class View, class Tensor>
[[nodiscard]] View from_dlpack(const Tensor& tensor, stream_ref stream = {}) {
  return detail::borrow_tensor<View>(tensor, stream, detail::trust::driver);
}

/// The same without the checks that ask the driver, and so without needing one.
template <class View, class Tensor>
[[nodiscard]] View from_dlpack(unchecked_t tag, const Tensor& tensor, stream_ref stream = {}) {
  return detail::borrow_tensor<View>(tensor, stream, detail::trust::caller, tag);
}

/// An array that owns a managed tensor, given as a pointer or a `dlpack_ptr`. The deleter is
/// called exactly once, also if the tensor is refused. `N` may be `any_rank`.
template <class T, int N = 1, class Tensor>
[[nodiscard]] device_array<T, N> adopt_dlpack(Tensor tensor, stream_ref stream = {}) {
  return detail::adopt<device_array<T, N>>(std::move(tensor), stream, detail::trust::driver);
}

/// The same without the checks that ask the driver, and so without needing one.
template <class T, int N = 1, class Tensor>
[[nodiscard]] device_array<T, N> adopt_dlpack(unchecked_t tag, Tensor tensor,
                                              stream_ref stream = {}) {
  return detail::adopt<device_array<T, N>>(std::move(tensor), stream, detail::trust::caller, tag);
}

/// With no element type, the result is an `any_array`.
template <int&... NoExplicitArguments, class Tensor>
[[nodiscard]] any_array adopt_dlpack(Tensor tensor, stream_ref stream = {}) {
  return detail::adopt<any_array>(std::move(tensor), stream, detail::trust::driver);
}

/// The same without the checks that ask the driver, and so without needing one.
template <int&... NoExplicitArguments, class Tensor>
[[nodiscard]] any_array adopt_dlpack(unchecked_t tag, Tensor tensor, stream_ref stream = {}) {
  return detail::adopt<any_array>(std::move(tensor), stream, detail::trust::caller, tag);
}

DEVSPAN_DETAIL_END
