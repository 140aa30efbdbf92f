"""A stage on PyTorch's real tensors, below autograd and the dispatcher."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._op_eager import Runner, Runners, first_array, runner_for
from ._op_stage import Input, Output, Stage

# What Inductor's code allocates with. It skips the dispatcher, and uses the current device.
empty_on_current_gpu = torch._C._dynamo.guards._empty_strided_cuda


class TorchKit:
    def adapter(self, needs: Input, example: Any) -> Callable[[Any], Any] | None:
        view, folded = needs.view, needs.folded
        needs_alignment = view.alignment > example.element_size()
        if folded is None and not needs_alignment:
            return torch.Tensor.contiguous if view.needs_row_major else None

        def adapt(tensor: torch.Tensor) -> torch.Tensor:
            if needs_alignment and tensor.data_ptr() % view.alignment:
                tensor = self.copy(tensor)
            elif view.needs_row_major:
                tensor = tensor.contiguous()
            return tensor if folded is None else tensor.reshape(folded)

        return adapt

    def maker(self, output: Output, like: Any) -> Callable[[], Any]:
        dtype = getattr(torch, output.dtype)
        if like.is_cuda and not output.is_zeroed and torch.cuda.device_count() == 1:
            strides = torch.empty(output.shape, device="meta").stride()
            return functools.partial(empty_on_current_gpu, output.shape, strides, dtype)
        make = torch.zeros if output.is_zeroed else torch.empty
        return functools.partial(make, output.shape, dtype=dtype, device=like.device)

    def copy(self, array: Any) -> Any:
        return array.clone(memory_format=torch.contiguous_format)


def eager_runner(stage: Stage) -> Runner:
    """Return the stage as a function. Its arrays are tensors, or None."""
    runners, arrays, sizing = Runners(), stage.array_positions, stage.sizing_positions

    def run(values: Sequence[Any]) -> list[Any]:
        facts: list[Any] = []
        for at in arrays:
            tensor = values[at]
            facts += (
                (None,) if tensor is None else (tensor.shape, tensor.dtype, tensor.get_device())
            )
        if sizing:
            facts += stage.sizing_scalars(values).values()
        key = tuple(facts)
        return (runners.get(key) or runners.add(key, prepare(values)))(values)

    def prepare(values: Sequence[Any]) -> Runner:
        for at in arrays:  # the key has only a device's number, which is quicker to compare
            if values[at] is not None and not (values[at].is_cpu or values[at].is_cuda):
                got = values[at].device.type
                raise stage.refusal(at, f"expected a tensor on CUDA or the CPU, got one on {got}")
        like = first_array(stage, values)
        return runner_for(stage.plan(values, like.is_cpu), TorchKit(), values, like)

    return run
