#include <cuda_bf16.h>

#include <cstdlib>
#include <numeric>

#include "devspan/dlpack.hpp"
#include "support/fake_cuda.hpp"
#include "support/layouts.hpp"
#include "support/refusal.hpp"

namespace {

using namespace devspan;

/// A float32 tensor over 4 MiB of "device" memory that counts upwards.
struct producer : test::fake_cuda {
  static constexpr std::size_t count = std::size_t{1} << 20;
  float* memory = static_cast<float*>(device_memory(count * sizeof(float)));
  test::shape_type shape;
  test::shape_type strides;
  int deletions = 0;
  DLManagedTensor managed{};
  DLTensor& tensor = managed.dl_tensor;

  producer() {
    std::iota(memory, memory + 100, 0.0F);
    managed.manager_ctx = this;
    managed.deleter = [](DLManagedTensor* self) {
      ++static_cast<producer*>(self->manager_ctx)->deletions;
    };
    tensor.data = memory;
    tensor.device = {kDLCUDA, 0};
    tensor.dtype = {kDLFloat, 32, 1};
    set({6});
  }

  void set(const test::shape_type& new_shape, const test::shape_type& new_strides = {}) {
    shape = new_shape;
    strides = new_strides;
    tensor.ndim = static_cast<int>(shape.size());
    tensor.shape = shape.empty() ? nullptr : shape.data();
    tensor.strides = strides.empty() ? nullptr : strides.data();
  }

  template <class T = float>
  device_span<T> span() {
    return from_dlpack<device_span<T>>(tensor);
  }
  template <int N, class T = float>
  strided_view<T, N> view() {
    return from_dlpack<strided_view<T, N>>(&managed);
  }
};

}  // namespace

TEST_CASE_METHOD(producer, "only row-major data becomes a span") {
  set({3, 2, 6}, {24, 12, 1});
  CHECK_REFUSED(span(), not_contiguous, {"(3, 2, 6)", "(24, 12, 1)"});
  CHECK(*view<3>().select(0, 2).select(0, 1).select(0, 5).data() == 65);
  set({2, 3}, {1, 2});
  CHECK_REFUSED(span(), not_contiguous);
  CHECK(*view<2>().select(0, 1).select(0, 2).data() == 5);
  set({1, 1, 768, 768}, {1, 1, 768, 1});
  CHECK(span().size() == 589824);
  set({2, 3});
  CHECK(view<2>().strides() == dims{3, 1});
  CHECK(deletions == 0);
}

TEST_CASE_METHOD(producer, "a negative stride runs downwards") {
  set({5}, {-1});
  CHECK_REFUSED(view<1>(), out_of_bounds);
  tensor.data = memory + 4;
  CHECK(view<1>().flip(0).data() == memory);
}

TEST_CASE_METHOD(producer, "CuPy's wrapped negative strides are repaired, and no others") {
  tensor.data = memory + 3;
  tensor.dtype = {kDLUInt, 32, 1};
  set({4, 3}, {(index_t{1} << 62) - 1, 4});
  CHECK(view<2, std::uint32_t>().strides() == dims{-1, 4});
  for (const index_t stride : {index_t{1} << 62, INT64_MAX, (index_t{1} << 61) - 1}) {
    set({4, 3}, {stride, 4});
    CHECK_REFUSED((view<2, std::uint32_t>()), overflow);
  }
}

TEST_CASE_METHOD(producer, "byte_offset is added before the alignment check") {
  tensor.byte_offset = 32;
  CHECK(span().data() == memory + 8);
  tensor.byte_offset = 2;
  CHECK_REFUSED(span(), misaligned);
  tensor.byte_offset = ~std::uint64_t{3};
  CHECK_REFUSED(span(), overflow, {"byte_offset"});
}

TEST_CASE_METHOD(producer, "empty tensors are valid, and rank 0 has one element") {
  set({});
  CHECK(view<0>().size() == 1);
  for (void* data : {static_cast<void*>(nullptr), reinterpret_cast<void*>(3)}) {
    tensor.data = data;
    set({0});
    CHECK(span().empty());
    set({0, 0, 0}, {INT64_MIN, 7, -1});
    CHECK(view<3>().is_contiguous());
  }
}

TEST_CASE_METHOD(producer, "each malformed tensor is refused with its cause") {
  CHECK_REFUSED(from_dlpack<any_view>(static_cast<DLTensor*>(nullptr)), invalid_argument,
                {"null tensor"});
  tensor.ndim = -1;
  CHECK_REFUSED(span(), invalid_argument, {"rank -1"});
  tensor.ndim = 17;
  CHECK_REFUSED(span(), unsupported, {"rank 17"});
  set({2, -3});
  CHECK_REFUSED(span(), invalid_argument, {"negative extent"});
  tensor.shape = nullptr;
  CHECK_REFUSED(span(), invalid_argument, {"null shape"});
  set({index_t{1} << 32, index_t{1} << 32});
  CHECK_REFUSED(span(), overflow);
  set({3});
  tensor.data = nullptr;
  CHECK_REFUSED(span(), invalid_argument, {"null pointer"});
}

TEST_CASE_METHOD(producer, "a wrong element type names both") {
  tensor.dtype = {kDLFloat, 64, 1};
  CHECK_REFUSED(
      span(), dtype_mismatch,
      {"devspan: expected float32 elements, got float64 (shape (6,), cuda:0); convert the "
       "array or use device_span<double>"});
  tensor.dtype = {kDLFloat, 16, 1};
  CHECK_REFUSED(span<__nv_bfloat16>(), dtype_mismatch, {"expected bfloat16", "got float16"});
  tensor.dtype = {kDLInt, 32, 1};
  CHECK_REFUSED(span<std::uint32_t>(), dtype_mismatch, {"expected uint32", "got int32"});
  tensor.dtype = {kDLFloat, 32, 4};
  CHECK_REFUSED(span(), dtype_mismatch, {"expected float32", "got float32x4"});
  tensor.dtype = {kDLInt, 4, 1};
  CHECK_REFUSED(from_dlpack<any_view>(tensor), dtype_mismatch, {"int4"});
}

TEST_CASE_METHOD(producer, "the device type must suit the view") {
  CHECK_REFUSED((from_dlpack<host_view<float, 1>>(tensor)), wrong_memory, {"on the GPU"});
  for (const DLDeviceType type : {kDLCPU, kDLROCM, kDLMetal}) {
    tensor.device.device_type = type;
    CHECK_REFUSED(span(), wrong_memory);
  }
  tensor.device = {kDLCPU, 0};
  CHECK_REFUSED((from_dlpack<host_view<float, 1>>(tensor)), wrong_memory, {"on cuda:0"});
  tensor.device = {kDLCUDA, 1};
  CHECK(span().device() == 0);
  CHECK(from_dlpack<device_span<float>>(unchecked, tensor).device() == 1);
}

TEST_CASE_METHOD(producer, "managed and pinned memory is exported as it came") {
  tensor.data = managed_memory(24);
  tensor.device = {kDLCUDAManaged, 5};
  CHECK(span().kind() == memory_kind::managed);
  const DLDevice device = to_dlpack_legacy(adopt_dlpack(&managed))->dl_tensor.device;
  CHECK((device.device_type == kDLCUDAManaged && device.device_id == 0));
  tensor.data = pinned_memory(24);
  tensor.device = {kDLCUDAHost, 0};
  CHECK(to_dlpack_legacy(adopt_dlpack(&managed))->dl_tensor.device.device_type == kDLCUDAHost);
}

TEST_CASE_METHOD(producer, "adopting calls the deleter once, refused or not") {
  {
    const auto array = adopt_dlpack<float, 1>(&managed);
    const any_array copy = array;
    CHECK(deletions == 0);
  }
  CHECK(deletions == 1);
  CHECK_REFUSED((adopt_dlpack<double, 1>(&managed)), dtype_mismatch);
  CHECK(deletions == 2);
  fail_call(0);
  CHECK_REFUSED((adopt_dlpack<float, 1>(&managed)), cuda);
  CHECK(deletions == 3);
  managed.deleter = nullptr;
  CHECK(adopt_dlpack<float, 1>(unchecked, &managed).size() == 6);
}

TEST_CASE_METHOD(producer, "an export has real strides and no offset, and shares the owner") {
  set({1, 2, 3}, {-9, 1, 2});
  tensor.byte_offset = 8;
  auto exported = to_dlpack_legacy(adopt_dlpack<float, 3>(&managed));
  const DLTensor& out = exported->dl_tensor;
  CHECK((out.data == memory + 2 && out.byte_offset == 0));
  CHECK(dims_ref(out.strides, 3) == dims_ref(dims{6, 1, 2}));
  CHECK(deletions == 0);
  exported.reset();
  CHECK(deletions == 1);
  CHECK_REFUSED(to_dlpack_legacy(adopt_dlpack<const float, 3>(&managed)), read_only);
}

#ifdef DLPACK_MAJOR_VERSION
TEST_CASE_METHOD(producer, "read-only tensors and copies give only const views") {
  for (const std::uint64_t flags : {1U, 2U}) {
    const DLManagedTensorVersioned versioned{{1, 0}, nullptr, nullptr, flags, tensor};
    CHECK(from_dlpack<device_span<const float>>(versioned).data() == memory);
    CHECK_REFUSED(from_dlpack<device_span<float>>(&versioned), read_only);
  }
  CHECK(to_dlpack(adopt_dlpack<const float, 1>(&managed))->flags == DLPACK_FLAG_BITMASK_READ_ONLY);
  CHECK(to_dlpack(adopt_dlpack<float, 1>(&managed))->flags == 0);
}

TEST_CASE_METHOD(producer, "of another major version, only the deleter is used") {
  // Allocated without its tensor, so that AddressSanitizer sees any read of that.
  std::vector<std::uint64_t> storage(offsetof(DLManagedTensorVersioned, dl_tensor) / 8);
  auto* volatile future = reinterpret_cast<DLManagedTensorVersioned*>(storage.data());
  future->version = {2, 0};
  future->manager_ctx = &deletions;
  future->deleter = [](DLManagedTensorVersioned* self) { ++*static_cast<int*>(self->manager_ctx); };
  CHECK_REFUSED(from_dlpack<any_view>(&*future), unsupported, {"2.0"});
  CHECK(deletions == 0);
  CHECK_REFUSED((adopt_dlpack<float, 1>(&*future)), unsupported);
  CHECK(deletions == 1);
}
#endif

TEST_CASE_METHOD(producer, "a tensor of any rank is borrowed or adopted as any_rank") {
  for (const test::shape_type& each : {test::shape_type{}, {5}, {2, 1, 3}}) {
    set(each);
    CHECK(from_dlpack<contiguous_view<float, any_rank>>(tensor).shape() == any_dims(each));
    CHECK(adopt_dlpack<const float, any_rank>(&managed, stream_ref::unordered()).shape() ==
          any_dims(each));
  }
  CHECK(deletions == 3);
  CHECK_REFUSED((adopt_dlpack<int, any_rank>(&managed)), dtype_mismatch,
                {"use device_array<float, any_rank>"});
}

#ifdef DLPACK_MAJOR_VERSION
TEST_CASE_METHOD(producer, "values of under a byte are taken only when packed") {
  tensor.dtype = {17, 4, 2};
  DLManagedTensorVersioned versioned{{1, 1}, nullptr, nullptr, 0, tensor};
  CHECK(from_dlpack<any_view>(versioned).dtype().name() == "float4_e2m1fn_x2");
  versioned.flags = 4;
  CHECK_REFUSED(from_dlpack<any_view>(versioned), dtype_mismatch, {"padded"});
}
#endif
