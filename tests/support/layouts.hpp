// Seeded random layouts, and a brute-force model of what they mean.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "devspan/views/any_view.hpp"

namespace test {

using devspan::index_t;
using shape_type = std::vector<index_t>;

/// The standard's distributions differ between libraries; this gives the same cases everywhere.
class dice {
 public:
  explicit dice(int seed) : engine_(static_cast<std::uint64_t>(seed)) {}
  /// From `low` to `high`, both included.
  index_t between(index_t low, index_t high) {
    return low + static_cast<index_t>(engine_() % static_cast<std::uint64_t>(high - low + 1));
  }
  std::size_t below(std::size_t count) { return engine_() % count; }
  bool one_in(index_t n) { return between(1, n) == 1; }
  std::vector<unsigned char> bytes(index_t count);

 private:
  std::mt19937_64 engine_;
};

/// A view of a buffer, in elements.
struct layout {
  shape_type shape;
  shape_type strides;
  index_t offset = 0;    ///< of element (0, 0, ...)
  index_t capacity = 0;  ///< of the buffer

  /// Every element's place in the buffer, in row-major order.
  [[nodiscard]] std::vector<index_t> places() const;
  [[nodiscard]] std::string text() const;

  [[nodiscard]] devspan::any_view over(const void* buffer, devspan::dtype type,
                                       const devspan::detail::placement& where) const;
};

/// Rank 1 to 6, with about `size` elements, and extents both very short and long.
shape_type random_shape(dice& random, index_t size);

enum class role : std::uint8_t { input, output };

/// Permuted, cropped, stepped and flipped at random. An input may also be broadcast.
layout random_layout(dice& random, const shape_type& shape, role use);

layout row_major_layout(const shape_type& shape, index_t offset = 0);

}  // namespace test
