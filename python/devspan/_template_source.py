"""Reads from a template's declaration which arguments choose its element types."""

from __future__ import annotations

import re
from collections.abc import Collection

from ._declarations import Declaration
from ._functions import Binding
from ._overloads import declare, python_names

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
