// Tests the test: each line has the other's words, so expect_errors.cmake must reject both.
#include <type_traits>

static_assert(std::is_void_v<int>, "the first");    // error: the second
static_assert(std::is_void_v<long>, "the second");  // error: the first
