// Counts this program's C++ heap allocations.
#include <cstdlib>
#include <new>

namespace bench {
thread_local long heap_allocations = 0;
}

void* operator new(std::size_t bytes) {
  ++bench::heap_allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
