"""The `functions` argument of `load`, and the name of the module that they are bound in."""

from __future__ import annotations

import keyword
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Union

Functions = Union[Sequence[str], Mapping[str, Sequence[str]]]

MODULE_NAME = "native"

# A C++ name, which may be qualified, and may be a template's instance.
FUNCTION = re.compile(r"(?:(?:::)?[A-Za-z_]\w*::)*([A-Za-z_]\w*)(?:<[\w\s:,<>*&+.-]*>)?", re.ASCII)


@dataclass(frozen=True)
class Binding:
    expression: str  # in C++
    name: str  # in Python
    parameters: tuple[str, ...]  # empty if the source is to name them

    @property
    def template_arguments(self) -> str:
        """Return such as "<float>", or nothing."""
        return "".join(self.expression.partition("<")[1:])

    @property
    def qualifier(self) -> str:
        """Return such as "blas::", or nothing."""
        return self.expression.partition("<")[0].removeprefix("::").removesuffix(self.name)


def module_name(identity: str) -> str:
    return f"devspan_{identity}.{MODULE_NAME}"


def is_loaded_module(name: str) -> bool:
    return re.fullmatch(module_name("[0-9a-f]{24}"), name) is not None


def is_name(name: object) -> bool:
    return isinstance(name, str) and name.isascii() and name.isidentifier()


def parse_functions(functions: Functions) -> list[Binding]:
    """Check `functions`, whose every word is about to be written into C++."""
    if isinstance(functions, str):
        functions = [functions]
    if not functions:
        raise ValueError("devspan: expected at least one function to bind, got none")
    bindings = []
    for expression in functions:
        match = isinstance(expression, str) and FUNCTION.fullmatch(expression)
        if not match or "\n" in expression:
            raise ValueError(
                "devspan: expected a function's name, such as 'saxpy', 'blas::saxpy' or "
                f"'saxpy<float>', got {expression!r}"
            )
        names = functions[expression] if isinstance(functions, Mapping) else ()
        if (
            not isinstance(names, (list, tuple))
            or not all(is_name(name) and not keyword.iskeyword(name) for name in names)
            or len(set(names)) != len(names)
        ):
            raise ValueError(
                f"devspan: expected a list of distinct Python identifiers as the parameters of "
                f"{expression}, got {names!r}"
            )
        bindings.append(Binding(expression, match[1], tuple(names)))
    return bindings
