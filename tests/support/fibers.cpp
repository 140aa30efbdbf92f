#include "support/fibers.hpp"

#include <deque>
#include <vector>

#ifdef _WIN32
#include <windows.h>
#else
#include <ucontext.h>
#endif

namespace test {
namespace {

constexpr std::size_t stack_bytes = 64 << 10;

void run_bodies();

#ifdef _WIN32

class context {
 public:
  void adopt_thread() { fiber_ = ConvertThreadToFiber(nullptr); }
  void create() {
    fiber_ = CreateFiber(stack_bytes, [](void*) { run_bodies(); }, nullptr);
  }
  void switch_to(context& next) { SwitchToFiber(next.fiber_); }

 private:
  void* fiber_ = nullptr;
};

#else

class context {
 public:
  void adopt_thread() { getcontext(&state_); }
  void create() {
    stack_.resize(stack_bytes);
    getcontext(&state_);
    state_.uc_stack.ss_sp = stack_.data();
    state_.uc_stack.ss_size = stack_.size();
    makecontext(&state_, run_bodies, 0);
    state_.uc_stack = {};  // or AddressSanitizer forgets the stack's guards at each switch
  }
  void switch_to(context& next) { swapcontext(&state_, &next.state_); }

 private:
  ucontext_t state_{};
  std::vector<char> stack_;
};

#endif

struct fiber {
  context own;
  bool has_work = false;
  const std::size_t* awaited = nullptr;
  std::size_t seen = 0;
};

/// The fibers are kept from one call to the next.
struct scheduler {
  scheduler() { home.adopt_thread(); }

  context home;
  std::deque<fiber> fibers;
  std::size_t current = 0;
  const std::function<void(std::size_t)>* body = nullptr;
};

scheduler& the_scheduler() {
  static scheduler one;
  return one;
}

void run_bodies() {
  scheduler& all = the_scheduler();
  for (fiber& self = all.fibers[all.current];; self.own.switch_to(all.home)) {
    (*all.body)(all.current);
    self.has_work = false;
  }
}

}  // namespace

bool run_fibers(std::size_t count, const std::function<void(std::size_t)>& body) {
  scheduler& all = the_scheduler();
  all.body = &body;
  while (all.fibers.size() < count) all.fibers.emplace_back().own.create();
  for (std::size_t i = 0; i < count; ++i) all.fibers[i].has_work = true;

  for (std::size_t unfinished = count; unfinished > 0;) {
    bool has_moved = false;
    for (all.current = 0; all.current < count; ++all.current) {
      fiber& next = all.fibers[all.current];
      if (!next.has_work || (next.awaited != nullptr && *next.awaited == next.seen)) continue;
      next.awaited = nullptr;
      all.home.switch_to(next.own);
      has_moved = true;
      unfinished -= next.has_work ? 0 : 1;
    }
    if (has_moved) continue;
    all.fibers.clear();
    return false;
  }
  return true;
}

void await_change(const std::size_t& counter) {
  scheduler& all = the_scheduler();
  fiber& self = all.fibers[all.current];
  self.awaited = &counter;
  self.seen = counter;
  self.own.switch_to(all.home);
}

}  // namespace test
