"""A bound function as a JAX operation, through XLA's FFI."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from ._jax_frame import Frame
from ._jax_targets import Target, register_target
from ._signature import Signature, is_template, signature_of

__all__ = ["op"]

_NAME = re.compile(r"\w[\w.:-]*", re.ASCII)


def op(
    function: Callable[..., Any],
    *,
    mutates: Sequence[str] | None = None,
    vmap_method: str = "sequential",
    capturable: bool = False,
    name: str | None = None,
) -> Callable[..., Any]:
    """Return `function` as a pure function of JAX arrays, for `jit`, `vmap`, `scan` and the rest.

    It takes the same arguments, and returns the new value of each mutable array: one bare, several
    as a tuple. The caller's arrays never change. A `jax.ShapeDtypeStruct` in place of a mutable
    array is a pure output, which starts uninitialised. Numbers, strings and lists of numbers are
    static. Give it a gradient with `jax.custom_vjp`.

    Args:
        function: From `kernel`, `load_inline`, `load` or `python::def`. It takes views and plain
            values, and returns nothing. Host views run on JAX's CPU backend.
        mutates: Which `any_view` parameters are written. Required if there are any.
        vmap_method: As for `jax.ffi.ffi_call`. The default calls `function` once for each item.
        capturable: Let XLA capture the call into a CUDA graph, and replay that in its place. The
            function must then do nothing but queue work on its views.
        name: The call's target in XLA, which a program from `jax.export` refers to. By default one
            is made up, which changes with the source and the compiler.

    Raises:
        TypeError: XLA cannot express the signature, or `mutates` is missing.
        ValueError: `name` is malformed, or already names another function.
    """
    return _Op(function, mutates, vmap_method, capturable, name)


class _Op:
    def __init__(
        self,
        function: Any,
        mutates: Sequence[str] | None,
        vmap_method: str,
        capturable: bool,
        name: str | None,
    ) -> None:
        self._function, self._mutates, self._vmap_method = function, mutates, vmap_method
        self._capturable, self._name = capturable, name
        self._signature = signature_of(function, mutates)
        _require_callable(self._signature)
        if name is not None and not (isinstance(name, str) and re.fullmatch(_NAME, name)):
            raise ValueError(
                self._signature.message(f"expected a name such as 'mine.saxpy', got {name!r}")
            )
        self._target = None if is_template(function) else self._register(self._signature, name)
        self.__name__ = self.__qualname__ = self._signature.name
        self.__doc__ = function.__doc__
        self.__signature__ = self._signature.for_python()  # for static_argnames

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        signature, target = self._signature, self._target
        if target is None:
            types = self._function._types_for(*jax.tree.map(_as_jax_holds_it, (args, kwargs)))
            signature, target = self._register_instance(types)
        frame = Frame(signature, target.function)
        for parameter, value in zip(signature.parameters, signature.bind(args, kwargs)):
            frame.add(parameter, value)
        return frame.call(target.name, self._vmap_method)

    def __reduce__(self) -> tuple[Any, ...]:
        again = functools.partial(
            op,
            mutates=self._mutates,
            vmap_method=self._vmap_method,
            name=self._name,
            capturable=self._capturable,
        )
        return again, (self._function,)

    def _register_instances(self) -> None:
        """Let an exported program call the instances of a template that are compiled so far."""
        for types in list(getattr(self._function, "_instances", ())):
            self._register_instance(types)

    def _register_instance(self, types: tuple[str, ...]) -> tuple[Signature, Target]:
        signature = signature_of(self._function._instance(types), self._mutates)
        name = self._name and f"{self._name}<{', '.join(types)}>"
        return signature, self._register(signature, name)

    def _register(self, signature: Signature, name: str | None) -> Target:
        handler = "capturable_handler" if self._capturable else "handler"
        return register_target(signature, handler, name)


def _as_jax_holds_it(value: Any) -> Any:
    """Return an array's type, which for NumPy's 64 bits is usually narrower."""
    if not isinstance(value, np.ndarray):
        return value
    return jax.ShapeDtypeStruct(value.shape, jax.dtypes.canonicalize_dtype(value.dtype))


def _require_callable(signature: Signature) -> None:
    if signature.results:
        raise signature.refusal(
            "XLA allocates the results, so the function cannot return any; take each as a "
            "mutable view, and pass a jax.ShapeDtypeStruct for it"
        )
    for name, type_ in signature.parameters.items():
        if type_.kind == "array":
            raise signature.refusal(
                f"parameter {name!r}: XLA's buffers cannot be kept; take a view, not an array"
            )
        if type_.kind == "other" or (type_.kind == "str" and type_.is_list):
            raise signature.cannot_pass(f"parameter {name!r}", type_)
    if not signature.written:
        raise signature.refusal(
            "it writes to nothing, so JAX would never run it; take the output as a mutable view"
        )
