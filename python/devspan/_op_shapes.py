"""From the shapes of an op's inputs to those of its outputs.

It knows no framework. A length may be any framework's symbol, since only arithmetic and `==` are
used on it. A ValueError gives only the reason.
"""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from ._op_declaration import Axis, Declaration, Item

Shape = tuple[Any, ...]

OPERATIONS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
}
BATCH = "..."


def evaluate(axis: Axis, lengths: Mapping[str, Any]) -> Any:
    if axis.operator is None:
        return lengths[axis.text] if axis.is_name else axis.value
    return OPERATIONS[axis.operator](*(evaluate(each, lengths) for each in axis.operands))


def can_define(axis: Axis, name: str) -> bool:
    """Whether the axis's length determines a name that it holds once."""
    if axis.is_name:
        return True
    (inner,) = (each for each in axis.operands if name in each.names())
    return axis.operator in ("+", "-", "*") and can_define(inner, name)


def solve(axis: Axis, name: str, length: Any, lengths: Mapping[str, Any]) -> Any:
    """Return the value of `name` that gives the axis this length, if any does."""
    if axis.is_name:
        return length
    is_on_left = name in axis.operands[0].names()
    inner, other = axis.operands if is_on_left else reversed(axis.operands)
    known = evaluate(other, lengths)
    if axis.operator == "-":
        return solve(inner, name, length + known if is_on_left else known - length, lengths)
    return solve(inner, name, length - known if axis.operator == "+" else length // known, lengths)


def definitions(arrays: Sequence[Item], given: Collection[str]) -> Iterator[tuple[str, Item, int]]:
    """Yield each name, with the array and the axis that define it. Plain names go first."""
    known = set(given)
    pending = [(item, at) for item in arrays for at in range(item.named_rank)]
    pending.sort(key=lambda place: not axis_at(*place).is_name)
    while True:
        for item, at in pending:
            new = [name for name in axis_at(item, at).names() if name not in known]
            if len(new) == 1 and can_define(axis_at(item, at), new[0]):
                known.add(new[0])
                yield new[0], item, at
                break
        else:
            return


def axis_at(item: Item, position: int) -> Axis:
    assert item.axes is not None
    return item.axes[position]


def names_in(items: Sequence[Item]) -> list[str]:
    return [name for item in items for axis in item.axes or () for name in axis.names()]


def require_defined(
    arrays: Sequence[Item], outputs: Sequence[Item], given: Collection[str]
) -> None:
    known = {*given, *(name for name, _, _ in definitions(arrays, given))}
    for item in [*arrays, *outputs]:
        missing = [name for name in names_in([item]) if name not in known]
        missing += [BATCH] if item.has_batch and not any(each.has_batch for each in arrays) else []
        if missing:
            raise ValueError(
                f"{item.name!r}: expected a length that an input's axis or an integer scalar "
                f"defines, got {missing[0]!r}, which nothing defines"
            )


def is_negative(length: Any) -> bool:
    return isinstance(length, int) and length < 0


class Lengths:
    """What each name stands for in one call, and which argument said so."""

    def __init__(self, scalars: Mapping[str, Any]) -> None:
        self.values = dict(scalars)
        self.origins = {name: name for name in scalars}

    def mismatch(self, item: Item, shape: Shape, names: Sequence[str] = ()) -> ValueError:
        facts = [
            f"{name} = {self.values[name]}, from {self.origins[name]!r}"
            for name in dict.fromkeys(names)
            if name in self.values
        ]
        known = f" with {', and '.join(facts)}" if facts else ""
        return ValueError(
            f"argument {item.name!r}: expected shape {item.shape_text()}{known}, got {shape}"
        )

    def define(self, name: str, item: Item, at: int, shape: Shape) -> None:
        axis, length = axis_at(item, at), shape[at - item.named_rank]
        try:
            value = solve(axis, name, length, self.values)
        except ZeroDivisionError:
            raise self.mismatch(item, shape, axis.names()) from None
        if is_negative(value) or evaluate(axis, {**self.values, name: value}) != length:
            raise self.mismatch(item, shape, axis.names())
        self.values[name], self.origins[name] = value, item.name

    def check(self, item: Item, shape: Shape) -> None:
        batch = item.batch_of(shape)
        if item.has_batch:
            self.origins.setdefault(BATCH, item.name)
            if self.values.setdefault(BATCH, batch) != batch:
                raise self.mismatch(item, shape, [BATCH])
        for axis, length in zip(item.axes or (), shape[len(batch) :]):
            if self.length_of(axis, item) != length:
                raise self.mismatch(item, shape, axis.names())

    def length_of(self, axis: Axis, item: Item) -> Any:
        try:
            length = evaluate(axis, self.values)
        except ZeroDivisionError:
            length = None
        if length is None or is_negative(length):
            facts = "".join(
                f", with {name} = {self.values[name]}" for name in dict.fromkeys(axis.names())
            )
            raise ValueError(
                f"{item.name!r}: expected {axis.text} to be a length of 0 or more, got "
                f"{'a division by zero' if length is None else length}{facts}"
            )
        return length

    def shape_of(self, item: Item) -> Shape:
        batch = self.values[BATCH] if item.has_batch else ()
        return (*batch, *(self.length_of(each, item) for each in item.axes or ()))


def infer_shapes(
    declaration: Declaration, shapes: Mapping[str, Shape], scalars: Mapping[str, Any]
) -> list[Shape]:
    """Check the `shapes` of the arrays that were given, and return those of the outputs."""
    arrays = [each for each in declaration.inputs if each.name in shapes]
    require_defined(arrays, declaration.outputs, scalars)
    lengths = Lengths(scalars)
    for item in arrays:
        extra = len(shapes[item.name]) - item.named_rank
        if extra < 0 or (extra > 0 and not item.has_batch):
            raise lengths.mismatch(item, shapes[item.name])
    for name, item, at in definitions(arrays, scalars):
        lengths.define(name, item, at, shapes[item.name])
    for item in arrays:
        lengths.check(item, shapes[item.name])
    return [lengths.shape_of(each) for each in declaration.outputs]
