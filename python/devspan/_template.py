"""A C++ template as a function: each call's arrays choose an instance, which is then compiled."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _runtime
from ._signature import name_of, python_signature

CPP_TYPES = _runtime.cpp_types()


class Template:
    """A template as `describe_template` described it. A subclass builds the instances."""

    def __init__(self, described: Mapping[str, Any]) -> None:
        self.__name__ = self.__qualname__ = described["name"]
        self.__doc__ = f"{described['expression']}, for the element types of its arrays."
        names = described["names"]
        self.__signature__ = python_signature(
            names, {names[at]: ... for at in described["defaults"]}
        )
        self._described = described
        self._instances: dict[tuple[str, ...], Any] = {}  # by their C++ types
        self._first_choosers = [each[0] for each in described["choosers"]]
        self._by_dtypes: dict[tuple[object, ...], Any] = {}  # by the `dtype`s of those arguments

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._instance_for_call(args, kwargs)(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<devspan template {self._described['expression']}>"

    def _build(self, expression: str) -> Any:
        """Return the instance that C++ spells so."""
        raise NotImplementedError

    def _types_for(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[str, ...]:
        """Return the template's arguments for a call, whose arrays may also be JAX's tracers."""
        return tuple([self._choose(each, args, kwargs) for each in self._described["choosers"]])

    def _types_among(self, offers: Sequence[Mapping[str, str]]) -> tuple[str, ...]:
        """The same, from parameters' element types. Each comes from the first offer with it."""
        types = []
        for positions in self._described["choosers"]:
            names = [self._described["names"][at] for at in positions]
            offered = [(offer[name], name) for offer in offers for name in names if name in offer]
            # If all its arrays are absent, any type will do.
            types.append(self._cpp_type(*offered[0]) if offered else "float")
        return tuple(types)

    def _instance(self, types: tuple[str, ...]) -> Any:
        return self._shared_instance(types)

    def _any_instance(self) -> Any:
        """Return an instance from which to read the signature."""
        count = len(self._first_choosers)
        likely = [(each,) * count for each in ("float", "std::int64_t", "__half")]
        failures = []
        for types in [*self._instances, *likely]:
            try:
                return self._instance(types)
            except RuntimeError as failure:
                failures.append(failure)
        raise failures[0]

    def _dependent_names(self) -> list[str]:
        """Return the parameters whose types differ among the instances."""
        return [self._described["names"][at] for at in self._described["dependent"]]

    def _shared_instance(self, types: tuple[str, ...]) -> Any:
        if types not in self._instances:
            built = self._build(f"{self._described['expression']}<{', '.join(types)}>")
            self._instances.setdefault(types, built)
        return self._instances[types]

    def _instance_for_call(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        try:
            dtypes = tuple([args[at].dtype for at in self._first_choosers])
            return self._by_dtypes[dtypes]
        except KeyError:
            is_by_dtypes = all(name_of(each) in CPP_TYPES for each in dtypes)
        except (AttributeError, IndexError, TypeError):
            is_by_dtypes = False
        instance = self._shared_instance(self._types_for(args, kwargs))
        if is_by_dtypes:
            self._by_dtypes[dtypes] = instance
        return instance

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
        return self._cpp_type(name, parameter)

    def _cpp_type(self, dtype: str, parameter: str) -> str:
        if dtype not in CPP_TYPES:
            raise self._refusal(parameter, f"expected an element type that C++ has, got {dtype}")
        return CPP_TYPES[dtype]

    def _refusal(self, parameter: str, reason: str) -> TypeError:
        return TypeError(f"devspan: {self.__name__}(): argument {parameter!r}: {reason}")


class LibraryTemplate(Template):
    """A function of `module`. `load` builds a module for each instance."""

    def __init__(
        self, module: object, described: Mapping[str, Any], load: Callable[..., Any]
    ) -> None:
        super().__init__(described)
        self.__module__ = vars(module)["__name__"]
        self._module, self._load = module, load

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._module, self.__name__)

    def _build(self, expression: str) -> Any:
        return getattr(self._load({expression: self._described["given_names"]}), self.__name__)


def _element_type_of(array: Any) -> str:
    """Go by a `dtype` with NumPy's or PyTorch's name, which spares importing the array twice."""
    with contextlib.suppress(Exception):
        if (name := name_of(array.dtype)) in CPP_TYPES:
            return name
    return _runtime.element_type(array)
