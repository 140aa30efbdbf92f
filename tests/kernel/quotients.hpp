// Divisions where an estimate in floating point is most likely to be too large.
#pragma once

#include "devspan/kernel/indices.hpp"

namespace test {

/// Divides the numbers around a multiple of a divisor. Both come from `seed`, in every magnitude.
DEVSPAN_HOST_DEVICE inline bool divides_exactly(unsigned seed) {
  const unsigned divisor = devspan::detail::larger(seed * 0x9E3779B9U >> seed % 32, 1U);
  const unsigned multiple = (~(seed * 0x85EBCA6BU) >> seed / 32 % 32) / divisor * divisor;
  bool is_exact = true;
  for (unsigned number = multiple - 1; number != multiple + 2; ++number) {
    unsigned rest = number;
    const unsigned quotient = devspan::detail::take_quotient(rest, divisor);
    is_exact = is_exact && quotient == number / divisor && rest == number % divisor;
  }
  return is_exact;
}

}  // namespace test
