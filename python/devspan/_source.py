"""The file that is compiled: the usual includes, the user's sources, and their bindings."""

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

# All of them come before the user's code, whose macros may have any name.
INCLUDES = """\
#ifdef __CUDA_ARCH__
#include <devspan/python/results.hpp>
#else
#include <devspan/nanobind.hpp>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#endif
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <optional>
#include <string>
#include <tuple>
#include <vector>
#include <devspan/algorithms.hpp>
#include <devspan/devspan.hpp>
#include <devspan/reductions.hpp>
#include <devspan/rows.hpp>
"""


@dataclass(frozen=True)
class Binding:
    expression: str  # in C++
    name: str  # in Python
    parameters: tuple[str, ...]

    def statement(self) -> str:
        names = "".join(f', "{name}"' for name in self.parameters)
        return f'devspan::python::def(devspan_module, "{self.name}", &{self.expression}{names});'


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


def unit_text(sources: Sequence[str], bindings: Sequence[Binding]) -> str:
    """Return the translation unit.

    nvcc reads it twice. The pass for the GPU is spared nanobind, but must still name each
    function, or a template's kernels would not be compiled.
    """
    lines = [
        INCLUDES,
        *(f'#include "{source}"' for source in sources),
        "#ifdef __CUDA_ARCH__",
        "void devspan_instantiate() {",
        *(f"{{ [[maybe_unused]] auto used = &{each.expression}; }}" for each in bindings),
        "#else",
        f"NB_MODULE({MODULE_NAME}, devspan_module) {{",
        *(each.statement() for each in bindings),
        "#endif",
        "}\n",
    ]
    return "\n".join(lines)
