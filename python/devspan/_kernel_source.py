"""The text that NVRTC compiles: the headers that a source needs, the source, and questions.

The answers are in the mangled names of expressions, as kernel/parameters.hpp describes.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ._declarations import Declaration, Parameter
from ._diagnostics import HEADLINE
from ._functions import Binding
from ._overloads import in_scope_of, python_names, template_head
from ._source import HEADERS_FOR_INSTANCES
from ._standard_headers import INTEGER_TYPES, SHAPES_AS_TUPLES, STANDARD_HEADERS, TUPLE_PROTOCOL

SOURCE_FILE = "source"
QUESTIONS_FILE = "devspan_questions"
RTC = "devspan::detail::rtc"
FACTS_PER_PARAMETER = 9

# What a source need not include itself, each with what shows that it is needed.
HEADERS = {
    "stdint.h": r"\bu?int(?:8|16|32|64|ptr)_t\b",
    "float.h": r"\b(?:FLT|DBL)_(?:MAX|MIN|EPSILON)\b",
    "math.h": r"\b(?:INFINITY|NAN|M_PI)\b",
    "cuda_fp16.h": r"__half|2half|\b__h[a-z]|\bhalf2?\s*[*>]|<\s*(?:const\s+)?half2?\b",
    "cuda_bf16.h": r"bfloat16",
    "devspan/devspan.hpp": r"\bdevspan\b",
    **HEADERS_FOR_INSTANCES,
}
# Up to the name that it defines. Without a bound, a search would take quadratic time.
TYPEDEF = r"typedef[\w\s:]{0,256}"
# These are added if a source does not compile without them.
LAST_RESORTS = ("cuda_fp16.h", "cuda_bf16.h")


@dataclass(frozen=True)
class Question:
    """One line of generated code, and the expressions whose names answer it."""

    overload: int
    default_of: int | None  # a parameter's position, or None for the overload itself
    line: str
    expressions: tuple[str, ...]


def headers_for(code: str, *, as_last_resort: bool) -> Iterator[str]:
    """Yield what `code` needs, and neither includes nor defines for itself."""
    for header, pattern in HEADERS.items():
        is_included = re.search(rf'include\s*[<"]{re.escape(header)}', code)
        definition = rf"(?:define|using|float|double)\s+{pattern}|{TYPEDEF}{pattern}\s*;"
        is_defined = header in STANDARD_HEADERS and re.search(definition, code)
        is_needed = re.search(pattern, code) or (as_last_resort and header in LAST_RESORTS)
        if is_needed and not is_included and not is_defined:
            yield header
    if re.search(r"\bauto[\s&]*\[[\w\s,]+\]\s*=", code):
        uses_cccl = re.search(
            r'cuda::std|[<"](?:cuda/|cub/|thrust/|cupy/|cooperative_groups)', code
        )
        yield "cuda/std/tuple" if uses_cccl else TUPLE_PROTOCOL
        yield SHAPES_AS_TUPLES


def unit_text(
    headers: Sequence[str], directives: Sequence[str], questions: Sequence[Question]
) -> str:
    """Return the whole program. The `directives` come from the user's flags."""
    lines = [
        "#include <devspan/kernel/parameters.hpp>",
        *(f"#include <{each}>" for each in headers),
        *directives,
        f"#include <{SOURCE_FILE}>",
        f'#line 1 "{QUESTIONS_FILE}"',
        *(each.line for each in questions),
    ]
    return "".join(f"{line}\n" for line in lines)


def with_builtin_integers(binding: Binding) -> Binding:
    """Respell `std::int64_t` and the like, so that a source may have typedefs of its own."""
    pattern = rf"\bstd::({'|'.join(INTEGER_TYPES)})\b"
    expression = re.sub(pattern, lambda match: INTEGER_TYPES[match[1]], binding.expression)
    return replace(binding, expression=expression)


def ask(overload: int, default_of: int | None, helper: str, call: str, *more: str) -> Question:
    answer = f"devspan_answer_{overload}_{default_of}"
    line = f"{helper} using {answer} = decltype({RTC}::{call});"
    return Question(overload, default_of, line, (f"&{RTC}::marker<{answer}>", *more))


def plain_type(parameter: Parameter) -> str:
    return re.sub(r"\b__(?:restrict|grid_constant)(?:__)?\b", "", parameter.type).strip()


def questions_about(binding: Binding, overloads: Sequence[Declaration]) -> list[Question]:
    """Return the questions. Without a declaration, the name is taken as it is."""
    if not overloads:
        return [ask(0, None, "", f"describe(&{binding.expression})", f"&{binding.expression}")]
    questions = []
    for number, declared in enumerate(overloads):
        head, helper = template_head(declared), ""
        address = f"&{declared.qualifier()}{declared.name}{binding.template_arguments}"

        def use(name: str, declared: Declaration = declared) -> str:
            return f"{declared.qualifier()}{name}{binding.template_arguments}"

        if len(overloads) > 1:
            types = ", ".join(map(plain_type, declared.parameters))
            helper = in_scope_of(declared, f"{head}using devspan_{number} = void (*)({types});")
            address = f"static_cast<{use(f'devspan_{number}')}>({address})"
        questions.append(ask(number, None, helper, f"describe({address})", address))
        for at, parameter in enumerate(declared.parameters):
            if parameter.default:
                name = f"devspan_{number}_{at}"
                helper = in_scope_of(declared, head + constant_for(parameter, name))
                questions.append(ask(number, at, helper, f"describe_default<&{use(name)}>()"))
    return questions


def constant_for(parameter: Parameter, name: str) -> str:
    """Return a function that gives a default. In `T(1)`, the cast is to the function's type."""
    type_ = f"{RTC}::constant<{plain_type(parameter)}>"
    own = re.escape(plain_type(parameter).removeprefix("const "))
    cast = rf"^(?:static_cast<{own}>|\({own}\)|{own}(?=[({{]))"
    value = re.sub(
        cast, lambda old: f"({type_})" if old[0][0] == "(" else type_, parameter.default or ""
    )
    return f"__device__ constexpr {type_} {name}() {{ return {value}; }}"


def has_only_failed_questions(log: str) -> bool:
    """Whether every error is in the generated code, so that the source itself compiles."""
    files = {
        each[1] for each in map(HEADLINE.match, log.splitlines()) if each and "error" in each[4]
    }
    generated = (QUESTIONS_FILE, "__nv_name_map", "devspan/kernel/parameters.hpp")
    return bool(files) and all(each.endswith(generated) for each in files)


def answerable(questions: Sequence[Question], log: str) -> list[Question]:
    """Return those to ask again after this failure, or none if that would not help.

    It leaves out a default that is no constant, and an overload that an `#if` removed.
    """
    places = re.findall(
        rf"^{QUESTIONS_FILE}\((\d+)\): error|line (\d+) of {QUESTIONS_FILE}", log, re.MULTILINE
    )
    lines = {int(own or step) for own, step in places}
    failed = [each for line, each in enumerate(questions, 1) if line in lines]
    if not failed or not has_only_failed_questions(log):
        return []
    removed = {each.overload for each in failed if each.default_of is None}
    return [each for each in questions if each not in failed and each.overload not in removed]


def read_answers(
    binding: Binding,
    overloads: Sequence[Declaration],
    questions: Sequence[Question],
    mangled: Sequence[str],
) -> list[dict[str, object]]:
    """Return the fields of an `Overload` for each one that was asked about."""
    names = iter(mangled)
    described: dict[int, dict[str, object]] = {}
    defaults: list[list[int] | None] = []
    for question in questions:
        marker, *symbol = (next(names) for _ in question.expressions)
        numbers = [int(each.replace("n", "-")) for each in re.findall(r"Ll(n?\d+)E", marker)]
        if question.default_of is not None:
            if question.default_of < len(defaults):
                defaults[question.default_of] = numbers
            continue
        starts = range(0, len(numbers), FACTS_PER_PARAMETER)
        facts = [numbers[start : start + FACTS_PER_PARAMETER] for start in starts]
        read = python_names(binding, overloads[question.overload]) if overloads else []
        is_misread = len(read) != len(facts)  # a macro may stand for several parameters
        defaults = [None] * len(facts)
        described[question.overload] = {
            "symbol": symbol[0],
            "names": [f"arg{at}" for at in range(len(facts))] if is_misread else read,
            "facts": facts,
            "defaults": list(defaults) if is_misread else defaults,
        }
    return list(described.values())
