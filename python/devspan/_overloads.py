"""Which declarations a name means, their parameters' names, and what chooses an instance."""

from __future__ import annotations

import keyword
import re
from collections.abc import Collection, Sequence

from ._declarations import Declaration, Parameter
from ._functions import Binding, is_name

WORD = r"(?<![\w$\\])([\w$\\]+)(?![\w$\\])"
# A template and its first argument, such as "device_span" and "T" in `device_span<const T>`.
FIRST_ARGUMENT = re.compile(rf"{WORD}\s*<(?=\s*(?:const\s+)?{WORD}\s*(?:const\s*)?[,>])")
# What a pointer points to, such as "T" in `T const*` and in `T[]`.
POINTEE = re.compile(rf"(?<!:){WORD}\s*(?:const\s*)?(?:\*(?!\s*\*)|\[)")
# The two ends of `template <class T> using name =`.
TEMPLATE_HEAD = re.compile(rf"\btemplate\s*<\s*(?:class|typename)\s+{WORD}")
ALIAS = re.compile(rf">\s*using\s+{WORD}\s*=")
# How the names of templates end: those that hold elements, and those that hold other arguments.
VIEWS = ("_span", "_view", "device_array")
CONTAINERS = ("vector", "optional", "array")


def is_template(binding: Binding, declared: Declaration) -> bool:
    return declared.template_parameters is not None and not binding.template_arguments


def declarations_of(binding: Binding, found: Sequence[Declaration]) -> list[Declaration]:
    """Return the overloads that a binding means."""
    chosen = [
        each
        for each in found
        if each.name == binding.name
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


def template_head(declared: Declaration) -> str:
    """Return such as "template <class T> ", or nothing."""
    if declared.template_parameters is None:
        return ""
    return f"template <{', '.join(map(declare, declared.template_parameters))}> "


def in_scope_of(declared: Declaration, code: str) -> str:
    """Put code into a function's own namespace, where its words mean what they meant there."""
    opening = "".join(f"{namespace} {{ " for namespace in declared.namespaces)
    return opening + code + " }" * len(declared.namespaces)


def elements_viewed_in(type_: str, aliases: Collection[str]) -> set[str]:
    """Return the element type of each view and array that is part of this type."""
    return {
        element
        for template, element in FIRST_ARGUMENT.findall(type_)
        if template.endswith(VIEWS) or template in aliases
    }


def aliases_of_views(code: str) -> set[str]:
    """Return the code's alias templates whose first parameter is the element type of a view."""
    aliases: set[str] = set()
    for statement in re.split("[;{}]", code):
        head = TEMPLATE_HEAD.search(statement)
        alias = head and ALIAS.search(statement, head.end())
        if head and alias and head[1] in elements_viewed_in(statement[alias.end() :], aliases):
            aliases.add(alias[1])
    return aliases


def describe_template(binding: Binding, declared: Declaration, code: str) -> dict[str, object]:
    """Return what `_template.py` needs to choose an instance, as JSON's types."""
    assert declared.template_parameters is not None
    listed = list(declared.template_parameters)
    types = [each.type for each in declared.parameters]
    aliases = aliases_of_views(code)
    # For each parameter, the element types that its arrays surely have, and that they may have.
    sure = [
        elements_viewed_in(each, aliases).union(POINTEE.findall(each) if declared.is_kernel else ())
        for each in types
    ]
    possible = [
        {first for name, first in FIRST_ARGUMENT.findall(each) if not name.endswith(CONTAINERS)}
        for each in types
    ]

    def choosers(element: str | None) -> list[int]:
        """Return the parameters whose arrays have this element type, or else those that may."""
        surely = [at for at, each in enumerate(sure) if element in each]
        return surely or [at for at, each in enumerate(possible) if element in each]

    while listed and listed[-1].default and not choosers(listed[-1].name):
        listed.pop()
    for each in listed:
        if each.type not in ("class", "typename") or not choosers(each.name):
            raise ValueError(
                f"devspan: expected a template whose parameters are the element types of its "
                f"arrays, got {binding.expression} with {declare(each).strip()!r}; name an "
                f"instance, such as '{binding.expression}<float>'"
            )
    chosen = {each.name for each in listed}
    return {
        "expression": binding.expression,
        "name": binding.name,
        "given_names": binding.parameters,
        "names": python_names(binding, declared),
        "defaults": [at for at, each in enumerate(declared.parameters) if each.default],
        "choosers": [choosers(each.name) for each in listed],
        "dependent": [at for at, each in enumerate(types) if chosen & set(re.findall(WORD, each))],
    }
