"""What `devspan.kernel` returns: one compiled kernel, or a template of them."""

from __future__ import annotations

import functools
import inspect
import operator
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from . import _runtime
from ._cache import digest_of_json
from ._functions import module_name
from ._kernel_build import CompiledKernel
from ._kernel_sizes import ComputedSizes, read_sizes
from ._signature import python_signature
from ._template import Template

Self = TypeVar("Self", bound="Launchable")

# Equal kernels share their code on the GPU, for as long as one of them lives.
_launchers: weakref.WeakValueDictionary[str, Callable[..., None]] = weakref.WeakValueDictionary()


class Launchable:
    """A kernel with its sizes. `k[...]` gives a copy that has others."""

    _remake: Callable[[], Any]  # the call of `devspan.kernel`
    _names: Sequence[str]  # the parameters that all overloads have
    _given: object = None
    _sizes: bytes | ComputedSizes | None = None
    __iter__ = None

    def __getitem__(self: Self, given: object) -> Self:
        return self._with_sizes(given, read_sizes(given, self._names))

    def __reduce__(self) -> tuple[Any, ...]:
        if self._sizes is None:
            return self._remake, ()
        return operator.getitem, (self._with_sizes(None, None), self._given)

    def __deepcopy__(self: Self, _memo: object) -> Self:
        return self

    def _with_sizes(self: Self, given: object, sizes: bytes | ComputedSizes | None) -> Self:
        other = object.__new__(type(self))
        other.__dict__ = self.__dict__.copy()
        other._given, other._sizes = given, sizes
        return other


class Kernel(Launchable):
    def __init__(self, compiled: CompiledKernel, remake: Callable[[], Any]) -> None:
        identity = compiled.identity
        self._launch = _launchers.get(identity) or _runtime.make_kernel(compiled)
        _launchers[identity] = self._launch
        self._sized_launch = functools.partial(self._launch, None)
        self._identity, self._remake = identity, remake
        self.__name__ = self.__qualname__ = compiled.name
        self.__doc__, self._overloads = _runtime.describe_kernel(self._launch)
        first, *others = (each.names for each in compiled.overloads)
        self._names = [name for name in first if all(name in each for each in others)]

    __call__ = property(operator.attrgetter("_sized_launch"))  # a method would cost 4% more

    def _with_sizes(self, given: object, sizes: bytes | ComputedSizes | None) -> Kernel:
        other = Launchable._with_sizes(self, given, sizes)
        other._sized_launch = functools.partial(self._launch, sizes)
        return other

    def __repr__(self) -> str:
        return f"<devspan kernel {self.__name__}>"

    @property
    def __signature__(self) -> inspect.Signature | None:
        """The names and defaults, unless the overloads differ in their names."""
        first = self._overloads[0]
        if any(each["names"] != first["names"] for each in self._overloads):
            return None
        return python_signature(first["names"], first["defaults"])

    def _records(self) -> list[dict[str, Any]]:
        """Return what `__devspan__` holds for a bound function. The sizes are part of the name."""
        sizes = self._sizes
        token = sizes.ordinal if isinstance(sizes, ComputedSizes) else sizes and sizes.hex()
        own = {
            "full_name": f"{module_name(digest_of_json([self._identity, token]))}.{self.__name__}",
            "add_name": functools.partial(_runtime.name_kernel, self._launch, sizes),
            "is_kernel": True,
        }
        return [{**each, **own} for each in self._overloads]


class KernelTemplate(Launchable, Template):
    def __init__(
        self, described: Mapping[str, Any], build: Callable[[str], Any], remake: Callable[[], Any]
    ) -> None:
        super().__init__(described)
        self._names, self._builder, self._remake = described["names"], build, remake

    def __call__(self, /, *args: Any, **kwargs: Any) -> None:
        self._instance_for_call(args, kwargs)._launch(self._sizes, *args, **kwargs)

    def _build(self, expression: str) -> Any:
        return self._builder(expression)

    def _instance(self, types: tuple[str, ...]) -> Any:
        return self._shared_instance(types)._with_sizes(self._given, self._sizes)
