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
    if (!blocks_.empty()) holdings::instance().blocks.give_back(blocks_, work_, joined_);
  }

 private:
  DEVSPAN_DETAIL_OUTLINED CUdeviceptr take_bytes(index_t bytes) {
    joined_ = capture_of(work_);
    allocate_or_reclaim(bytes, work_, [&] {
      return holdings::instance().blocks.take(magnitude(bytes), work_, joined_, blocks_);
    });
    return blocks_.back().address;
  }

  queue work_;
  capture joined_;
  block_list blocks_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
