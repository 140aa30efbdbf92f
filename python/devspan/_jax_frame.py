"""One call of a bound function through XLA's FFI."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np

from ._jax_attributes import attributes_for
from ._jax_types import restore_sharding, result_types
from ._signature import Signature


def _is_cut(given: Any, held_as: Any) -> bool:
    """Whether JAX's narrowing to 32 bits changes a NumPy array by more than rounding."""
    if given.dtype == held_as:
        return False
    with np.errstate(over="ignore"):
        narrowed = given.astype(held_as)
    is_integer = given.dtype.kind in "iu"
    return bool(np.any(narrowed != given if is_integer else np.isinf(narrowed) != np.isinf(given)))


@jax.custom_batching.custom_vmap
def _batched_like_all(old_values: list[Any], _inputs: list[Any]) -> list[Any]:
    """Return `old_values`. Under `vmap` each gets the whole batch, as the result that reuses it."""
    return old_values


@_batched_like_all.def_vmap
def _broadcast(size: int, is_batched: Any, old_values: list[Any], inputs: list[Any]) -> Any:
    whole = [
        value if has_batch else jax.lax.broadcast(value, (size,))
        for value, has_batch in zip(old_values, is_batched[0])
    ]
    return _batched_like_all(whole, inputs), [True] * len(whole)


class Frame:
    """One call's operands, results and attributes, by the convention that xla.hpp describes."""

    def __init__(self, signature: Signature, function: str) -> None:
        self.signature = signature
        self.attributes: dict[str, Any] = {"devspan.function": function}
        self.inputs: list[Any] = []
        self.results: list[Any] = []  # each is its old value, or a ShapeDtypeStruct
        self.old_values: dict[int, Any] = {}  # by the result's position
        self.returned: list[int | slice | None] = []  # where each mutable parameter's results are

    def refusal(self, name: str, reason: str) -> TypeError:
        return self.signature.refusal(f"argument {name!r}: {reason}")

    def add(self, name: str, value: Any) -> None:
        type_ = self.signature.parameters[name]
        is_absent = value is None and type_.is_optional
        if not type_.is_array:
            if not is_absent:
                self.add_attributes(name, value)
            return

        if is_absent and type_.is_list:
            self.attributes[name] = np.int64(-1)
            self.returned += [None] if name in self.signature.written else []
            return
        if type_.is_list and not isinstance(value, (list, tuple)):
            raise self.refusal(name, f"expected a list of arrays, got {type(value).__name__}")
        items = value if type_.is_list else [] if is_absent else [value]
        if type_.container != "none":
            self.attributes[name] = np.int64(len(items))
        if name not in self.signature.written:
            self.inputs += [self.array(name, item) for item in items]
            return

        if type_.usage == "unknown":
            self.attributes[f"{name}.written"] = np.True_
        first = len(self.results)
        for item in items:
            if not isinstance(item, jax.ShapeDtypeStruct):
                item = self.old_values[len(self.results)] = self.array(name, item)
            self.results.append(item)
        several = slice(first, len(self.results))
        self.returned.append(several if type_.is_list else first if items else None)

    def array(self, name: str, value: Any) -> Any:
        if isinstance(value, jax.ShapeDtypeStruct):
            raise self.refusal(name, "expected an array, since it is read, got a ShapeDtypeStruct")
        if not isinstance(value, (jax.Array, np.ndarray, np.generic, int, float, complex)):
            raise self.refusal(name, f"expected a JAX array, got {type(value).__name__}")
        if np.ma.is_masked(value):
            raise self.refusal(name, "expected an array with no mask, got masked elements")
        if isinstance(value, (np.ndarray, np.generic)):
            held_as = jax.dtypes.canonicalize_dtype(value.dtype)
            if _is_cut(value, held_as):
                raise self.refusal(
                    name,
                    f"expected values that JAX can hold, got {value.dtype} ones that do not fit "
                    f"{held_as}; call jax.config.update('jax_enable_x64', True)",
                )
        return jax.numpy.asarray(value)

    def add_attributes(self, name: str, value: Any) -> None:
        type_, reads_flags = self.signature.parameters[name], "revision" in self.signature.record
        try:
            self.attributes.update(attributes_for(name, type_, value, reads_flags=reads_flags))
        except TypeError as failure:
            raise self.refusal(name, str(failure)) from None

    def call(self, target: str, vmap_method: str) -> Any:
        aliases = {len(self.inputs) + at: result for at, result in enumerate(self.old_values)}
        for operand, result in aliases.items():  # for the handler, should XLA drop one
            self.attributes[f"devspan.alias.{operand}"] = np.int64(result)
        old_values = list(self.old_values.values())
        if old_values and vmap_method == "expand_dims":
            old_values = _batched_like_all(old_values, self.inputs)
        operands = [*self.inputs, *old_values]
        types = result_types(self.results, operands)
        call = jax.ffi.ffi_call(
            target, types, vmap_method=vmap_method, input_output_aliases=aliases
        )
        results = list(map(restore_sharding, call(*operands, **self.attributes), types))
        values = [None if where is None else results[where] for where in self.returned]
        return values[0] if len(values) == 1 else tuple(values)
