// What it takes to step a kernel's own code on the CPU, block by block and thread by thread.
#pragma once

#include <algorithm>
#include <vector>

#include "devspan/engine/elements/load_store.hpp"
#include "devspan/engine/policy.hpp"
#include "support/operands.hpp"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION ASAN_POISON_MEMORY_REGION
#endif

namespace test {

inline constexpr devspan::detail::gpu_limits h200{9, 132, 233472, 232448};

inline const devspan::detail::policy& h200_policy() {
  static const devspan::detail::policy rules = devspan::detail::policy_for(h200);
  return rules;
}

/// A block whose threads take turns. Its shared memory is exactly as large as was asked for.
class cpu_team {
 public:
  cpu_team(int threads, int shared_bytes)
      : threads_(static_cast<unsigned>(threads)),
        memory_(static_cast<std::size_t>(shared_bytes / 16)) {}

  template <class Step>
  void each(const Step& step) const {
    for (unsigned thread = 0; thread < threads_; ++thread) step(thread);
  }
  void sync() const {}
  void sync_warp() const {}

  template <class T>
  [[nodiscard]] std::vector<T> each_has(const T& first) const {
    return std::vector<T>(threads_, first);
  }
  [[nodiscard]] std::uintptr_t shared() const {
    return reinterpret_cast<std::uintptr_t>(memory_.data());
  }

 private:
  unsigned threads_;
  struct alignas(16) chunk {
    unsigned char bytes[16];
  };
  std::vector<chunk> memory_;
};

/// A copy of some operands in which, under AddressSanitizer, only the views' ranges can be touched.
class fenced_operands {
 public:
  explicit fenced_operands(const random_operands& operands) : buffers_(operands.buffers()) {
    std::vector<unsigned char*> bases;
    for (auto& buffer : buffers_) {
      bases.push_back(buffer.data());
      ASAN_POISON_MEMORY_REGION(buffer.data(), buffer.size());
    }
    views_ = operands.views(bases, devspan::detail::on_host());
    for (const devspan::any_view& view : views_) {
      if (view.address() == 0 || view.empty()) continue;
      const auto bytes = devspan::detail::footprint_of(view);
      const auto* const first = reinterpret_cast<const unsigned char*>(bytes.first_byte());
      ASAN_UNPOISON_MEMORY_REGION(first, bytes.last_byte() + 1 - bytes.first_byte());
    }
  }
  fenced_operands(const fenced_operands&) = delete;
  fenced_operands& operator=(const fenced_operands&) = delete;
  ~fenced_operands() { open(); }

  [[nodiscard]] const std::vector<devspan::any_view>& views() const { return views_; }

  /// Takes the fences down, and gives the buffers.
  const random_operands::memory& open() {
    for (auto& buffer : buffers_) ASAN_UNPOISON_MEMORY_REGION(buffer.data(), buffer.size());
    return buffers_;
  }

 private:
  random_operands::memory buffers_;
  std::vector<devspan::any_view> views_;
};

}  // namespace test
