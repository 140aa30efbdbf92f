"""A bound function as a PyTorch operator."""

from __future__ import annotations

import collections
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._signature import Signature, Type, signature_of

__all__ = ["op"]

_SCHEMA_KINDS = {
    "bool": "bool",
    "int": "SymInt",
    "float": "float",
    "view": "Tensor",
    "array": "Tensor",
}
_SCHEMA_CONTAINERS = {"none": "", "optional": "?", "list": "[]"}

_ops_made: collections.Counter[str] = collections.Counter()


def op(
    function: Callable[..., Any],
    *,
    mutates: Sequence[str] | None = None,
    fake: Callable[..., Any] | None = None,
    name: str | None = None,
) -> Any:
    """Return `function` as a `torch.library.custom_op`, for `torch.compile`, graphs and export.

    It is called as `function` is. Give it a gradient with its `register_autograd`.

    Args:
        function: From `load_inline`, `load` or `python::def`. Its mutable views are written.
        mutates: Which `any_view` and `any_array` parameters are written. Required if there are any.
        fake: Takes the same arguments, and returns empty tensors shaped like the results. Required
            if the function returns anything.
        name: The operator's "namespace::name". By default one is made up.

    Raises:
        TypeError: PyTorch cannot express the signature, or `mutates` or `fake` is missing.
    """
    signature = signature_of(function, mutates)
    schema = _schema_of(signature)
    if signature.results and fake is None:
        raise signature.refusal(
            "PyTorch must know the results' shapes without running the function; pass fake=, "
            "such as fake=lambda x: x.new_empty(x.shape)"
        )

    def run(*args: Any, **kwargs: Any) -> Any:
        return _as_tensors(function(*args, **kwargs))

    made = torch.library.custom_op(
        name or _new_name(signature), run, mutates_args=signature.written, schema=schema
    )
    made.register_fake(fake or (lambda *_args, **_kwargs: None))
    return made


def _new_name(signature: Signature) -> str:
    """Return a name that is the same from run to run, and that replaces no earlier op."""
    stem = re.sub(r"\W", "_", signature.record["full_name"], flags=re.ASCII)
    _ops_made[stem] += 1
    return f"devspan::{stem}_{_ops_made[stem]}"


def _schema_of(signature: Signature) -> str:
    def spell(type_: Type, role: str, alias: str = "") -> str:
        if type_.kind not in _SCHEMA_KINDS:
            raise signature.refusal(
                f"{role}: expected a view, an array, a bool, an integer or a float, which are "
                "what an op can pass; a view already carries its stream"
            )
        return _SCHEMA_KINDS[type_.kind] + alias + _SCHEMA_CONTAINERS[type_.container]

    parameters = []
    for position, (name, type_) in enumerate(signature.parameters.items()):
        alias = f"(a{position}!)" if name in signature.written else ""
        parameters.append(f"{spell(type_, f'parameter {name!r}', alias)} {name}")
    results = ", ".join(spell(type_, "the result") for type_ in signature.results)
    return (
        f"({', '.join(parameters)}) -> {results if len(signature.results) == 1 else f'({results})'}"
    )


def _as_tensors(result: Any) -> Any:
    """Convert the arrays that did not come from PyTorch's allocator, without a copy."""
    if isinstance(result, (tuple, list)):
        return type(result)(map(_as_tensors, result))
    if isinstance(result, torch.Tensor) or not hasattr(result, "__dlpack__"):
        return result
    return torch.from_dlpack(result)
