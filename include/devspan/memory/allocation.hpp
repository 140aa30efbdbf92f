// Stream-ordered GPU memory.
#pragma once

#include <cstddef>

#include "devspan/memory/resource.hpp"
#include "devspan/views/describe.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

inline placement place_on(const queue& work) {
  placement where = on_device(memory_kind::device, device_of(work.context), work.stream);
  where.context = work.context;
  return where;
}

/// Where memory allocated on `stream` will be. `device` may be unknown.
inline placement placement_for(stream_ref stream, int device) {
  if (device < unknown_device) {
    fail(errc::invalid_argument, "expected a device ordinal, got ", device);
  }
  const queue work = resolve(stream, on_device(memory_kind::device, device, stream));
  if (device != unknown_device) require_on_device(work, device);
  return place_on(work);
}

class allocation final : public resource {
 public:
  /// Takes the memory from `pool`, or if that is null from the device's current pool.
  allocation(const placement& where, index_t bytes, CUmemoryPool pool = nullptr)
      : resource(where), born_in_(capture_of({where.stream.get(), where.context})) {
    if (!born_in_.active) collect();
    const context_guard guard(where.context);
    const relaxed_capture_mode relaxed;
    const auto size = static_cast<std::size_t>(bytes);
    const CUresult status = pool != nullptr
                                ? driver().pool_allocate(&address_, size, pool, where.stream)
                                : driver().allocate(&address_, size, where.stream);
    if (status != CUDA_SUCCESS) {
      fail_driver(status, concat("allocating ", bytes, " bytes on ", where).c_str());
    }
  }

  ~allocation() override {
    if (outlived_graph() ||
        !attempt([&] { return driver().free_async(address_, where().stream); })) {
      attempt([&] {
        if (!outlived_graph()) driver().stream_synchronize(where().stream);
        return driver().free(address_);
      });
    }
  }

  [[nodiscard]] CUdeviceptr address() const noexcept { return address_; }

 private:
  [[nodiscard]] bool frees_in_stream_order(const capture& now) const noexcept override {
    return !now.active || (born_in_.active && born_in_.id == now.id);
  }

  /// Whether a way of freeing worked. If none does, CUDA is gone, and the memory with it.
  template <class Free>
  bool attempt(const Free& free) const noexcept {
    try {
      const context_guard guard(where().context);
      const relaxed_capture_mode relaxed;
      return free() == CUDA_SUCCESS;
    } catch (...) {
      return false;
    }
  }

  capture born_in_;
  CUdeviceptr address_ = 0;
};

/// A view and what keeps it alive, which is null if the view is empty.
struct owned_view {
  any_view view;
  shared_resource owner;
};

/// Uninitialised row-major memory.
inline owned_view allocate(dtype type, dims_ref shape, const placement& where) {
  const index_t bytes = require_count(shape, type.size_bytes()) * type.size_bytes();
  auto* memory = bytes > 0 ? new allocation(where, bytes) : nullptr;
  shared_resource owner(memory);
  return {describe({memory != nullptr ? memory->address() : 0, type, shape.size(), shape.data(),
                    nullptr, false, false, where}),
          std::move(owner)};
}

}  // namespace detail
DEVSPAN_DETAIL_END
