"""Reads an op's declaration, such as "x[..., n], w[n] -> y[..., n]". Nothing is evaluated."""

from __future__ import annotations

import ast
import inspect
import sys
import warnings
from dataclasses import dataclass
from typing import Any

LONGEST_DECLARATION = 4096  # in characters
DEEPEST_AXIS = 16  # operations inside one another
OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "//", ast.Mod: "%"}
NO_DEFAULT = inspect.Parameter.empty


@dataclass(frozen=True)
class Axis:
    """A length: an integer, a name, or an operator on two others."""

    text: str
    value: int | None = None
    operator: str | None = None
    operands: tuple[Axis, ...] = ()

    @property
    def is_name(self) -> bool:
        return self.value is None and self.operator is None

    def names(self) -> list[str]:
        """Return each name, as often as it occurs."""
        return (
            [self.text]
            if self.is_name
            else [name for each in self.operands for name in each.names()]
        )


@dataclass(frozen=True)
class Item:
    """One input or output."""

    name: str
    axes: tuple[Axis, ...] | None = None  # those after any "..."; None for a plain value
    has_batch: bool = False  # whether it has "..."
    default: Any = NO_DEFAULT

    @property
    def is_array(self) -> bool:
        return self.axes is not None

    @property
    def named_rank(self) -> int:
        return len(self.axes or ())

    def batch_of(self, shape: Any) -> tuple[Any, ...]:
        """Return the lengths that "..." stands for."""
        return tuple(shape[: len(shape) - self.named_rank])

    def shape_text(self) -> str:
        words = ["..."] * self.has_batch + [each.text for each in self.axes or ()]
        return f"({', '.join(words)}{',' * (len(words) == 1)})"


@dataclass(frozen=True)
class Declaration:
    inputs: tuple[Item, ...]
    outputs: tuple[Item, ...]


def read_declaration(text: str) -> Declaration:
    """A ValueError gives only the reason."""
    if len(text) > LONGEST_DECLARATION:
        raise ValueError(
            f"expected a declaration of at most {LONGEST_DECLARATION} characters, got {len(text)}"
        )
    left, _, right = text.rpartition("->")  # only the left may have an arrow, in a string
    if not left.strip() or not right.strip():
        raise ValueError(f"expected a declaration such as 'x[n] -> y[n]', got {text!r}")
    inputs = read_side(left)
    arrays = {each.name: each for each in inputs if each.is_array}
    outputs = tuple(as_output(each, arrays.get(each.name)) for each in read_side(right))
    if any(each.has_batch for each in outputs) and not any(each.has_batch for each in inputs):
        raise ValueError("expected an input with '...', since an output has it, got none")
    return Declaration(inputs, outputs)


def read_side(text: str) -> tuple[Item, ...]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            call = ast.parse(f"side({text}\n)", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as failure:
        reason = getattr(failure, "msg", "it cannot be read")
        raise ValueError(
            f"expected a Python argument list, got {text.strip()!r}: {reason}"
        ) from None
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
        raise ValueError(f"expected a Python argument list, got {text.strip()!r}")
    for each in [*call.args, *call.keywords]:
        require_within_limits(each)
    items = [*map(read_item, call.args), *map(read_default, call.keywords)]
    names = [each.name for each in items]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"expected one or more distinct names, got {text.strip()!r}")
    return tuple(items)


def require_within_limits(node: ast.AST) -> None:
    for each in ast.walk(node):
        value = getattr(each, "value", None)
        if isinstance(value, int) and value > sys.float_info.max:
            raise ValueError(
                f"expected an integer that a double can hold, got one of {value.bit_length()} bits"
            )
    level = [node]
    for _ in range(DEEPEST_AXIS + 4):  # an axis is in a tuple in a subscript, and ends in a name
        level = [child for each in level for child in ast.iter_child_nodes(each)]
    if level:
        raise ValueError(f"expected at most {DEEPEST_AXIS} operations inside one another, got more")


def read_item(node: ast.expr) -> Item:
    if isinstance(node, ast.Name):
        return Item(node.id)
    if not (isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name)):
        raise ValueError(
            f"expected a name, or one with axes as in x[m, n], got {ast.unparse(node)!r}"
        )
    entries = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    has_batch = bool(entries) and ast.unparse(entries[0]) == "..."
    return Item(node.value.id, tuple(map(read_axis, entries[has_batch:])), has_batch)


def read_axis(node: ast.expr) -> Axis:
    text = ast.unparse(node)
    if isinstance(node, ast.Name):
        return Axis(text)
    if isinstance(node, ast.Constant) and type(node.value) is int:
        return Axis(text, value=node.value)
    if isinstance(node, ast.BinOp) and type(node.op) in OPERATORS:
        operands = (read_axis(node.left), read_axis(node.right))
        return Axis(text, operator=OPERATORS[type(node.op)], operands=operands)
    if text == "...":
        raise ValueError("expected '...' only as an array's first entry, got it later")
    raise ValueError(f"expected an axis made of names, integers and + - * // %, got {text!r}")


def read_default(node: ast.keyword) -> Item:
    try:
        if node.arg is not None:
            return Item(node.arg, default=ast.literal_eval(node.value))
    except (ValueError, TypeError):
        pass
    raise ValueError(
        f"expected a default that is a literal, as in eps=1e-6, got {ast.unparse(node)!r}"
    )


def as_output(item: Item, same_input: Item | None) -> Item:
    """Return an output with its axes, which for one that is also an input are that input's."""
    if item.default is not NO_DEFAULT or not (item.is_array or same_input):
        raise ValueError(
            f"output {item.name!r}: expected an array with its axes, as in {item.name}[n]"
        )
    if same_input and item.is_array and item != same_input:
        raise ValueError(
            f"output {item.name!r}: expected the axes of the input that it is copied from, "
            f"{same_input.shape_text()}, got {item.shape_text()}"
        )
    return same_input or item
