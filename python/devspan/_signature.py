"""A bound function's signature, as `python::def` recorded it."""

from __future__ import annotations

import enum
import functools
import inspect
import itertools
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple


class Type(NamedTuple):
    # "bool", "int", "float", "complex", "str", "view", "array" or "other". It is "number" where
    # the overloads take different kinds of number.
    kind: str
    container: str  # "none", "optional", "list" or "optional list"
    usage: str  # "reads", "writes", or for any_view and any_array "unknown"
    detail: str = ""  # a number's element type, or the C++ type of an "other"

    @property
    def is_array(self) -> bool:
        return self.kind in ("view", "array")

    @property
    def is_optional(self) -> bool:
        return "optional" in self.container

    @property
    def is_list(self) -> bool:
        return "list" in self.container


@dataclass(frozen=True)
class Signature:
    name: str
    parameters: dict[str, Type]
    results: list[Type]
    written: list[str]  # the parameters that the function writes to, in order
    defaults: dict[str, Any]
    aliases: dict[str, str]  # from such as "arg0", where the names were read from the source
    record: dict[str, Any]

    def message(self, reason: object) -> str:
        return f"devspan: {self.name}(): {reason}"

    def refusal(self, reason: str) -> TypeError:
        return TypeError(self.message(reason))

    def cannot_pass(self, role: str, type_: Type) -> TypeError:
        return self.refusal(
            f"{role}: expected a view, a number, a string or a list of those, which are what an op "
            f"can pass, got {type_.detail or 'another type'}; a view already carries its stream"
        )

    def for_python(self) -> inspect.Signature:
        return python_signature(list(self.parameters), self.defaults)

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
        """Return a value for every parameter, in order. Unlike `inspect`'s, this can be traced."""
        names = list(self.parameters)
        if len(args) > len(names):
            raise self.refusal("too many positional arguments")
        given = dict(zip(names, args))
        for key, value in kwargs.items():
            name = key if key in names else self.aliases.get(key)
            if name is None:
                raise self.refusal(f"got an unexpected keyword argument {key!r}")
            if name in given:
                raise self.refusal(f"multiple values for argument {name!r}")
            given[name] = value
        for name in names:
            if name not in given and name not in self.defaults:
                raise self.refusal(f"missing a required argument: {name!r}")
        return [given[name] if name in given else self.defaults[name] for name in names]


def python_signature(names: Sequence[str], defaults: Mapping[str, Any]) -> inspect.Signature:
    """Return what `inspect` and `help` show. Only the last parameters can have defaults there."""
    kind, empty = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
    trailing = set(itertools.takewhile(defaults.__contains__, reversed(names)))
    return inspect.Signature(
        [
            inspect.Parameter(name, kind, default=defaults[name] if name in trailing else empty)
            for name in names
        ]
    )


def as_builtin(scalar: Any) -> Any:
    """Return an enum's member, or one of NumPy's scalars, as a value of Python's own."""
    if isinstance(scalar, enum.Enum):
        return scalar.value
    return scalar.item() if type(scalar).__module__ == "numpy" and scalar.ndim == 0 else scalar


@functools.lru_cache(typed=True)
def name_of(dtype: object) -> str:
    """Return an element type's name, which every framework spells as NumPy does."""
    return str(dtype).removeprefix("torch.")


def is_template(function: object) -> bool:
    return hasattr(type(function), "_any_instance")


def dependent_names(function: Any) -> list[str]:
    """Return the parameters whose types differ among a template's instances."""
    return list(function._dependent_names()) if is_template(function) else []


def records_of(function: Any) -> list[dict[str, Any]]:
    """Return the record of each overload. A kernel has its own, and a function's module has its."""
    if hasattr(type(function), "_records"):
        return list(function._records())
    module = sys.modules.get(getattr(function, "__module__", ""))
    if records := getattr(module, "__devspan__", {}).get(getattr(function, "__name__", "")):
        return list(records)
    raise TypeError(
        f"devspan: expected a function from load_inline, load, kernel or python::def, got "
        f"{function!r}; in C++, bind it with devspan::python::def instead of m.def"
    )


def signature_of(function: Callable[..., object], mutates: Sequence[str] | None) -> Signature:
    """Read the signature. `mutates` names the written parameters whose types do not say."""
    if is_template(function):
        return _signature_of_template(function, mutates)
    name = getattr(function, "__name__", "")
    overloads = records_of(function)
    record = overloads[0]
    if any(_outline(each) != _outline(record) for each in overloads):
        raise TypeError(
            f"devspan: {name}(): an op has one signature, but the overloads differ in more than "
            "element types and ranks; bind them under different names"
        )
    names = record["names"]
    parameters = dict(zip(names, map(_common_type, zip(*map(_parameters_in, overloads)))))
    results = list(map(_common_type, zip(*map(_results_in, overloads))))
    has_aliases = record.get("takes_positional_names", False)
    aliases = {f"arg{at}": each for at, each in enumerate(names) if has_aliases}
    written = _written_by(name, parameters, mutates, aliases)
    defaults = _with_trailing_optionals(record.get("defaults", {}), parameters)
    return Signature(name, parameters, results, written, defaults, aliases, record)


def _signature_of_template(template: Any, mutates: Sequence[str] | None) -> Signature:
    """Return an instance's signature, with any number where the type is the instance's own."""
    signature = signature_of(template._any_instance(), mutates)
    varying = dependent_names(template)
    parameters = {
        name: _as_any_number(type_) if name in varying else type_
        for name, type_ in signature.parameters.items()
    }
    return replace(signature, parameters=parameters)


def _parameters_in(record: Mapping[str, Any]) -> list[Type]:
    details = record.get("details", itertools.repeat(""))
    return [
        Type(*words)._replace(detail=each) for words, each in zip(record["parameters"], details)
    ]


def _results_in(record: Mapping[str, Any]) -> list[Type]:
    return [Type(*words) for words in record["results"]]


def _as_any_number(type_: Type) -> Type:
    is_number = type_.kind in ("bool", "int", "float", "complex")
    return type_._replace(kind="number", detail="") if is_number else type_


def _outline(record: Mapping[str, Any]) -> tuple[object, ...]:
    """Return what all the overloads of an op must share."""
    types = [*_parameters_in(record), *_results_in(record)]
    return record["names"], record.get("defaults"), list(map(_as_any_number, types))


def _common_type(types: Sequence[Type]) -> Type:
    if len({each.kind for each in types}) > 1:
        return _as_any_number(types[0])
    return types[0] if len(set(types)) == 1 else types[0]._replace(detail="")


def _with_trailing_optionals(
    defaults: Mapping[str, Any], parameters: Mapping[str, Type]
) -> dict[str, Any]:
    trailing = itertools.takewhile(
        lambda name: name in defaults or parameters[name].is_optional, reversed(list(parameters))
    )
    return {name: defaults.get(name) for name in trailing}


def _written_by(
    name: str,
    parameters: Mapping[str, Type],
    mutates: Sequence[str] | None,
    aliases: Mapping[str, str],
) -> list[str]:
    silent = [key for key, type_ in parameters.items() if type_.usage == "unknown"]
    if mutates is None and silent:
        raise TypeError(
            f"devspan: {name}(): any_view and any_array do not say whether they are written; "
            f"pass mutates=[...] with those of {silent} that are, or mutates=[] if none is"
        )
    if isinstance(mutates, str):
        raise TypeError(f"devspan: {name}(): expected a list as mutates; write [{mutates!r}]")
    named = [key if key in parameters else aliases.get(key, key) for key in mutates or ()]
    writable = [key for key, type_ in parameters.items() if type_.usage != "reads"]
    for key in named:
        if key not in writable:
            raise ValueError(
                f"devspan: {name}(): expected mutates to name some of {writable}, got {key!r}"
            )
    return [key for key in writable if key not in silent or key in named]
