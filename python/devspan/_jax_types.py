"""The types of an XLA call's results, which JAX takes on trust.

Besides a shape and an element type, they say how a result is sharded, and inside `shard_map` along
which axes of the mesh it varies. Were a result wrongly said not to vary, JAX would sum its gradient
over the devices.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Sequence
from typing import Any

import jax


def _varying_axes(array: Any) -> frozenset[Any]:
    type_ = jax.typeof(array)
    manual = getattr(type_, "manual_axis_type", None)
    return frozenset(type_.vma if manual is None else manual.varying)


def _sharding_of(result: Any, operands: Sequence[Any]) -> Any:
    """That of the old value. A pure output has its own, or that of an operand of its shape."""
    if not isinstance(result, jax.ShapeDtypeStruct):
        return jax.typeof(result).sharding
    alike = [] if result.sharding else [each for each in operands if each.shape == result.shape]
    return jax.typeof(alike[0] if alike else result).sharding


def result_types(results: Sequence[Any], operands: Sequence[Any]) -> list[Any]:
    """Return the type of each of `results`, which is its old value or a `jax.ShapeDtypeStruct`."""
    varying = frozenset().union(*map(_varying_axes, [*operands, *results]))
    types = []
    for result in results:
        type_ = jax.core.ShapedArray(
            result.shape, result.dtype, sharding=_sharding_of(result, operands)
        )
        if hasattr(type_, "manual_axis_type"):
            types.append(
                type_.update(manual_axis_type=type_.manual_axis_type.update(varying=varying))
            )
        else:
            types.append(type_.update(vma=varying))
    return types


def restore_sharding(result: Any, type_: Any) -> Any:
    """Return `result` with the sharding of its type, which an older JAX drops."""
    if not any(type_.sharding.spec) or jax.typeof(result).sharding == type_.sharding:
        return result
    return reshard(result, type_.sharding.spec)


def reshard(array: Any, sharding: Any) -> Any:
    home = "jax.sharding" if hasattr(jax.sharding, "reshard") else "jax.experimental.shard"
    return importlib.import_module(home).reshard(array, sharding)


def vary_alike(arrays: Sequence[Any]) -> list[Any]:
    """Inside `shard_map`, make all vary along the same axes. The gradient of that is a sum."""
    varying = frozenset().union(*map(_varying_axes, arrays))
    vary = (
        functools.partial(jax.lax.pcast, to="varying")
        if hasattr(jax.lax, "pcast")
        else jax.lax.pvary
    )
    missing = [tuple(varying - _varying_axes(each)) for each in arrays]
    return [vary(each, axes) if axes else each for each, axes in zip(arrays, missing)]
