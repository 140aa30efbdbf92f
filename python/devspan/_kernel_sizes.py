"""What stands in the brackets of `k[grid, block, shared_bytes]`."""

from __future__ import annotations

import functools
import inspect
import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _runtime

_ordinals = itertools.count()


@dataclass(frozen=True)
class ArrayShape:
    """An array, as a function in the brackets sees it. The strides count elements."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    itemsize: int

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]


class ComputedSizes:
    """Sizes of which some are functions. The launcher calls it with a dict of the arguments."""

    def __init__(self, given: Sequence[Any], names: Collection[str]) -> None:
        self.given = [(each, wanted_by(each, names) if callable(each) else None) for each in given]

    def __call__(self, arguments: Mapping[str, Any]) -> bytes:
        def seen(name: str) -> Any:
            value = arguments[name]
            return ArrayShape(*value) if type(value) is list else value

        sizes = [
            each if wanted is None else each(**{name: seen(name) for name in wanted})
            for each, wanted in self.given
        ]
        return _runtime.check_sizes(*sizes)

    @functools.cached_property
    def ordinal(self) -> int:
        """What tells it from others in an op's name. It is the same from run to run."""
        return next(_ordinals)


def wanted_by(function: Callable[..., Any], names: Collection[str]) -> list[str]:
    """Return the kernel's parameters that a function names."""
    parameters = inspect.signature(function).parameters.values()
    for each in parameters:
        is_optional = each.default is not each.empty or each.kind == each.VAR_KEYWORD
        is_named = each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        if not is_optional and not (is_named and each.name in names):
            raise TypeError(
                f"devspan: expected a function of some of the kernel's parameters, which are "
                f"{', '.join(names)}, got one that takes {str(each)!r}"
            )
    takes_all = any(each.kind == each.VAR_KEYWORD for each in parameters)
    return [name for name in names if takes_all or any(name == each.name for each in parameters)]


def read_sizes(given: object, names: Collection[str]) -> bytes | ComputedSizes:
    """Return the sizes as the launcher takes them. `names` are those of the kernel's parameters."""
    if not isinstance(given, tuple) or len(given) not in (2, 3):
        raise TypeError("devspan: expected k[grid, block] or k[grid, block, shared_bytes]")
    grid, block, shared_bytes = given if len(given) == 3 else (*given, 0)
    if callable(grid) or callable(block) or callable(shared_bytes):
        return ComputedSizes((grid, block, shared_bytes), names)
    return _runtime.check_sizes(grid, block, shared_bytes)
