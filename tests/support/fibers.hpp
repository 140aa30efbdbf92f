// Runs many functions in turn on one thread, each with a stack of its own.
#pragma once

#include <cstddef>
#include <functional>

namespace test {

/// Runs `body(0)` to `body(count - 1)` to their ends. `body` must not throw. Returns false if they
/// deadlock.
[[nodiscard]] bool run_fibers(std::size_t count, const std::function<void(std::size_t)>& body);

/// Lets the other fibers run until `counter` has changed.
void await_change(const std::size_t& counter);

}  // namespace test
