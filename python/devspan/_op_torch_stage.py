"""A stage as a PyTorch operator, with its rules for tracing, `vmap` and DTensor."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from ._op_eager import first_array
from ._op_stage import Stage
from ._op_torch_eager import eager_runner
from ._signature import Signature, Type
from ._torch_compile import add_to_cache_key
from ._torch_op import Op
from ._torch_schema import schema_of
from ._torch_shortcut import any_requires_grad

PLAIN_TENSORS = (torch.Tensor, torch.nn.Parameter, type(None))
# Any other key in the thread's own set means that a mode, a transform or a tracer is watching.
USUAL_KEYS = torch._C.DispatchKeySet(torch._C.DispatchKey.BackendSelect).add(
    torch._C.DispatchKey.ADInplaceOrView
)

Record = Callable[..., Any]  # takes a function of the inputs, and the inputs; returns the outputs

threads_keys = torch._C._dispatch_tls_local_include_set
is_grad_enabled = torch.is_grad_enabled


class TorchStage:
    """`record` runs the stage as a node of autograd's graph. `identity` changes with the code."""

    def __init__(self, stage: Stage, name: str, identity: str, record: Record) -> None:
        self.stage, self.name, self.identity, self.record = stage, name, identity, record
        self.run = eager_runner(stage)
        self.has_sharding = False
        self.unusual_bits = ~USUAL_KEYS.raw_repr()
        signature = operator_signature(stage)
        schema = schema_of(signature, list(signature.parameters))
        self.operator = made = torch.library.custom_op(
            name, self.on_device, mutates_args=(), schema=schema
        )
        made.register_fake(self.fake)
        made.__class__ = Op
        made.describe(signature, name, lambda: made)
        made.register_vmap(self.vmap)
        for key in ("AutogradCPU", "AutogradCUDA", "AutogradMeta"):  # these outrank "Autograd"
            made._lib.impl(made._name, self.with_autograd, key, with_keyset=True)
        add_to_cache_key(name, identity)
        self.register_sharding()

    def __call__(self, values: Sequence[Any]) -> Sequence[Any]:
        """Return the outputs. The usual eager call does not go through the dispatcher."""
        for at in self.stage.array_positions:
            if type(values[at]) not in PLAIN_TENSORS:
                return self.dispatch(values)
        if threads_keys().raw_repr() & self.unusual_bits or forward_ad._current_level >= 0:
            return self.dispatch(values)
        try:
            if any_requires_grad(*values) and is_grad_enabled():
                self.refuse_tracked_scalars(values)
                return self.record(self.run, *values)  # type: ignore[no-any-return]
            return self.run(values)
        except (TypeError, ValueError):
            tensors = [each for each in values if isinstance(each, torch.Tensor)]
            if not any(each.is_meta or each.is_conj() or each.is_neg() for each in tensors):
                raise
        return self.dispatch(values)  # which resolves those

    def dispatch(self, values: Sequence[Any]) -> Sequence[Any]:
        for at in self.stage.array_positions:
            if values[at] is not None and not isinstance(values[at], torch.Tensor):
                kind = type(values[at]).__name__
                raise self.stage.refusal(at, f"expected a tensor, like the first array, got {kind}")
        self.refuse_tracked_scalars(values)
        self.register_sharding()
        return self.as_sequence(self.operator(*values))

    def refuse_tracked_scalars(self, values: Sequence[Any]) -> None:
        for at, item in enumerate(self.stage.inputs):
            if not item.is_array and any_requires_grad(values[at]) and is_grad_enabled():
                raise self.stage.refusal(
                    at,
                    "expected a plain value, got a tensor that requires grad; detach() it, or for "
                    "its gradient make the parameter a view of rank 0",
                )

    def as_sequence(self, result: Any) -> Sequence[Any]:
        return (result,) if len(self.stage.outputs) == 1 else result

    def as_result(self, outputs: Sequence[Any]) -> Any:
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def on_device(self, *arguments: Any) -> Any:
        with torch.no_grad():
            return self.as_result(self.run(self.operator.true_values(arguments)))

    def fake(self, *arguments: Any) -> Any:
        add_to_cache_key(self.name, self.identity)
        values = self.operator.true_values(arguments)
        like = first_array(self.stage, values)
        for at in self.stage.array_positions:
            if values[at] is not None and values[at].is_meta != like.is_meta:
                raise self.stage.refusal(at, "expected all meta tensors or none, got a mixture")
        outputs = self.stage.plan(values, like.is_cpu).outputs
        return self.as_result(
            [like.new_empty(each.shape, dtype=getattr(torch, each.dtype)) for each in outputs]
        )

    def with_autograd(self, keys: Any, *arguments: Any) -> Any:
        """Record as PyTorch's own operators do, so that `torch.func` can apply it at each level."""
        has_outer_levels = torch._C._are_functorch_transforms_active()

        def below_autograd(values: Sequence[Any]) -> Any:
            # A node's forward runs with both kinds of derivative off, which outer levels need.
            with (
                torch.set_grad_enabled(wants_gradient and has_outer_levels),
                forward_ad._set_fwd_grad_enabled(wants_tangent),
                torch._C._AutoDispatchBelowAutograd(),
            ):
                remaining = keys & torch._C._after_autograd_keyset
                return self.as_sequence(self.operator._opoverload.redispatch(remaining, *values))

        wants_gradient, wants_tangent = is_grad_enabled(), torch._C._is_fwd_grad_enabled()
        if not (wants_gradient and any_requires_grad(*arguments)) and forward_ad._current_level < 0:
            return self.as_result(below_autograd(arguments))
        with enable_single_level_autograd_function():
            return self.as_result(self.record(below_autograd, *arguments))

    def vmap(self, info: Any, axes: Sequence[Any], *values: Any) -> tuple[Any, Any]:
        stage, size = self.stage, info.batch_size
        is_mapped = [item.is_array and axis is not None for item, axis in zip(stage.inputs, axes)]
        leading = [
            value.movedim(axis, 0) if flag else value
            for value, axis, flag in zip(values, axes, is_mapped)
        ]
        # This checks one item's shapes, which the merged call could mistake for others.
        item = [
            value.new_empty(value.shape[1:]) if flag else value
            for value, flag in zip(leading, is_mapped)
        ]
        like = first_array(stage, item)
        outputs = stage.plan(item, like.is_cpu).outputs
        if stage.can_merge_batch(is_mapped):
            results = self.dispatch(
                [
                    value.expand(size, *value.shape)
                    if each.has_batch and not flag and value is not None
                    else value
                    for each, value, flag in zip(stage.inputs, leading, is_mapped)
                ]
            )
        elif size == 0:
            results = [
                like.new_empty((0, *each.shape), dtype=getattr(torch, each.dtype))
                for each in outputs
            ]
        else:
            calls = [
                self.dispatch(
                    [value[at] if flag else value for value, flag in zip(leading, is_mapped)]
                )
                for at in range(size)
            ]
            results = list(map(torch.stack, zip(*calls)))
        return self.as_result(results), self.as_result([0] * len(results))

    def register_sharding(self) -> None:
        """Give DTensor the rule, once something else has paid for importing it."""
        if not self.has_sharding and "torch.distributed.tensor" in sys.modules:
            from torch.distributed.tensor.experimental import register_sharding

            self.has_sharding = True
            register_sharding(self.operator._opoverload)(functools.partial(placements, self.stage))


def placements(stage: Stage, *specs: Any) -> list[tuple[list[Any], list[Any]]]:
    """Return the ways to place the outputs and the inputs along one axis of a mesh."""
    from torch.distributed.tensor import Partial, Replicate, Shard

    def way(batched: Any, summed: Any) -> tuple[list[Any], list[Any]]:
        inputs = [
            None
            if not item.is_array or spec is None
            else batched
            if item.has_batch
            else Replicate()
            for item, spec in zip(stage.inputs, specs)
        ]
        return [batched if item.has_batch else summed for item in stage.outputs], inputs

    batches = [
        item.batch_of(spec.shape)
        for item, spec in zip(stage.inputs, specs)
        if item.has_batch and spec is not None
    ]
    axes = range(len(batches[0])) if batches and stage.is_splittable else ()
    return [way(Replicate(), Replicate()), *(way(Shard(axis), Partial()) for axis in axes)]


def operator_signature(stage: Stage) -> Signature:
    own, length = stage.signature.parameters, Type("int", "none", "reads")
    parameters = {each.name: own.get(each.name, length) for each in stage.inputs}
    results = [Type("array", "none", "reads")] * len(stage.outputs)
    return replace(stage.signature, parameters=parameters, results=results, written=[], defaults={})
