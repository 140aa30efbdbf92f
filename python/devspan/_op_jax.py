"""An op in JAX: its stages, joined by a `custom_vjp`."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero

from ._jax_frame import Frame
from ._jax_types import vary_alike
from ._op_definition import Definition
from ._op_gradient import GRAD
from ._op_jax_sharding import on_explicit_mesh
from ._op_jax_stage import JaxStage
from ._signature import as_builtin
from .jax import _Op


@dataclass(frozen=True)
class Statics:
    """The plain values of a call. They are compared as text, since 0.0 equals -0.0, and 1 True."""

    text: str
    values: Sequence[Any] = field(compare=False)


@jax.tree_util.register_static
@dataclass(frozen=True)
class InputTypes:
    """What the forward pass tells the backward of each array, whether or not it is saved."""

    types: tuple[Any, ...]


def ffi_op(function: Any, written: Sequence[str], name: str | None) -> _Op:
    """A kernel only launches, so XLA may capture it. A host function may do anything."""
    call = _Op(function, written, "sequential", hasattr(function, "_with_sizes"), name)
    call._register_instances()
    return call


class JaxOp:
    def __init__(self, definition: Definition, name: str | None) -> None:
        self.definition, self.stage = definition, definition.forward
        self.forward = ffi_op(self.stage.function, self.stage.signature.written, name)
        if gradient := definition.gradient:
            self.backward = ffi_op(
                gradient.function, gradient.signature.written, name and f"{name}.grad"
            )
        self.compiled = jax.jit(self.traced, static_argnums=0)

    def __call__(self, values: Sequence[Any]) -> Sequence[Any]:
        frame = Frame(self.stage.signature, "")  # for its checks, which `jit` would get ahead of
        arrays: list[Any] = [None] * len(values)
        plain: list[Any] = [None] * len(values)
        for at, (item, value) in enumerate(zip(self.stage.inputs, values)):
            if value is not None and item.is_array:
                arrays[at] = frame.array(item.name, value)
            elif value is not None:
                frame.add_attributes(item.name, value)
                plain[at] = as_plain(value)
        return self.compiled(Statics(repr(plain), plain), arrays)  # type: ignore[no-any-return]

    def traced(self, statics: Statics, arrays: Sequence[Any]) -> Sequence[Any]:
        values = [plain if array is None else array for plain, array in zip(statics.values, arrays)]
        self.stage.plan(values)  # so that an error speaks of whole arrays, and not of shards
        stage, present = JaxStage.for_values(self.stage, self.forward, values)

        @jax.custom_vjp
        def differentiable(*operands: Any) -> Any:
            return stage.batched(*operands)

        rules = (functools.partial(rule, stage) for rule in (self.run_and_save, self.run_backward))
        differentiable.defvjp(*rules, symbolic_zeros=True)
        results = on_explicit_mesh(differentiable, stage.items, self.stage.outputs, present)
        flags = self.definition.differentiable_outputs()
        return [each if flag else jax.lax.stop_gradient(each) for each, flag in zip(results, flags)]

    def first_order(self, stage: JaxStage, arrays: Sequence[Any]) -> Any:
        @jax.custom_jvp
        def call(*operands: Any) -> Any:
            return stage.batched(*operands)

        @call.defjvp
        def refuse(*_: Any) -> None:
            raise TypeError(self.definition.no_derivative("second derivative"))

        return call(*arrays)

    def run_and_save(self, stage: JaxStage, *primals: Any) -> tuple[Any, Any]:
        arrays, gradient = [each.value for each in primals], self.definition.gradient
        outputs = self.first_order(stage, arrays)
        given = dict(zip(stage.present, arrays))
        everything = [*map(given.get, range(len(stage.statics))), *outputs]
        saved = [everything[at] for at in gradient.saved] if gradient else []
        # An older JAX keeps one tree of residuals for a trace, whichever gradients are asked of it.
        # So an input's need is told by a length, which is no part of the tree.
        needs = [jnp.zeros(int(each.perturbed and is_inexact(each.value))) for each in primals]
        return outputs, (InputTypes(tuple(map(jax.typeof, arrays))), needs, saved)

    def run_backward(self, stage: JaxStage, residuals: Any, cotangents: Any) -> tuple[Any, ...]:
        (inputs, needs, saved), gradient = residuals, self.definition.gradient
        zeros = tuple(SymbolicZero(each) if is_inexact(each) else None for each in inputs.types)
        given = [
            each for each, flag in zip(cotangents, self.definition.differentiable_outputs()) if flag
        ]
        needed = [at for at, need in zip(stage.present, needs) if need.size]
        if not needed or all(map(is_zero, given)):
            return zeros
        for message in filter(None, map(self.definition.no_gradient, needed)):
            raise TypeError(message)
        assert gradient is not None

        described = {item.name: each for item, each in zip(stage.items, inputs.types)}
        backward, lengths = gradient.prepare(
            described, [self.stage.inputs[at].name for at in needed]
        )
        statics = [*stage.statics, *[None] * len(cotangents)]
        values = [statics[at] if each is None else each for at, each in zip(gradient.saved, saved)]
        # A gradient function follows PyTorch, whose complex gradients are the conjugates of JAX's.
        values += [
            jnp.zeros(each.shape, each.dtype) if is_zero(each) else each.conj() for each in given
        ]
        function, arrays = JaxStage.for_values(backward, self.backward, [*values, *lengths])
        results = self.first_order(function, vary_alike(arrays))
        found = dict(zip([each.name for each in backward.outputs], results))
        return tuple(
            found[GRAD + item.name].conj().astype(described[item.name].dtype) if need.size else zero
            for item, need, zero in zip(stage.items, needs, zeros)
        )


def is_zero(cotangent: Any) -> bool:
    return isinstance(cotangent, SymbolicZero)


def is_inexact(array: Any) -> bool:
    return bool(jnp.issubdtype(array.dtype, jnp.inexact))


def as_plain(value: Any) -> Any:
    """Return a scalar or a list in Python's own types, whose `repr` leaves nothing out."""
    if isinstance(value, (jax.Array, np.ndarray)):
        return value.tolist()
    return (
        list(map(as_plain, value)) if isinstance(value, (list, tuple, range)) else as_builtin(value)
    )
