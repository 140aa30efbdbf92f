// An output of `sum_over_rows`, on the CPU.
#pragma once

#include <vector>

#include "devspan/engine/elements/host_access.hpp"
#include "devspan/engine/rows/column_sums.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// An output that is not summed needs nothing.
template <class Output>
struct host_column_sums {
  host_column_sums(const any_view& /*output*/, index_t /*row_count*/) noexcept {}
  void end_row() const noexcept {}
  void write() const noexcept {}
};

/// Keeps a row of sums for each level of a tree. A level passes its sums up once it has 64.
template <int Number, class Result>
class host_column_sums<column_sum<Number, Result>> {
  using state = sum_state<Result>;
  static constexpr index_t fan_in = 64;

 public:
  host_column_sums(const any_view& output, index_t row_count)
      : output_(output), length_(magnitude(output.size())) {
    for (index_t left = row_count; left >= fan_in; left /= fan_in) ++levels_;
    sums_.resize(levels_ * length_);
  }

  void add(index_t column, const term_type<Result>& term) noexcept {
    state& sum = sums_[static_cast<std::size_t>(column)];
    sum = sum + compute_as<state>(term);
  }

  void end_row() noexcept {
    std::size_t level = 0;
    for (index_t done = ++rows_done_; done % fan_in == 0; done /= fan_in) pass_up(level++);
  }

  void write() noexcept {
    for (std::size_t level = 0; level + 1 < levels_; ++level) pass_up(level);
    const index_t step = output_.strides()[0] * size_of<Result>;
    uintptr place = output_.address();
    for (std::size_t column = 0; column < length_; ++column, place = offset_by(place, step)) {
      const Result total = rounded_sum<Result>(sums_[(levels_ - 1) * length_ + column]);
      write_on_host<Result>(place, detail::bytes_of<bits_of<Result>>(total));
    }
  }

 private:
  void pass_up(std::size_t level) noexcept {
    for (std::size_t at = level * length_; at < (level + 1) * length_; ++at) {
      sums_[at + length_] = sums_[at + length_] + std::exchange(sums_[at], state{});
    }
  }

  const any_view& output_;
  std::size_t length_;
  std::size_t levels_ = 1;
  index_t rows_done_ = 0;
  std::vector<state> sums_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
