// Temporary GPU memory for one piece of work.
#pragma once

#include <cstddef>

#include "devspan/memory/reclaim.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// What it hands out lasts for the work that is queued before `release`, at every replay if that
/// work is captured. It adds no node to a graph.
class scratch_space {
 public:
  explicit scratch_space(const queue& work) noexcept : work_(work) {}
  ~scratch_space() { release(); }
  scratch_space(const scratch_space&) = delete;
  scratch_space& operator=(const scratch_space&) = delete;

  /// Uninitialised room for `count` values, aligned to 256 bytes. `count` is positive.
  template <class T>
  T* take(index_t count) {
    return reinterpret_cast<T*>(take_bytes(count * static_cast<index_t>(sizeof(T))));
  }

  void release() noexcept {
    if (!blocks_.empty()) holdings::instance().blocks.give_back(blocks_, work_);
  }

 private:
  /// Outgrown blocks stay in the cache, so all but the largest sizes double.
  static std::size_t size_class(std::size_t bytes) noexcept {
    std::size_t size = 512;
    while (size < bytes && size < std::size_t{256} << 20) size *= 2;
    return larger(size, bytes);
  }

  DEVSPAN_DETAIL_OUTLINED CUdeviceptr take_bytes(index_t bytes) {
    const capture joined = capture_of(work_);
    allocate_or_reclaim(bytes, work_, [&] {
      return holdings::instance().blocks.take(size_class(magnitude(bytes)), work_, joined, blocks_);
    });
    return blocks_.back().address;
  }

  queue work_;
  block_list blocks_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
