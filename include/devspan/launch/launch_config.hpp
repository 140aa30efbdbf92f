// The grid, the block and the rest of what a launch takes besides the kernel's arguments.
#pragma once

#include <vector_types.h>

#include <cstddef>
#include <optional>

#include "devspan/kernel/indices.hpp"
#include "devspan/views/requirements.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED

/// The size of a grid or a block: one to three integers of any type, or a `dim3`. Throws
/// `overflow` for one that is negative or too large, where `dim3` would wrap.
class launch_size {
 public:
  /// The sizes along x, y and z. Those left out are 1.
  template <class... Integers, DEVSPAN_DETAIL_IF(are_so_many_integers<1, 3, Integers...>)>
  launch_size(Integers... sizes) : value_(narrow<unsigned>(sizes)...) {}
  launch_size(dim3 sizes) noexcept : value_(sizes) {}

  /// The sizes as CUDA takes them.
  operator dim3() const noexcept { return value_; }

 private:
  dim3 value_;
};

/// What stands between `<<<` and `>>>`: `{grid, block}`, `{grid, block, shared_bytes}` or
/// `{grid, block, shared_bytes, stream}`.
struct launch_config {
  /// Throws `overflow` if `shared` is negative or too large.
  template <class Integer = int, DEVSPAN_DETAIL_IF(is_integer<Integer>)>
  launch_config(launch_size grid_size, launch_size block_size, Integer shared = 0,
                std::optional<stream_ref> on = {})
      : grid(grid_size), block(block_size), shared_bytes(narrow<unsigned>(shared)), stream(on) {}

  dim3 grid;                         ///< in blocks
  dim3 block;                        ///< in threads
  std::size_t shared_bytes;          ///< dynamic shared memory; it may pass 48 KiB
  std::optional<stream_ref> stream;  ///< without one, the views decide
};

DEVSPAN_DETAIL_END_SHARED

DEVSPAN_DETAIL_BEGIN
namespace detail {

inline constexpr index_t default_block_threads = 256;

}  // namespace detail

namespace unassociated {

/// A thread for each element of a view, an array or a shape, or so many threads, in blocks of 256.
/// The last block may have threads to spare, which `indices` leaves idle. Throws `invalid_argument`
/// for a negative count or extent.
template <class Source, DEVSPAN_DETAIL_IF(is_view_shape_or_count<Source>), DEVSPAN_DETAIL_YIELDS>
[[nodiscard]] launch_config over(DEVSPAN_DETAIL_LAST(const Source& source)) {
  index_t count = 0;
  if constexpr (detail::has_shape<Source>) {
    count = source.size();
  } else if constexpr (detail::is_integer<Source>) {
    count = detail::require_count(dims<1>{narrow<index_t>(source)}, 1);
  } else {
    count = detail::require_count(source, 1);
  }
  return {detail::ceil_div(count, detail::default_block_threads), detail::default_block_threads};
}

}  // namespace unassociated
DEVSPAN_DETAIL_END
