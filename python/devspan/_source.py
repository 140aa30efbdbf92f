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

// Compiles a plain call, which nvcc refuses for a kernel.
template <class Call, class Result, class... Parameters>
void devspan_try_call(Call call, Result (*)(Parameters...)) {
  static_assert(std::is_void_v<decltype(call(std::declval<Parameters>()...))>);
}
void devspan_try_call(...);  // spares an unknown name a second error
"""


@dataclass(frozen=True)
class Binding:
    expression: str  # in C++
    name: str  # in Python
    parameters: tuple[str, ...]

    def use(self) -> str:
        """Return code that instantiates the function, and fails unless the host can call it."""
        forwarded = "static_cast<decltype(devspan_in)>(devspan_in)..."
        call = f"[](auto&&... devspan_in) {{ (void)({self.expression})({forwarded}); }}"
        return f"{{ auto devspan_f = &{self.expression}; devspan_try_call({call}, devspan_f); }}"

    def statement(self) -> str:
        names = "".join(f', "{name}"' for name in self.parameters)
        return f'devspan::python::def(devspan_module, "{self.name}", &{self.expression}{names});'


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


def unit_text(sources: Sequence[str], bindings: Sequence[Binding]) -> str:
    """Return the translation unit.

    nvcc reads it twice. The pass for the GPU is spared nanobind, but must still name each
    function, or a template's kernels would not be compiled.
    """
    lines = [
        INCLUDES,
        *(f'#include "{source}"' for source in sources),
        "void devspan_instantiate() {",
        *(each.use() for each in bindings),
        "}",
        "#ifndef __CUDA_ARCH__",
        f"NB_MODULE({MODULE_NAME}, devspan_module) {{",
        *(each.statement() for each in bindings),
        "}",
        "#endif\n",
    ]
    return "\n".join(lines)
