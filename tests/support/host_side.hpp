// Views of copies on the host, for the tests in algorithms/.
#pragma once

#include <memory>
#include <vector>

#include "devspan/devspan.hpp"

namespace test {

class host_side {
 public:
  template <class T>
  devspan::host_view<T, 1> view(const std::vector<T>& values) {
    const auto kept = std::make_shared<std::vector<T>>(values);
    kept_.push_back(kept);
    return devspan::make_host_view<T, 1>(kept->data(), {kept->size()});
  }
  template <class T>
  static std::vector<T> read(devspan::host_view<T, 1> view) {
    return {view.data(), view.data() + view.size()};
  }
  void forget() { kept_.clear(); }

 private:
  std::vector<std::shared_ptr<void>> kept_;
};

}  // namespace test
