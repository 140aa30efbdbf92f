// What the schedule asks of a reduction kernel that can split each result's work among blocks.
#pragma once

#include "devspan/engine/reduce/seating.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Each split has one block for each group of results.
class split_launch {
 public:
  [[nodiscard]] u32 splits() const noexcept { return splits_; }
  [[nodiscard]] u32 blocks() const noexcept { return groups_.divisor() * splits_; }
  [[nodiscard]] int shared_bytes() const noexcept { return shared_bytes_; }
  destination& target() noexcept { return target_; }

 protected:
  explicit split_launch(const destination& target) noexcept : target_(target) {}

  void set_blocks(index_t groups, index_t splits) noexcept {
    groups_ = divider(groups);
    splits_ = static_cast<u32>(splits);
  }

  divider groups_{1};
  u32 splits_ = 1;
  int shared_bytes_ = 0;
  destination target_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
