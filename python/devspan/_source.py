"""The file that is compiled: the headers that a source needs, the source, and its bindings."""

from __future__ import annotations

import json
import keyword
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ._declarations import Declaration, Parameter, read_declarations
from ._functions import MODULE_NAME, Binding, is_name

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
            declarations = declarations_of(binding, found)
            if not declarations:
                statements.append((bind_as_it_is(binding), binding))
            for overload, declared in enumerate(declarations):
                if is_template(binding, declared):
                    templates.append(describe_template(binding, declared))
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


def is_template(binding: Binding, declared: Declaration) -> bool:
    return declared.template_parameters is not None and not binding.template_arguments


def declarations_of(binding: Binding, found: Sequence[Declaration]) -> list[Declaration]:
    """Return the overloads that a binding means."""
    chosen = [
        each
        for each in found
        if each.name == binding.name and each.is_for_host
        if each.template_parameters is not None or not binding.template_arguments
    ]
    in_scope = [
        each
        for each in chosen
        if binding.qualifier in (each.qualifier(), each.qualifier(with_inline=False))
    ]
    chosen = in_scope or [each for each in chosen if each.qualifier().endswith(binding.qualifier)]
    if binding.parameters:
        chosen = [each for each in chosen if len(each.parameters) == len(binding.parameters)]
    # Python can choose among plain overloads, or among one template's instances, but not both.
    chosen = [each for each in chosen if not is_template(binding, each)] or chosen
    if len(chosen) > 1 and is_template(binding, chosen[0]):
        raise ValueError(
            f"devspan: expected one template named {binding.expression}, got {len(chosen)}; name "
            f"instances, such as '{binding.expression}<float>'"
        )
    # A pack has no one name or default.
    is_variadic = any("..." in parameter.type for each in chosen for parameter in each.parameters)
    return [] if is_variadic else chosen


def python_names(binding: Binding, declared: Declaration) -> list[str]:
    names = [each.name or "" for each in declared.parameters]
    names = [f"{name}_" if keyword.iskeyword(name) else name for name in names]
    names = [name if is_name(name) else f"arg{at}" for at, name in enumerate(names)]
    is_distinct = len(set(names)) == len(names)
    return [*binding.parameters] or (
        names if is_distinct else [f"arg{at}" for at in range(len(names))]
    )


def declare(parameter: Parameter) -> str:
    default = f" = {parameter.default}" if parameter.default else ""
    return f"{parameter.type} {parameter.name or ''}{default}"


def helpers_for(declared: Declaration, stem: str) -> str:
    """Return a type with the function's parameters, and a function for each of its defaults.

    They stand in the function's own namespace, where its words mean what they meant there.
    """
    head = ""
    if declared.template_parameters is not None:
        head = f"template <{', '.join(map(declare, declared.template_parameters))}> "
    helpers = [
        f"{head}using {stem} = void (*)({', '.join(each.type for each in declared.parameters)});"
    ]
    for at, each in enumerate(declared.parameters):
        if each.default:
            parameter = declare(Parameter(each.type, "devspan_value", each.default))
            helpers.append(f"{head}auto {stem}_{at}({parameter}) {{ return devspan_value; }}")
    opening = "".join(f"{namespace} {{ " for namespace in declared.namespaces)
    return opening + " ".join(helpers) + " }" * len(declared.namespaces)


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


def describe_template(binding: Binding, declared: Declaration) -> dict[str, object]:
    """Return what `_template.py` needs to choose an instance, as JSON's types."""
    assert declared.template_parameters is not None
    listed = list(declared.template_parameters)
    types = [each.type for each in declared.parameters]

    def positions(pattern: str) -> list[int]:
        return [at for at, type_ in enumerate(types) if re.search(pattern, type_)]

    def choosers(name: str) -> list[int]:
        """Return the parameters whose arrays may have this element type, the surest first."""
        element = rf"\s*<\s*(?:const\s+)?{name}\s*(?:const\s*)?[,>]"
        views = positions(rf"(?:_span|_view|device_array){element}")
        return views or positions(rf"(?<!vector)(?<!optional)(?<!array){element}")

    while listed and listed[-1].default and not choosers(listed[-1].name or "$"):
        listed.pop()
    for each in listed:
        if each.type not in ("class", "typename") or not choosers(each.name or "$"):
            raise ValueError(
                f"devspan: expected a template whose parameters are the element types of its "
                f"arrays, got {binding.expression} with {declare(each).strip()!r}; name an "
                f"instance, such as '{binding.expression}<float>'"
            )
    return {
        "expression": binding.expression,
        "name": binding.name,
        "given_names": binding.parameters,
        "names": python_names(binding, declared),
        "defaults": [at for at, each in enumerate(declared.parameters) if each.default],
        "choosers": [choosers(each.name or "") for each in listed],
        "dependent": positions(rf"\b(?:{'|'.join(each.name or '' for each in listed)})\b"),
    }
