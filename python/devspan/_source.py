"""The file that is compiled: the headers that a source needs, the source, and its bindings."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ._declarations import Declaration, Parameter, read_declarations
from ._functions import MODULE_NAME, Binding
from ._overloads import (
    declarations_of,
    declare,
    in_scope_of,
    is_template,
    python_names,
    template_head,
)
from ._template_source import describe_template

# The C symbols that a library exports.
ENTRY_SYMBOL = "devspan_library"
TEMPLATES_SYMBOL = "devspan_templates"


def calls(names: str) -> str:
    """Return a pattern for a use of one of devspan's functions, which no variable matches."""
    return rf"devspan\s*::\s*(?:{names})\b|(?<![\w.])(?<!->)(?<!std::)(?:{names})\s*[(<]"


# The headers that take long to compile, each with what shows that a source needs it.
HEADERS = {
    "cuda_fp16.h": r"half|\b__h[a-z]",
    "cuda_bf16.h": r"bfloat16",
    "devspan/algorithms/axpy.hpp": calls("axpy|axpby|scale"),
    "devspan/algorithms/convert.hpp": calls("convert"),
    "devspan/algorithms/copy.hpp": calls("copy|contiguous_copy"),
    "devspan/algorithms/fill.hpp": calls("fill"),
    "devspan/algorithms/transform.hpp": calls("transform|updated|index_along"),
    "devspan/reductions.hpp": calls(
        "sum|mean|dot|nrm2|m(?:in|ax)_value|argm(?:in|ax)|transform_reduce"
    ),
    "devspan/rows.hpp": calls("transform_rows"),
}
# A source includes these itself, unless a template is to be instantiated with one of their types.
HEADERS_FOR_INSTANCES = {
    "cuda_fp8.h": "__nv_fp8",
    "cuda_fp4.h": "__nv_fp4",
    "cuda/std/complex": "cuda::std::complex",
}
USES_PYTHON = re.compile(r"\b(?:nanobind|Py_?[A-Z]\w+)\b")

# Each says what `devspan_module` is. They precede the user's code, whose macros may have any name.
ON_THE_RUNTIME = """\
#include <devspan/python/library.hpp>
#ifdef __CUDA_ARCH__
using devspan_module = devspan::detail::py::no_library;
#else
using devspan_module = devspan::detail::py::runtime_library;
#endif"""
WITH_NANOBIND = """\
#ifdef __CUDA_ARCH__
#include <devspan/python/results.hpp>
#include <devspan/python/library.hpp>
using devspan_module = devspan::detail::py::no_library;
#else
#include <devspan/nanobind.hpp>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
using devspan_module = devspan::detail::py::binder_library<devspan::detail::py::nanobind_binder>;
#endif"""

EXPORT = 'extern "C" __attribute__((visibility("default")))'


@dataclass(frozen=True)
class Unit:
    """One way to compile a request."""

    files: Sequence[str]
    bindings: Sequence[Binding]
    code: str | None  # the user's own, preprocessed; None binds each name as it is
    has_all_headers: bool = False
    has_nanobind: bool = False

    def lines(self) -> list[tuple[str, Binding | None]]:
        """Return the text, and for each of its lines the binding that it was written for."""
        found = read_declarations(self.code or "", {each.name for each in self.bindings})
        helpers: list[tuple[str, Binding | None]] = []
        statements: list[tuple[str, Binding | None]] = []
        templates = []
        for number, binding in enumerate(self.bindings):
            declarations = declarations_of(binding, [each for each in found if each.is_for_host])
            if not declarations:
                statements.append((bind_as_it_is(binding), binding))
            for overload, declared in enumerate(declarations):
                if is_template(binding, declared):
                    templates.append(describe_template(binding, declared, self.code or ""))
                    continue
                stem = f"devspan_{number}_{overload}"
                helpers.append((helpers_for(declared, stem), binding))
                statements.append((bind_declared(binding, declared, stem), binding))

        pieces = [
            *((text, None) for text in self.opening()),
            *helpers,
            ("void devspan_define([[maybe_unused]] const devspan_module& devspan_into) {", None),
            *statements,
            *((text, None) for text in ["}", *self.closing(templates)]),
        ]
        return [(line, binding) for text, binding in pieces for line in text.split("\n")]

    def text(self) -> str:
        return "".join(f"{line}\n" for line, _ in self.lines())

    def opening(self) -> Iterator[str]:
        named = " ".join(each.template_arguments for each in self.bindings)
        yield WITH_NANOBIND if self.has_nanobind else ON_THE_RUNTIME
        for header, pattern in HEADERS.items():
            if self.has_all_headers or re.search(pattern, f"{self.code} {named}"):
                yield f"#include <{header}>"
        yield from (
            f"#include <{each}>" for each, word in HEADERS_FOR_INSTANCES.items() if word in named
        )
        yield from (f'#include "{file}"' for file in self.files)

    def closing(self, templates: Sequence[object]) -> Iterator[str]:
        yield "#ifndef __CUDA_ARCH__"
        literal = json.dumps(json.dumps(templates))
        yield f"{EXPORT} const char* {TEMPLATES_SYMBOL}() {{ return {literal}; }}"
        if self.has_nanobind:
            yield f"NB_MODULE({MODULE_NAME}, devspan_m) {{ devspan_define({{devspan_m.ptr()}}); }}"
        else:
            parameter = "const devspan::detail::py::runtime_interface& devspan_r"
            yield f"{EXPORT} void {ENTRY_SYMBOL}({parameter}) {{"
            yield "devspan_define(devspan_module(devspan_r)); }"
        yield "#endif"


def helpers_for(declared: Declaration, stem: str) -> str:
    """Return a type with the function's parameters, and a function for each of its defaults."""
    head = template_head(declared)
    helpers = [
        f"{head}using {stem} = void (*)({', '.join(each.type for each in declared.parameters)});"
    ]
    for at, each in enumerate(declared.parameters):
        if each.default:
            parameter = declare(Parameter(each.type, "devspan_value", each.default))
            helpers.append(f"{head}auto {stem}_{at}({parameter}) {{ return devspan_value; }}")
    return in_scope_of(declared, " ".join(helpers))


def call_of(binding: Binding) -> str:
    """Return a lambda that calls the function, which nvcc refuses if that is a kernel."""
    forwarded = "static_cast<decltype(devspan_in)>(devspan_in)..."
    call = f"({binding.expression})({forwarded})"
    return f"[](auto&&... devspan_in) -> decltype(auto) {{ return {call}; }}"


def addition(binding: Binding, parameters: Sequence[tuple[str, str]], pointer: str) -> str:
    listed = ", ".join(f'{{"{name}", {default}}}' for name, default in parameters)
    is_from_source = "false" if binding.parameters else "true"
    return f'devspan_into.add({{"{binding.name}", {{{listed}}}, {is_from_source}}}, {pointer});'


def bind_as_it_is(binding: Binding) -> str:
    pointer = f"&{binding.expression}"
    check = f"devspan::detail::py::require_callable({call_of(binding)}, {pointer});"
    return (
        f"{check} {addition(binding, [(name, 'nullptr') for name in binding.parameters], pointer)}"
    )


def bind_declared(binding: Binding, declared: Declaration, stem: str) -> str:
    def helper(suffix: str = "") -> str:
        return f"{declared.qualifier()}{stem}{suffix}{binding.template_arguments}"

    def default(at: int) -> str:
        if not declared.parameters[at].default:
            return "nullptr"
        return f"[](auto& devspan_to) {{ devspan_module::give(devspan_to, {helper(f'_{at}')}()); }}"

    pointer_type = f"devspan::detail::py::pointer_like<{helper()}, decltype(devspan_call)>::type"
    parameters = [(name, default(at)) for at, name in enumerate(python_names(binding, declared))]
    added = addition(binding, parameters, f"static_cast<{pointer_type}>(&{binding.expression})")
    return f"{{ [[maybe_unused]] auto devspan_call = {call_of(binding)}; {added} }}"
