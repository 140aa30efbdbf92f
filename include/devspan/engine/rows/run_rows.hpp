// Runs a row functor on the side where its views are.
#pragma once

#include "devspan/engine/launch.hpp"
#include "devspan/engine/pieces.hpp"
#include "devspan/engine/rows/host_rows.hpp"
#include "devspan/engine/rows/thread_group.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

#ifdef __CUDACC__

template <class Walker, class Functor>
DEVSPAN_DETAIL_KERNEL(tuning::rows_max_threads)
walk_rows(const Walker walker, Functor functor, mailbox* mailboxes) {
  await_predecessor();
  const shared_address shared = block_team{}.shared();
  const row_seat mine = walker.seat_of(blockIdx.x, threadIdx.x);
  thread_group group(mine, shared, mailboxes);
  walker.template run<on_gpu>(mine, group, shared, functor);
}

/// One block for each, and one thread for each word.
template <class Mailbox>
DEVSPAN_DETAIL_KERNEL(2 * Mailbox::words)
clear_mailboxes(Mailbox* all) {
  await_predecessor();
  all[blockIdx.x].sets[threadIdx.x / Mailbox::words][threadIdx.x % Mailbox::words] = 0;
}

template <class Walker, class Functor>
struct rows_launcher {
  static index_t resident(int threads, int shared_bytes) {
    const gpu_limits& gpu = current_policy().gpu;
    if (!gpu.runs_blocks_together) return 0;
    const auto* kernel = reinterpret_cast<const void*>(&walk_rows<Walker, Functor>);
    int each = 0;
    if (shared_bytes > 48 << 10) allow_shared_memory(kernel, magnitude(shared_bytes));
    check_launch(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, threads,
                                                               magnitude(shared_bytes)));
    // A capture accepts a grid that is too large for the context, and its replay then hangs.
    return each * usable_multiprocessors(gpu.multiprocessors);
  }

  static index_t none_together(int /*threads*/, int /*shared_bytes*/) noexcept { return 0; }

  DEVSPAN_DETAIL_OUTLINED static void launch(const rows_plan& whole, const plan& rows,
                                             const queue& work, const Functor& functor,
                                             const policy& rules, residency at_once) {
    const row_division division(whole, rows, Walker::row_operands, Walker::pack_length, rules,
                                at_once);
    const auto blocks = static_cast<u32>(division.groups * division.parts);
    launch_shape shape{blocks, division.threads(), division.shared_bytes(),
                       tuning::rows_max_threads};
    shape.is_cooperative = division.parts > 1;
    scratch_space scratch(work);
    mailbox* const mailboxes = shape.is_cooperative ? scratch.take<mailbox>(blocks) : nullptr;
    if (shape.is_cooperative) {
      launch_kernel<&clear_mailboxes<mailbox>>({blocks, 2 * mailbox::words, 0}, work, mailboxes);
    }
    launch_kernel<&walk_rows<Walker, Functor>>(shape, work, Walker(whole, rows, division), functor,
                                               mailboxes);
  }
};

template <class Outputs, class Inputs, class PerRow, class Functor>
void rows_on_device(const rows_plan& whole, const queue& work, const Functor& functor,
                    const policy& rules = current_policy()) {
  using launcher = rows_launcher<rows_walker<Outputs, Inputs, PerRow>, Functor>;
  for_each_piece(whole.rows, max_launch_size, cut_along::longest, [&](const plan& rows) {
    try {
      launcher::launch(whole, rows, work, functor, rules, &launcher::resident);
    } catch (const cuda_error& refusal) {
      // Something else, such as MPS, may limit the context. A row then stays with one block.
      if (refusal.status() != CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE) throw;
      launcher::launch(whole, rows, work, functor, rules, &launcher::none_together);
    }
  });
}

#else

template <class Outputs, class Inputs, class PerRow, class Functor>
void rows_on_device(const rows_plan& /*whole*/, const queue& /*work*/, const Functor& /*functor*/) {
  static_assert(always_false<Functor>,
                "devspan: work on device views needs a kernel; compile this file with nvcc");
}

#endif

template <bool OnHost, class... Out, class... In, class... PerRow, class Functor>
void run_numbered_rows(type_list<Out...> /*outputs*/, type_list<In...> /*inputs*/,
                       type_list<PerRow...> /*per_row*/, const any_view* const (&views)[3],
                       Functor functor, [[maybe_unused]] optional_stream stream) {
  constexpr int first_input = sizeof...(Out);
  constexpr int first_per_row = first_input + int{sizeof...(In)};
  const call_operand list[] = {
      {&views[0][Out::number], role::written}...,
      {&views[1][In::number - first_input], In::is_index ? role::index : role::read}...,
      {&views[2][PerRow::number - first_per_row], role::written}...};
  const call_operands elementwise(list, first_per_row);
  const call_operands per_row(list + first_per_row, int{sizeof...(PerRow)});
  if (!check_rows(elementwise, per_row)) return;
  const rows_plan whole(elementwise, per_row);
  if constexpr (OnHost) {
    detail::rows_on_host<type_list<Out...>, type_list<In...>, type_list<PerRow...>>(whole, functor);
  } else {
    work_scope scope(
        {participant(*list[Out::number].view)..., participant(*list[PerRow::number].view)...,
         participant(*list[In::number].view)...},
        stream);
    detail::rows_on_device<type_list<Out...>, type_list<In...>, type_list<PerRow...>>(
        whole, scope.work(), functor);
    scope.finish();
  }
}

/// Checks what the operands' types can show, and runs `functor`.
template <class... Inputs, class... Outputs, class... PerRow, class Functor>
void run_rows(const operand_list<Inputs...>& inputs, const operand_list<Outputs...>& outputs,
              const operand_list<PerRow...>& per_row, const Functor& functor,
              optional_stream stream) {
  constexpr int first_input = sizeof...(Outputs);
  constexpr int first_per_row = first_input + int{sizeof...(Inputs)};
  static_assert(
      first_input >= 1 && first_input <= max_outputs && sizeof...(PerRow) <= max_outputs,
      "devspan: transform_rows takes one to four outputs, and at most four per-row outputs");
  static_assert(first_per_row + int{sizeof...(PerRow)} <= max_operands,
                "devspan: transform_rows takes at most sixteen operands in all");
  static_assert(!(is_updated<Outputs> || ...),
                "devspan: only transform takes updated(y); list y among the inputs");
  require_writable<Outputs..., PerRow...>();
  require_one_rank<Outputs..., Inputs...>();
  require_one_side<Outputs..., Inputs..., PerRow...>();
  detail::run_numbered_rows<any_on_host<Outputs...>>(
      numbered_from<0, value_of<Outputs>...>{}, numbered_from<first_input, value_of<Inputs>...>{},
      numbered_from<first_per_row, value_of<PerRow>...>{},
      {outputs.views, inputs.views, per_row.views}, functor, stream);
}

}  // namespace detail
DEVSPAN_DETAIL_END
