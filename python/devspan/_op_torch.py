"""An op in PyTorch: its operators, and the nodes that join them in autograd's graph."""

from __future__ import annotations

import collections
import re
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch.autograd.function import _SingleLevelFunction

from . import _torch_autograd  # noqa: F401  (it defines devspan::_require_zero_gradient)
from ._cache import digest_of_json
from ._op_definition import Definition
from ._op_gradient import GRAD
from ._op_stage import Stage
from ._op_torch_stage import TorchStage

_ops_made: collections.Counter[str] = collections.Counter()


class Described(NamedTuple):
    """What the backward needs to know of an input that it does not keep."""

    shape: Any
    dtype: torch.dtype
    device: torch.device


def operator_name(definition: Definition, given: str | None) -> str:
    """Return "namespace::name". One that is made up is the same from run to run."""
    if given is None:
        stem = f"{definition.forward.signature.name}_{definition.identity}"
        _ops_made[stem] += 1
        given = f"{stem}_{_ops_made[stem]}"
    *namespace, name = re.split(r"::|\.", given)
    return "::".join(re.sub(r"\W", "_", each) for each in ("_".join(namespace) or "devspan", name))


class TorchOp:
    def __init__(self, definition: Definition, name: str | None) -> None:
        self.definition, self.name = definition, operator_name(definition, name)
        self.differentiable = definition.differentiable_outputs()
        self.gradients: dict[Stage, TorchStage] = {}
        self.registering = threading.Lock()
        self.forward = TorchStage(
            definition.forward, self.name, definition.identity, self.node(self.save, self.backward)
        )

    def node(self, save: Callable[..., None], backward: Callable[..., Any]) -> Any:
        """Return the `apply` of a function for autograd, named after the op."""

        def forward(ctx: Any, run: Callable[..., Any], *values: Any) -> tuple[Any, ...]:
            outputs = tuple(run(values))
            save(ctx, values, outputs)
            return outputs

        def jvp(*_: Any) -> None:
            raise RuntimeError(self.definition.no_derivative("forward mode"))

        methods: dict[str, Any] = {"forward": forward, "backward": backward, "jvp": jvp}
        members = {key: staticmethod(each) for key, each in methods.items()}
        return type(self.definition.forward.signature.name, (_SingleLevelFunction,), members).apply  # type: ignore[attr-defined]

    def save(self, ctx: Any, values: Sequence[Any], outputs: Sequence[torch.Tensor]) -> None:
        inputs, gradient = self.definition.forward.inputs, self.definition.gradient
        ctx.described = {
            item.name: Described(value.shape, value.dtype, value.device)
            for item, value in zip(inputs, values)
            if item.is_array and value is not None
        }
        ctx.mark_non_differentiable(
            *[each for each, flag in zip(outputs, self.differentiable) if not flag]
        )
        ctx.set_materialize_grads(sum(self.differentiable) > 1)
        if gradient:
            everything = (*values, *outputs)
            kept = [
                (item.is_array, everything[at]) for item, at in zip(gradient.inputs, gradient.saved)
            ]
            ctx.save_for_backward(*[value if is_array else None for is_array, value in kept])
            ctx.plain = [None if is_array else value for is_array, value in kept]

    def backward(self, ctx: Any, *cotangents: Any) -> tuple[Any, ...]:
        inputs, gradient = self.definition.forward.inputs, self.definition.gradient
        given = [each for each, flag in zip(cotangents, self.differentiable) if flag]
        needed = [
            at for at, flag in enumerate(ctx.needs_input_grad[1:]) if flag and given[0] is not None
        ]
        found = {}
        for at in needed:
            if message := self.definition.no_gradient(at):
                found[GRAD + inputs[at].name] = refuse(
                    message, given, ctx.described[inputs[at].name]
                )
        if gradient and len(found) < len(needed):
            stage, lengths = gradient.prepare(ctx.described, [inputs[at].name for at in needed])
            saved = [
                plain if tensor is None else tensor
                for tensor, plain in zip(ctx.saved_tensors, ctx.plain)
            ]
            results = self.gradient_for(stage)([*saved, *given, *lengths])
            found.update(zip([each.name for each in stage.outputs], results))
        return None, *[
            found[GRAD + each.name] if at in needed else None for at, each in enumerate(inputs)
        ]

    def gradient_for(self, stage: Stage) -> TorchStage:
        def backward(_ctx: Any, *_: Any) -> None:
            raise RuntimeError(self.definition.no_derivative("second derivative"))

        with self.registering:
            if stage not in self.gradients:
                name = f"{self.name}_grad_{digest_of_json([stage.dtypes, len(stage.inputs)])[:8]}"
                record = self.node(lambda *_: None, backward)
                self.gradients[stage] = TorchStage(stage, name, self.definition.identity, record)
            return self.gradients[stage]


def refuse(message: str, cotangents: Sequence[torch.Tensor], wanted: Described) -> torch.Tensor:
    """Raise. `torch.compile` traces a backward that may never run, so there it raises when run."""
    if not torch._C._len_torch_dispatch_stack():  # no tracer is watching
        raise RuntimeError(message)
    zero: Any = sum(
        torch.ops.devspan._require_zero_gradient(each, message).real for each in cotangents
    )
    return zero.to(wanted.device, wanted.dtype).expand(wanted.shape)
