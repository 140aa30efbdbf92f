"""Splits a stage among devices. Axes under "..." may be split, and named axes are gathered."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.experimental.custom_partitioning import custom_partitioning
from jax.sharding import AxisType, NamedSharding, PartitionSpec

from ._jax_types import reshard, vary_alike
from ._op_declaration import Item

Function = Callable[..., Sequence[Any]]


def mesh_axes_in(entry: Any) -> tuple[Any, ...]:
    """Return the mesh's axes in one entry of a `PartitionSpec`."""
    return () if entry is None else entry if isinstance(entry, tuple) else (entry,)


def split_of(items: Sequence[Item], arrays: Sequence[Any], mesh: Any) -> tuple[Any, ...]:
    """Return how the first array whose "..." is split has it split, or nothing.

    An uneven split is left out, since its padding would be added into a weight's gradient.
    """
    for item, array in zip(items, arrays):
        spec = getattr(array.sharding, "spec", ()) if item.has_batch else ()
        split = tuple(
            entry
            if length % math.prod(mesh.shape[each] for each in mesh_axes_in(entry)) == 0
            else None
            for entry, length in zip(spec, item.batch_of(array.shape))
        )
        if any(split):
            return split
    return ()


def specs_for(items: Sequence[Item], split: Sequence[Any]) -> list[PartitionSpec]:
    return [PartitionSpec(*split if each.has_batch else ()) for each in items]


def on_automatic_mesh(
    function: Function, inputs: Sequence[Item], outputs: Sequence[Item], arrays: Sequence[Any]
) -> Sequence[Any]:
    """Call `function` with a rule for XLA's partitioner. An output without "..." is summed."""
    meshes = [
        jax.sharding.get_abstract_mesh(),
        *(jax.typeof(each).sharding.mesh for each in arrays),
    ]
    is_automatic = all(kind == AxisType.Auto for mesh in meshes for kind in mesh.axis_types)
    ranks = [len(item.batch_of(each.shape)) for item, each in zip(inputs, arrays) if item.has_batch]
    if not is_automatic or jax.device_count() == 1 or not any(ranks):
        return function(*arrays)

    def partition(mesh: Any, operands: Any, results: Any) -> Any:
        split = split_of([*inputs, *outputs], [*operands, *(results or ())], mesh)
        used = tuple(axis for entry in split for axis in mesh_axes_in(entry))

        def on_each_device(*shards: Any) -> tuple[Any, ...]:
            return tuple(
                each if item.has_batch or not used else jax.lax.psum(each, used)
                for item, each in zip(outputs, function(*shards))
            )

        def shardings(items: Sequence[Item]) -> tuple[Any, ...]:
            return tuple(NamedSharding(mesh, each) for each in specs_for(items, split))

        return mesh, on_each_device, shardings(outputs), shardings(inputs)

    # Each named axis is a factor of its own, which no sharding passes through.
    items, batch = [*inputs, *outputs], [f"b{at}" for at in range(ranks[0])]
    named = [[f"n{at}_{axis}" for axis in range(item.named_rank)] for at, item in enumerate(items)]
    words = [" ".join(batch * item.has_batch + own) for item, own in zip(items, named)]
    rule = f"{', '.join(words[: len(inputs)])} -> {', '.join(words[len(inputs) :])}"
    partitioned = custom_partitioning(lambda *shards: tuple(function(*shards)))
    partitioned.def_partition(
        partition,
        infer_sharding_from_operands=lambda mesh, operands, _: partition(mesh, operands, None)[2],
        sharding_rule=rule,
    )
    return partitioned(*arrays)  # type: ignore[no-any-return]


def on_explicit_mesh(
    function: Function,
    inputs: Sequence[Item],
    outputs: Sequence[Item],
    arrays: Sequence[Any],
) -> Sequence[Any]:
    """Call `function` on each device's part. JAX then sums a weight's gradient by itself."""
    types = [jax.typeof(each) for each in arrays]
    meshes = [each.sharding.mesh for each in types if any(each.sharding.spec)]
    if not meshes:
        return function(*vary_alike(arrays))
    if jax.__version_info__ < (0, 10):  # its `shard_map` fails under `vmap` and `grad`
        raise TypeError(
            f"devspan: an op on an explicit mesh needs JAX 0.10 or later, got {jax.__version__}; "
            "upgrade JAX, or use an automatic mesh or shard_map"
        )
    mesh = meshes[0]
    split = split_of(inputs, types, mesh) if all(each.has_batch for each in outputs) else ()
    specs = specs_for(inputs, split)
    placed = [reshard(each, NamedSharding(mesh, spec)) for each, spec in zip(arrays, specs)]
    if not split:
        return function(*vary_alike(placed))
    mapped = jax.shard_map(
        lambda *shards: tuple(function(*vary_alike(shards))),
        mesh=mesh,
        in_specs=tuple(specs),
        out_specs=tuple(specs_for(outputs, split)),
        axis_names={axis for entry in split for axis in mesh_axes_in(entry)},
    )
    return mapped(*placed)  # type: ignore[no-any-return]


def first_split(array: Any) -> Any:
    """Return the explicit mesh's axes over which the first axis is split, or None."""
    return next(iter(jax.typeof(array).sharding.spec), None)


def with_first_split(array: Any, split: Any) -> Any:
    sharding = jax.typeof(array).sharding
    if first_split(array) == split:
        return array
    return reshard(
        array, NamedSharding(sharding.mesh, PartitionSpec(split, *tuple(sharding.spec)[1:]))
    )
