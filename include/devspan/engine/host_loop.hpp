// Runs a plan on the CPU.
#pragma once

#include <utility>

#include "devspan/engine/walkers/walker.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// Calls `visit` with the operands' addresses at the start of each row.
template <class Visit>
void for_each_row(const plan& layout, const Visit& visit) {
  index_t index[max_rank] = {};
  uintptr at[max_operands] = {};
  for (int k = 0; k < layout.operand_count; ++k) at[k] = layout.operands[k].address;
  for (int axis = 0; axis < layout.rank;) {
    visit(at);
    for (axis = 1; axis < layout.rank; ++axis) {
      const index_t move = index[axis] + 1 < layout.extents[axis] ? 1 : -index[axis];
      index[axis] += move;
      for (int k = 0; k < layout.operand_count; ++k) {
        at[k] += static_cast<uintptr>(move * layout.operands[k].strides[axis]);
      }
      if (move == 1) break;
    }
  }
}

template <class T>
T read_element(uintptr row, index_t offset) noexcept {
  return recast<T>(load<bits_of<T>>(row + static_cast<uintptr>(offset)));
}

/// It shares no code with the kernels, whose functions must be callable on the device.
template <class Out, class... In, class Function, std::size_t... I>
void run_rows(const plan& layout, Function& function, std::index_sequence<I...> /*inputs*/) {
  using role = leader_role<Out>;
  using leader = typename role::leader;
  const auto run_with = [&](index_t leader_step, auto... steps) {
    for_each_row(layout, [&, length = layout.extents[0]](const uintptr* at) {
      for (index_t i = 0; i < length; ++i) {
        const uintptr place = at[0] + static_cast<uintptr>(i * leader_step);
        const auto call = [&](const auto&... old) {
          return function(read_element<In>(at[I + 1], i * steps)..., old...);
        };
        if constexpr (!role::writes) {
          call(read_element<leader>(place, 0));
        } else if constexpr (role::reads) {
          store(place,
                recast<bits_of<leader>>(static_cast<leader>(call(read_element<leader>(place, 0)))));
        } else {
          store(place, recast<bits_of<leader>>(static_cast<leader>(call())));
        }
      }
    });
  };
  run_with(layout.operands[0].strides[0], layout.operands[I + 1].strides[0]...);
}

template <class Out, class... In, class Function>
void run_on_host(const plan& layout, Function& function) {
  run_rows<Out, In...>(layout, function, std::index_sequence_for<In...>{});
}

}  // namespace detail
DEVSPAN_DETAIL_END
