"""A stage as a JAX function, with its rules for `vmap` and for automatic meshes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from ._op_jax_sharding import first_split, on_automatic_mesh, on_explicit_mesh, with_first_split
from ._op_stage import Output, Stage
from .jax import _Op


class JaxStage:
    """`call` is its function's `jax.op`. `statics` has the inputs, with None for each array."""

    def __init__(
        self, stage: Stage, call: _Op, statics: Sequence[Any], present: Sequence[int]
    ) -> None:
        self.stage, self.call, self.statics = stage, call, statics
        self.present = present  # the positions of the arrays that are not None
        self.items = [stage.inputs[at] for at in present]
        self.batched = jax.custom_batching.custom_vmap(self.partitioned)
        self.batched.def_vmap(self.vmap)

    @classmethod
    def for_values(
        cls, stage: Stage, call: _Op, values: Sequence[Any]
    ) -> tuple[JaxStage, list[Any]]:
        """Return the function, and the arrays to call it with."""
        present = [at for at in stage.array_positions if values[at] is not None]
        statics = [None if at in present else each for at, each in enumerate(values)]
        return cls(stage, call, statics, present), [values[at] for at in present]

    def values_with(self, arrays: Sequence[Any]) -> list[Any]:
        given = dict(zip(self.present, arrays))
        return [given.get(at, each) for at, each in enumerate(self.statics)]

    def on_one_device(self, *arrays: Any) -> list[Any]:
        values = self.values_with(arrays)
        plan = self.stage.plan(values)
        starts = [self.start_of(each, values) for each in plan.outputs]
        for each in plan.inputs:
            if each.folded is not None:
                values[each.position] = values[each.position].reshape(each.folded)
        results = self.call(*plan.arrange([*values, *starts, *plan.constants]))
        written = self.stage.signature.written
        by_name = dict(zip(written, results if len(written) > 1 else [results]))
        return [by_name[each.name].reshape(each.shape) for each in plan.outputs]

    def start_of(self, output: Output, values: Sequence[Any]) -> Any:
        """Return an output's old value, or its type if it starts uninitialised."""
        shape = output.shape if output.folded is None else output.folded
        if output.copy_of is not None:
            return values[output.copy_of].reshape(shape)
        if jax.dtypes.canonicalize_dtype(output.dtype).name != output.dtype:
            raise TypeError(
                self.stage.message(
                    f"output {output.name!r}: expected a type that JAX can hold, got "
                    f"{output.dtype}; call jax.config.update('jax_enable_x64', True)"
                )
            )
        return (jnp.zeros if output.is_zeroed else jax.ShapeDtypeStruct)(
            shape, jnp.dtype(output.dtype)
        )

    def partitioned(self, *arrays: Any) -> list[Any]:
        if not self.stage.is_splittable:
            return self.on_one_device(*arrays)
        return list(on_automatic_mesh(self.on_one_device, self.items, self.stage.outputs, arrays))

    def vmap(self, size: Any, is_mapped: Sequence[bool], *arrays: Any) -> tuple[Any, list[bool]]:
        """The mapped axis is the first."""
        flags = dict(zip(self.present, is_mapped))
        if self.stage.can_merge_batch([flags.get(at, False) for at in range(len(self.statics))]):
            merged = [
                jax.lax.broadcast(each, (size,)) if item.has_batch and not flag else each
                for item, each, flag in zip(self.items, arrays, is_mapped)
            ]
            results = on_explicit_mesh(self.batched, self.items, self.stage.outputs, merged)
        else:
            results = self.loop(is_mapped, arrays)
        return list(results), [True] * len(results)

    def loop(self, is_mapped: Sequence[bool], arrays: Sequence[Any]) -> Any:
        """JAX loops only over a whole axis, so an explicit split is undone meanwhile."""

        def for_item(parts: Sequence[Any]) -> Any:
            return self.batched(
                *[each if part is None else part for each, part in zip(arrays, parts)]
            )

        splits = [first_split(each) for each, flag in zip(arrays, is_mapped) if flag]
        whole = [
            with_first_split(each, None) if flag else None for each, flag in zip(arrays, is_mapped)
        ]
        split = next(filter(None, splits), None)
        return [with_first_split(each, split) for each in jax.lax.map(for_item, whole)]
