// Writes each token's key and value to its slot in a paged cache. Slots are int32 or int64, and one
// outside the cache, such as the -1 of a padding token, is skipped.
//
//   paged_cache.write(key, value, slots, key_cache, value_cache)
#include <cuda_fp16.h>

#include <cstdint>

#include <devspan/nanobind.hpp>

namespace {

using devspan::index_t;
using tokens = devspan::strided_view<const __half, 3>;  // token, head, channel
using pages = devspan::strided_view<__half, 4>;         // page, position, head, channel

/// One block for each token.
template <class Slot>
__global__ void scatter(tokens key, tokens value, devspan::device_span<const Slot> slots,
                        pages key_cache, pages value_cache) {
  const index_t token = blockIdx.x;
  const index_t slot = slots[token];
  const auto [page_count, page_size, heads, channels] = key_cache.shape();
  if (slot < 0 || slot >= page_count * page_size) return;
  const index_t page = slot / page_size;
  const index_t position = slot % page_size;
  for (index_t i = threadIdx.x; i < heads * channels; i += blockDim.x) {
    const index_t head = i / channels;
    const index_t channel = i % channels;
    key_cache(page, position, head, channel) = key(token, head, channel);
    value_cache(page, position, head, channel) = value(token, head, channel);
  }
}

template <class Slot>
void write_tokens(tokens key, tokens value, devspan::device_span<const Slot> slots, pages key_cache,
                  pages value_cache) {
  const auto [count, heads, channels] = key.shape();
  value.require_shape(key.shape(), "value");
  slots.require_shape({count}, "slots");
  key_cache.require_shape({-1, -1, heads, channels}, "key_cache");
  value_cache.require_shape(key_cache.shape(), "value_cache");
  devspan::launch(scatter<Slot>, {count, 256}, key, value, slots, key_cache, value_cache);
}

}  // namespace

NB_MODULE(paged_cache, m) {
  const auto add = [&](auto function) {
    devspan::python::def(m, "write", function, "key", "value", "slots", "key_cache", "value_cache");
  };
  add(write_tokens<std::int64_t>);
  add(write_tokens<std::int32_t>);
}
