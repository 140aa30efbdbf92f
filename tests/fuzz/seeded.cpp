// Stands in for libFuzzer, with any compiler: the same seeded random inputs on every run.
#include <cstddef>
#include <cstdint>

#include "support/layouts.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

int main() {
  test::dice random(1);
  for (int trial = 0; trial < 20000; ++trial) {
    const auto bytes = random.bytes(random.between(0, 120));
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  }
}
