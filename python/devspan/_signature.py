"""A bound function's signature, as `python::def` recorded it."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ._source import is_loaded_module


class Type(NamedTuple):
    kind: str  # "bool", "int", "float", "view", "array" or "other"
    container: str  # "none", "optional" or "list"
    usage: str  # "reads", "writes", or for any_view and any_array "unknown"

    @property
    def is_array(self) -> bool:
        return self.kind in ("view", "array")


@dataclass(frozen=True)
class Signature:
    name: str
    parameters: dict[str, Type]
    results: list[Type]
    written: list[str]  # the parameters that the function writes to, in order
    record: dict[str, Any]

    @property
    def name_for_xla(self) -> str:
        """What an XLA call names the function by. It lasts in exported programs.

        A module from `load` is named after its build, so its name is left out.
        """
        full_name: str = self.record["full_name"]
        return self.name if is_loaded_module(full_name.rpartition(".")[0]) else full_name

    def refusal(self, reason: str) -> TypeError:
        return TypeError(f"devspan: {self.name}(): {reason}")

    def for_python(self) -> inspect.Signature:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Signature([inspect.Parameter(name, kind) for name in self.parameters])


def signature_of(function: Callable[..., object], mutates: Sequence[str] | None) -> Signature:
    """Read the signature. `mutates` names the written parameters whose types do not say."""
    name = getattr(function, "__name__", "")
    module = sys.modules.get(getattr(function, "__module__", ""))
    overloads = getattr(module, "__devspan__", {}).get(name)
    if not overloads:
        raise TypeError(
            f"devspan: expected a function from load_inline, load or python::def, got "
            f"{function!r}; in C++, bind it with devspan::python::def instead of m.def"
        )
    record = overloads[0]
    if any(
        each[key] != record[key] for each in overloads for key in ("names", "parameters", "results")
    ):
        raise TypeError(
            f"devspan: {name}(): an op has one signature, but the overloads differ in more than "
            "element types and ranks; bind them under different names"
        )
    parameters = {key: Type(*type_) for key, type_ in zip(record["names"], record["parameters"])}
    results = [Type(*type_) for type_ in record["results"]]
    return Signature(name, parameters, results, written_by(name, parameters, mutates), record)


def written_by(name: str, parameters: dict[str, Type], mutates: Sequence[str] | None) -> list[str]:
    silent = [key for key, type_ in parameters.items() if type_.usage == "unknown"]
    if mutates is None and silent:
        raise TypeError(
            f"devspan: {name}(): any_view and any_array do not say whether they are written; "
            f"pass mutates=[...] with those of {silent} that are, or mutates=[] if none is"
        )
    if isinstance(mutates, str):
        raise TypeError(f"devspan: {name}(): expected a list as mutates; write [{mutates!r}]")
    writable = [key for key, type_ in parameters.items() if type_.usage != "reads"]
    for key in mutates or ():
        if key not in writable:
            raise ValueError(
                f"devspan: {name}(): expected mutates to name some of {writable}, got {key!r}"
            )
    return [key for key in writable if key not in silent or key in (mutates or ())]
