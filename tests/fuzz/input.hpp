// A fuzzer's bytes, read as the values that devspan's calls take.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <vector>

#include "devspan/devspan.hpp"

namespace fuzz {

using devspan::dims;
using devspan::index_t;

class input {
 public:
  input(const std::uint8_t* data, std::size_t size) : next_(data), end_(data + size) {}

  [[nodiscard]] bool is_spent() const { return next_ == end_; }
  std::uint8_t byte() { return is_spent() ? 0 : *next_++; }
  int axis() { return byte() % 32 == 31 ? byte() - 128 : byte() % 6 - 3; }

  /// Mostly small, sometimes next to a power of two, and sometimes anything.
  index_t number() {
    const std::uint8_t choice = byte();
    if (choice < 208) return choice % 8;
    if (choice < 232) return byte() - 128;
    std::uint64_t bits = (std::uint64_t{1} << byte() % 64) + byte() % 3U - 1;
    for (int i = 0; choice >= 248 && i < 8; ++i) bits = bits << 8 | byte();
    return static_cast<index_t>(choice % 2 == 0 ? bits : 0 - bits);
  }

  template <int N>
  dims<N> numbers() {
    auto result = dims<N>::filled(0);
    for (index_t& value : result) value = number();
    return result;
  }

  /// Usually of `length`, and sometimes of any, even one that is too long.
  std::vector<index_t> list(int length) {
    std::vector<index_t> result(static_cast<std::size_t>(byte() % 8 == 7 ? byte() % 20 : length));
    for (index_t& value : result) value = number();
    return result;
  }

 private:
  const std::uint8_t* next_;
  const std::uint8_t* end_;
};

inline void expect(bool holds) {
  if (!holds) std::abort();
}

}  // namespace fuzz
