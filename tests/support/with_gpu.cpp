// Runs a program that needs a GPU, or exits with 77, which CTest is told means a skip.
#include <unistd.h>

#include <cstdio>

#include "support/gpu.hpp"

int main(int /*argc*/, char** argv) {
  if (!test::has_gpu()) {
    std::puts("no GPU");
    return test::gpu_is_required() ? 1 : 77;
  }
  execv(argv[1], argv + 1);
  std::perror(argv[1]);
  return 1;
}
