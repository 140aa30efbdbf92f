// Random operands of one shape, in buffers of random bytes.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/layouts.hpp"

namespace test {

/// Random layouts for operands of given sizes, outputs first. An input may be an output itself, or
/// a shifted view of another input, where their sizes allow. A size of 0 makes an index.
class random_operands {
 public:
  struct element {
    index_t size;
    index_t alignment;
  };
  using memory = std::vector<std::vector<unsigned char>>;
  using layout_source = std::function<layout(role)>;

  /// If there is a `source`, it gives the layouts, and no input is a shifted view.
  random_operands(dice& random, const shape_type& shape, const std::vector<element>& elements,
                  std::size_t outputs, const layout_source& source = {});

  /// One for each operand, with guard bytes. Those of operands that use another's are empty.
  [[nodiscard]] const memory& buffers() const { return buffers_; }
  /// The operand in whose buffer operand `k` lies.
  [[nodiscard]] std::size_t source_of(std::size_t k) const { return operands_[k].source; }
  /// Each element's byte in its buffer, in row-major order; or an index's values.
  [[nodiscard]] std::vector<index_t> places(std::size_t k) const;
  /// The operands, where the buffers are at `bases`.
  [[nodiscard]] std::vector<devspan::any_view> views(const std::vector<unsigned char*>& bases,
                                                     const devspan::detail::placement& where) const;
  [[nodiscard]] std::string text() const;

 private:
  struct operand {
    index_t size;
    layout shape;
    std::size_t source;
    index_t skew;  ///< bytes before the buffer's first element
  };

  static std::vector<unsigned char> make_buffer(dice& random, operand& owner, index_t alignment);

  std::vector<operand> operands_;
  memory buffers_;
};

}  // namespace test
