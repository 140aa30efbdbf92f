"""A signature in the language of PyTorch's schemas."""

from __future__ import annotations

from collections.abc import Sequence

from ._signature import Signature, Type

_SCHEMA_KINDS = {
    "bool": "bool",
    "int": "SymInt",
    "float": "float",
    "complex": "complex",
    "number": "Scalar",
    "str": "str",
    "view": "Tensor",
    "array": "Tensor",
}
_SCHEMA_CONTAINERS = {"none": "", "optional": "?", "list": "[]", "optional list": "[]?"}


def schema_of(signature: Signature, names: Sequence[str]) -> str:
    """`names` are what the schema calls the parameters."""

    def spell(type_: Type, role: str, alias: str = "") -> str:
        if type_.kind not in _SCHEMA_KINDS:
            raise signature.cannot_pass(role, type_)
        return _SCHEMA_KINDS[type_.kind] + alias + _SCHEMA_CONTAINERS[type_.container]

    parameters = []
    for position, (name, type_) in enumerate(signature.parameters.items()):
        alias = f"(a{position}!)" if name in signature.written else ""
        parameters.append(f"{spell(type_, f'parameter {name!r}', alias)} {names[position]}")
    results = ", ".join(spell(type_, "the result") for type_ in signature.results)
    return (
        f"({', '.join(parameters)}) -> {results if len(signature.results) == 1 else f'({results})'}"
    )
