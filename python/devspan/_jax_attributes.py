"""The arguments that are not arrays, as an XLA call's attributes. xla.hpp has the convention."""

from __future__ import annotations

import math
import numbers
from typing import Any

import jax
import numpy as np

from ._signature import Type, as_builtin

_LONGEST_LIST = 2**31  # as for a direct call
_NUMBERS: dict[str, tuple[type, type]] = {
    "int": (numbers.Integral, int),
    "float": (numbers.Real, float),
    "complex": (numbers.Complex, complex),
}


def attributes_for(name: str, type_: Type, value: Any, *, reads_flags: bool) -> dict[str, Any]:
    """Return attributes of the widest types; C++ checks that they fit the parameter.

    `reads_flags` is false for a module that devspan 0.2 built. A TypeError gives only the reason.
    """
    if type_.kind == "str":
        if not isinstance(value, str):
            raise TypeError(f"expected a string, got {type(value).__name__}")
        return {name: str(value)}
    items = [_number(type_.kind, each) for each in (_items(value) if type_.is_list else [value])]
    if not items:
        return {name: np.int64(0)}  # JAX cannot make an empty array into an attribute

    stored = _as_array(items)
    flags = {}
    if stored.dtype == np.uint64 and reads_flags:  # JAX would fail on the way to MLIR
        stored, flags = stored.view(np.int64), {f"{name}.unsigned": np.True_}
    if stored.dtype == np.complex128:
        return {name: stored.view(np.float64)}
    if type_.is_list:
        return {name: stored, **flags}
    if items[0] == 0 and math.copysign(1, items[0]) < 0:
        # JAX finds a compiled call by comparing attributes, and -0.0 equals 0.0.
        flags = {f"{name}.negative": np.True_}
    return {name: stored[0], **flags}


def _items(value: Any) -> Any:
    if not (isinstance(value, (list, tuple, range)) or getattr(value, "ndim", 0) == 1):
        raise TypeError(f"expected a list of numbers, got {type(value).__name__}")
    if len(value) > _LONGEST_LIST:
        raise TypeError(f"expected at most {_LONGEST_LIST} items, got {len(value)}; pass an array")
    return value


def _number(kind: str, value: Any) -> Any:
    """Return a number of Python's, of the class that `kind` asks for."""
    if isinstance(value, jax.core.Tracer):
        raise TypeError(
            "expected a static scalar, got a traced one; pass a Python number, or take a "
            "rank-0 view, such as strided_view<const float, 0>"
        )
    is_scalar = isinstance(value, (jax.Array, np.ndarray, np.generic)) and value.shape == ()
    value = value.item() if is_scalar else as_builtin(value)
    if kind in ("bool", "number") and isinstance(value, bool):
        return value
    for each, (accepted, convert) in _NUMBERS.items():
        if kind in (each, "number") and isinstance(value, accepted):
            return convert(value)
    raise TypeError(f"expected a scalar of type {kind}, got {type(value).__name__}")


def _as_array(items: list[Any]) -> np.ndarray[Any, Any]:
    classes = set(map(type, items))
    if classes != {int}:
        widest = next(each for each in (complex, float, int, bool) if each in classes)
        return np.array(items, dtype=widest)
    least, greatest = min(items), max(items)
    if least >= -(2**63) and greatest < 2**63:
        return np.array(items, dtype=np.int64)
    if least < 0 or greatest >= 2**64:
        worst = max(items, key=abs)
        raise TypeError(f"expected an integer that fits 64 bits, got {worst}")
    return np.array(items, dtype=np.uint64)
