// Feeds arbitrary DLPack descriptors, addresses, chains of view operations and lists of axes
// through the border, on the fake driver. Each input must end in a devspan::error, or in a view
// that stays inside its allocation.
#include <algorithm>
#include <cstring>
#include <vector>

#include "devspan/algorithms.hpp"
#include "devspan/dlpack.hpp"
#include "fuzz/axis_lists.hpp"
#include "fuzz/input.hpp"
#include "support/fake_cuda.hpp"

namespace {

using namespace devspan;
using fuzz::expect;
using fuzz::input;
__extension__ using wide = __int128;

constexpr index_t allocation_bytes = 1 << 16;

/// In 128 bits, sharing no code with the checks under test.
void expect_inside(const any_view& view, std::uintptr_t base) {
  const dims_ref shape = view.shape();
  expect(std::all_of(shape.begin(), shape.end(), [](index_t extent) { return extent >= 0; }));
  if (std::count(shape.begin(), shape.end(), 0) > 0) return expect(view.empty());
  const wide element_size = view.dtype().size_bytes();
  wide low = wide{view.address()} - base;
  wide high = low + element_size;
  for (int axis = 0; axis < view.rank(); ++axis) {
    const wide reach = wide{view.stride(axis)} * (shape[axis] - 1);
    expect(-allocation_bytes <= reach && reach <= allocation_bytes);
    (reach < 0 ? low : high) += reach * element_size;
  }
  expect(low >= 0 && high <= allocation_bytes && !view.empty());
}

template <class T>
any_view operate(const strided_view<const T, 3>& view, input& in) {
  const int axis = in.axis();
  const auto three = in.numbers<3>();
  switch (in.byte() % 12) {
    case 0: return view.slice(axis, three[0], three[1], three[2]);
    case 1: return view.select(axis, three[0]);
    case 2: return view.flip(axis);
    case 3: return view.permute(three);
    case 4: return view.template reshape<3>(three);
    case 5: return view.template reshape<2>({three[0], -1});
    case 6:
      return view.template broadcast_to<4>({three[0], view.extent(0), three[1], view.extent(2)});
    case 7: return view.template reinterpret<const std::uint8_t>();
    case 8: return view.template reinterpret<const float2>().imag();
    case 9: return view.span().subspan(three[0], three[1]);
    case 10: return view.span().last(three[0]);
    default: return view.transpose();
  }
}

/// `View` has a run-time rank: an `any_view`, a typed view or an array.
template <class View>
any_view operate_on_any_rank(const View& view, input& in) {
  const int axis = in.axis();
  const auto three = in.numbers<3>();
  const auto list = in.list(view.rank());
  const auto seen = [](const auto& result) { return any_view(result); };
  switch (in.byte() % 13) {
    case 0: return seen(view.slice(axis, three[0], three[1], three[2]));
    case 1: return seen(view.select(axis, three[0]));
    case 2: return seen(view.flip(axis));
    case 3: return seen(view.permute(list));
    case 4: return seen(view.reshape(list));
    case 5: return seen(view.reshape({three[0], -1}));
    case 6: return seen(view.broadcast_to(list));
    case 7: return seen(view.template reinterpret<const std::uint8_t>());
    case 8: return seen(view.template reinterpret<const float2>().imag());
    case 9: return seen(view.template fold<2>("x"));
    case 10: return seen(view.require_shape(list).require_alignment(three[0]));
    case 11: return seen(view.contiguous());
    default: return seen(view.transpose());
  }
}

dtype any_type(input& in) {
  if (in.byte() % 4 != 3) return dtype_of<float>;
  return {static_cast<dtype_kind>(in.byte()), in.byte(), static_cast<std::uint32_t>(in.number())};
}

any_view operate_somehow(const any_view& view, input& in) {
  using floats = strided_view<const float, any_rank>;
  switch (in.byte() % 7) {
    case 0: return operate(view.fold<3>().as<strided_view<const float, 3>>(), in);
    case 1: return operate(view.fold<3>().as<strided_view<const std::uint8_t, 3>>(), in);
    case 2: return operate_on_any_rank(view, in);
    case 3: return operate_on_any_rank(view.as<floats>("x"), in);
    case 4: return operate_on_any_rank(any_array(view.on(stream_ref::unordered()), 0), in);
    case 5: return view.reinterpret(any_type(in));
    default: return view.real();
  }
}

/// A mutable view must have as many distinct elements as it claims.
void expect_distinct(const any_view& view) {
  if (view.empty()) return;
  const auto typed = view.fold<max_rank>().as<strided_view<float, max_rank>>();
  expect(typed.size() <= allocation_bytes);
  std::vector<std::uintptr_t> seen;
  const detail::plan layout = detail::make_plan({{&view, detail::role::written}});
  const detail::host_order order(layout);
  order.for_each_run([&](const std::uintptr_t* at, index_t length) {
    for (index_t i = 0; i < length; ++i) {
      seen.push_back(at[0] + static_cast<std::uintptr_t>(i * order.step(0)));
    }
  });
  std::sort(seen.begin(), seen.end());
  expect(std::adjacent_find(seen.begin(), seen.end()) == seen.end());
}

any_view cross_border(input& in, std::uintptr_t base) {
  DLTensor tensor{};
  tensor.ndim = in.byte() % 8 == 7 ? in.byte() % 20 - 1 : in.byte() % 4;
  std::vector<index_t> shape(static_cast<std::size_t>(std::max(tensor.ndim, 0)));
  std::vector<index_t> strides = shape;
  for (index_t& extent : shape) extent = in.number();
  for (index_t& stride : strides) stride = in.number();
  const std::uint8_t oddities = in.byte() % 4 == 3 ? in.byte() : 0;
  const auto odd = [&](unsigned bit) { return (oddities >> bit & 1U) != 0; };

  tensor.shape = odd(0) ? nullptr : shape.data();
  tensor.strides = in.byte() % 2 == 0 ? nullptr : strides.data();
  const std::uintptr_t start = odd(1) ? 0 : base + std::uintptr_t{in.byte()} * 256;
  tensor.data =
      reinterpret_cast<void*>(start + (odd(2) ? static_cast<std::uintptr_t>(in.number()) : 0));
  tensor.byte_offset = odd(3) ? static_cast<std::uint64_t>(in.number()) : 0;
  tensor.dtype = {kDLFloat, 32, 1};
  if (odd(4)) tensor.dtype = {in.byte(), in.byte(), static_cast<std::uint16_t>(in.number())};
  const int device[] = {odd(5) ? static_cast<int>(in.number()) : int{kDLCUDA},
                        static_cast<int>(in.number())};
  std::memcpy(&tensor.device, device, sizeof device);

  const any_view view = from_dlpack<any_view>(tensor);
  detail::require_device_access(view);
  return view;
}

any_view from_address(input& in, std::uintptr_t base) {
  const std::uintptr_t skew = in.byte() % 8 == 7 ? static_cast<std::uintptr_t>(in.number()) : 0;
  const std::uintptr_t address = base + std::uintptr_t{in.byte()} * 256 + skew;
  const dtype type = any_type(in);
  const any_dims shape = in.list(in.byte() % 4);
  const auto strides = in.list(shape.size());
  switch (in.byte() % 3) {
    case 0: return make_any_view(address, type, shape);
    case 1: return make_any_view(address, type, shape, element_strides{strides});
    default: return make_any_view(address, type, shape, byte_strides{strides});
  }
}

/// The first byte of each element, which the fake driver keeps in host memory.
fuzz::byte_view first_bytes(const any_view& view) {
  any_dims strides = view.strides();
  for (int axis = 0; axis < view.rank(); ++axis) {
    const bool matters = !view.empty() && view.extent(axis) > 1;
    strides[axis] = matters ? strides[axis] * view.dtype().size_bytes() : 0;
  }
  return make_host_view<const std::uint8_t, any_rank>(unchecked, view.address(), view.shape(),
                                                      element_strides{strides});
}

/// Bytes with no short period, and with many ties.
const std::vector<std::uint8_t>& pattern() {
  static const auto bytes = [] {
    std::vector<std::uint8_t> made(allocation_bytes);
    for (std::uint32_t at = 0; at < made.size(); ++at) {
      made[at] = static_cast<std::uint8_t>(at * at * 2654435761U >> 28);
    }
    return made;
  }();
  return bytes;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  test::fake_cuda driver;
  const auto base = reinterpret_cast<std::uintptr_t>(driver.device_memory(allocation_bytes));
  std::memcpy(reinterpret_cast<void*>(base), pattern().data(), allocation_bytes);
  input in(data, size);
  any_view view;
  bool has_view = false;
  do {
    try {
      if (!has_view) {
        view = in.byte() % 2 == 0 ? cross_border(in, base) : from_address(in, base);
        has_view = true;
        expect_inside(view, base);
        expect_distinct(view);
      } else if (in.byte() % 4 == 3) {
        fuzz::reduce_along_any_list(first_bytes(view), in);
      } else {
        const any_view before = view;
        view = operate_somehow(before, in);
        expect_inside(view, base);
        require_disjoint(view, before);
        expect(view.empty());  // any other came from `before`, so the two overlap
      }
    } catch (const error& refusal) {
      expect(std::strncmp(refusal.what(), "devspan: ", 9) == 0);
    }
  } while (has_view && !in.is_spent());
  return 0;
}
