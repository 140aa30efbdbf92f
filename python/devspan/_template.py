"""A C++ template as a function: each call's arrays choose an instance, which is then compiled."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

from . import _runtime
from ._functions import Functions

CPP_TYPES = _runtime.cpp_types()


class Template:
    """A function of `module`, as `describe_template` described it. `load` builds its instances."""

    def __init__(
        self,
        module: ModuleType,
        described: Mapping[str, Any],
        load: Callable[[Functions], ModuleType],
    ) -> None:
        self.__name__ = self.__qualname__ = described["name"]
        self.__module__ = module.__name__
        self.__doc__ = f"{described['expression']}, for the element types of its arrays."
        kind, empty = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
        self.__signature__ = inspect.Signature(
            [
                inspect.Parameter(name, kind, default=... if at in described["defaults"] else empty)
                for at, name in enumerate(described["names"])
            ]
        )
        self._module, self._described, self._load = module, described, load
        self._instances: dict[tuple[str, ...], Callable[..., Any]] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.instance_for(args, kwargs)(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._module, self.__name__)

    def __repr__(self) -> str:
        return f"<devspan template {self._described['expression']}>"

    def instance_for(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Callable[..., Any]:
        """Return the instance for these arguments, which may also be JAX's tracers."""
        choosers = self._described["choosers"]
        return self._instance(tuple([self._choose(each, args, kwargs) for each in choosers]))

    def any_instance(self) -> Callable[..., Any]:
        """Return an instance from which to read the signature."""
        if not self._instances:
            count = len(self._described["choosers"])
            try:
                return self._instance(("float",) * count)
            except RuntimeError:
                return self._instance(("std::int64_t",) * count)
        return next(iter(self._instances.values()))

    def types_of(self, instance: Callable[..., Any]) -> str:
        """Return the template's arguments for one of its instances, as C++ spells them."""
        return next(", ".join(types) for types, each in self._instances.items() if each is instance)

    def dependent_names(self) -> list[str]:
        """Return the parameters whose types differ among the instances."""
        return [self._described["names"][at] for at in self._described["dependent"]]

    def _instance(self, types: tuple[str, ...]) -> Callable[..., Any]:
        if types not in self._instances:
            expression = f"{self._described['expression']}<{', '.join(types)}>"
            module = self._load({expression: self._described["given_names"]})
            self._instances[types] = getattr(module, self.__name__)
        return self._instances[types]

    def _choose(
        self, positions: Sequence[int], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> str:
        """Return the C++ element type of the first of those arguments that holds an array."""
        for at in positions:
            name = self._described["names"][at]
            given = args[at] if at < len(args) else kwargs.get(name, kwargs.get(f"arg{at}"))
            if isinstance(given, (list, tuple)):
                given = given[0] if given else None
            if given is not None:
                return self._spelling_of(given, name)
        raise self._refusal(self._described["names"][positions[0]], "expected an array, got none")

    def _spelling_of(self, array: Any, parameter: str) -> str:
        try:
            name = _element_type_of(array)
        except TypeError as failure:
            raise self._refusal(parameter, str(failure).removeprefix("devspan: ")) from None
        if name not in CPP_TYPES:
            raise self._refusal(parameter, f"expected an element type that C++ has, got {name}")
        return CPP_TYPES[name]

    def _refusal(self, parameter: str, reason: str) -> TypeError:
        return TypeError(f"devspan: {self.__name__}(): argument {parameter!r}: {reason}")


@functools.lru_cache(typed=True)
def _name_of(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")


def _element_type_of(array: Any) -> str:
    """Go by a `dtype` with NumPy's or PyTorch's name, which spares importing the array twice."""
    with contextlib.suppress(Exception):
        if (name := _name_of(array.dtype)) in CPP_TYPES:
            return name
    return _runtime.element_type(array)
