"""Which declarations a name means, and how Python and generated code spell their parts."""

from __future__ import annotations

import keyword
from collections.abc import Sequence

from ._declarations import Declaration, Parameter
from ._functions import Binding, is_name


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
