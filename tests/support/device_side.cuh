// Views of copies on the GPU, for the tests in algorithms/.
#pragma once

#include <vector>

#include "devspan/devspan.hpp"
#include "support/operands.hpp"
#include "support/real_cuda.hpp"

namespace test {

class device_side : public real_cuda {
 public:
  /// Allocated to the byte, so that compute-sanitizer sees any access beyond it.
  template <class T>
  devspan::device_span<T> view(const std::vector<T>& values, devspan::stream_ref stream = {}) {
    const std::size_t bytes = values.size() * sizeof(T);
    void* memory = recent_.emplace_back(device_memory(bytes));
    devspan::check(cudaMemcpy(memory, values.data(), bytes, cudaMemcpyHostToDevice));
    devspan::check(cudaStreamSynchronize(nullptr));
    return devspan::make_span<T>(memory, values.size(), stream);
  }

  template <class T>
  static std::vector<T> read(devspan::device_span<T> span) {
    std::vector<T> values(static_cast<std::size_t>(span.size()));
    devspan::synchronize(span);
    devspan::check(
        cudaMemcpy(values.data(), span.data(), values.size() * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

  void forget() {
    for (void* memory : std::exchange(recent_, {})) free(memory);
  }

 private:
  std::vector<void*> recent_;
};

/// Random operands, copied to the GPU.
struct uploaded {
  std::vector<devspan::device_span<unsigned char>> buffers;
  std::vector<devspan::any_view> views;

  uploaded(device_side& gpu, const random_operands& operands) {
    std::vector<unsigned char*> bases;
    devspan::detail::placement where{};
    for (const auto& bytes : operands.buffers()) {
      buffers.push_back(bytes.empty() ? devspan::device_span<unsigned char>() : gpu.view(bytes));
      bases.push_back(buffers.back().data());
      if (!bytes.empty()) where = devspan::detail::access::where(buffers.back());
    }
    views = operands.views(bases, where);
  }
};

}  // namespace test
