"""The object that `devspan.torch.op` returns: a `custom_op` that is called as the function is."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._signature import Signature, as_builtin

_PASSED_AS_THEY_ARE = (bool, int, float, str, type(None))

# By the name that the user gave, or else by a token that no other process has.
_living: weakref.WeakValueDictionary[str, Op] = weakref.WeakValueDictionary()


class Op(torch.library.CustomOpDef):  # type: ignore[misc]
    """Adds what a schema cannot say: defaults, enums, and integers of 2**63 or more.

    PyTorch's integers are signed, so an unsigned one crosses its dispatcher as the same 64 bits.
    Every function that is registered here gets the true value back.
    """

    def describe(self, signature: Signature, key: str, remake: Callable[[], Op]) -> None:
        """Finish an op that `custom_op` made. `remake` makes it again in another process."""
        types = list(signature.parameters.values())
        self._signature, self._key, self._remake = signature, key, remake
        self._arity = len(types)
        self._scalars = [at for at, each in enumerate(types) if not each.is_array]
        self._unsigned = [at for at, each in enumerate(types) if each.detail == "uint64"]
        self._registered: list[tuple[str, tuple[Any, ...], dict[str, Any]]] = []
        self._awaits_state = False
        self.has_other_kernels = False
        _living[key] = self

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if kwargs or len(args) != self._arity or self._unsigned:
            return self._opoverload(*self._for_dispatcher(args, kwargs))
        for at in self._scalars:
            if type(args[at]) not in _PASSED_AS_THEY_ARE:
                return self._opoverload(*self._for_dispatcher(args, kwargs))
        return self._opoverload(*args)

    def _for_dispatcher(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
        values = self._signature.bind(args, kwargs)
        for at in self._scalars:
            values[at] = _for_each(as_builtin, values[at])
        for at in self._unsigned:
            values[at] = _for_each(functools.partial(self._as_signed, at), values[at])
        return values

    def _as_signed(self, position: int, value: Any) -> Any:
        if not isinstance(value, (int, torch.SymInt)):
            return value  # for PyTorch to refuse
        if value < 0 or value >= 2**64:
            name = list(self._signature.parameters)[position]
            raise self._signature.refusal(
                f"argument {name!r}: expected an integer that fits uint64, got {value}"
            )
        return value - 2**64 if value >= 2**63 else value

    def true_values(self, arguments: Sequence[Any]) -> Sequence[Any]:
        """Undo `_as_signed`."""
        if not self._unsigned:
            return arguments
        return tuple(
            _for_each(_as_unsigned, value) if at in self._unsigned else value
            for at, value in enumerate(arguments)
        )

    def _with_true_values(self, function: Callable[..., Any], leading: int = 0) -> Any:
        if not self._unsigned:
            return function
        return lambda *args: function(*args[:leading], *self.true_values(args[leading:]))

    # Each registration is noted, so that a pickle can repeat it.

    def register_fake(self, fn: Callable[..., Any], /) -> Callable[..., Any]:
        super().register_fake(self._with_true_values(fn))
        self._registered.append(("register_fake", (fn,), {}))
        return fn

    def register_kernel(self, device_types: Any, fn: Any = None, /) -> Any:
        if fn is None:
            return functools.partial(self.register_kernel, device_types)
        super().register_kernel(device_types, self._with_true_values(fn))
        self.has_other_kernels = True
        self._registered.append(("register_kernel", (device_types, fn), {}))
        return fn

    def register_autograd(self, backward: Any, /, *, setup_context: Any = None) -> None:
        def set_up(ctx: Any, inputs: Any, output: Any) -> Any:
            return setup_context(ctx=ctx, inputs=self.true_values(inputs), output=output)

        super().register_autograd(backward, setup_context=setup_context and set_up)
        self._registered.append(
            ("register_autograd", (backward,), {"setup_context": setup_context})
        )

    def register_vmap(self, func: Any = None) -> Any:
        if func is None:
            return self.register_vmap
        self._registered.append(("register_vmap", (func,), {}))
        return super().register_vmap(self._with_true_values(func, leading=2))

    def register_torch_dispatch(self, torch_dispatch_class: Any, fn: Any = None, /) -> Any:
        if fn is None:
            return functools.partial(self.register_torch_dispatch, torch_dispatch_class)
        self._registered.append(("register_torch_dispatch", (torch_dispatch_class, fn), {}))
        return super().register_torch_dispatch(torch_dispatch_class, fn)

    def register_autocast(self, device_type: str, cast_inputs: torch.dtype) -> Any:
        result = super().register_autocast(device_type, cast_inputs)
        self._registered.append(("register_autocast", (device_type, cast_inputs), {}))
        return result

    def __deepcopy__(self, _memo: object) -> Op:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # The registrations follow as the state, since they may refer to the op.
        return restore, (self._key, self._remake), {"registered": self._registered}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if self._awaits_state:
            self._awaits_state = False
            for method, args, kwargs in state["registered"]:
                getattr(self, method)(*args, **kwargs)


def restore(key: str, remake: Callable[[], Op]) -> Op:
    """Return the op that was pickled, or make it. Pickles name this function, so it stays."""
    found = _living.get(key)
    if found is None:
        found = _living[key] = remake()
        found._awaits_state = True
    return found


def _for_each(convert: Callable[[Any], Any], value: Any) -> Any:
    return [convert(each) for each in value] if isinstance(value, (list, tuple)) else convert(value)


def _as_unsigned(value: Any) -> Any:
    return value + 2**64 if value is not None and value < 0 else value
