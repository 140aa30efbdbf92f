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
    const unsigned quotient = devspan::detail::take_quick_quotient(rest, divisor);
    const bool may_fall_short = number / divisor > 500000 || number >> 31 != 0;
    is_exact = is_exact && quotient <= number / divisor && rest == number - quotient * divisor &&
               (rest < divisor || may_fall_short);

    devspan::index_t index[2] = {};
    const devspan::dims<2> shape{number / divisor + 1LL, divisor};
    devspan::detail::unravel(number, shape, devspan::detail::uintptr{number} + 1, index);
    is_exact = is_exact && index[0] == number / divisor && index[1] == number % divisor;
  }
  return is_exact;
}

}  // namespace test
