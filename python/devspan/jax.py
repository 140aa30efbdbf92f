"""A bound function as a JAX operation, through XLA's FFI."""

from __future__ import annotations

import functools
import re
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from ._functions import is_loaded_module
from ._jax_frame import Frame
from ._signature import Signature, is_template, signature_of

__all__ = ["op"]

_NAME = re.compile(r"\w[\w.:-]*", re.ASCII)

_targets: dict[str, tuple[object, ...]] = {}  # what each registered name stands for
_registering = threading.Lock()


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

    def _register_instance(self, types: tuple[str, ...]) -> tuple[Signature, _Target]:
        signature = signature_of(self._function._instance(types), self._mutates)
        name = self._name and f"{self._name}<{', '.join(types)}>"
        return signature, self._register(signature, name)

    def _register(self, signature: Signature, name: str | None) -> _Target:
        return _register(signature, "capturable_handler" if self._capturable else "handler", name)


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


class _Target(NamedTuple):
    """What an exported program refers to. Both are the same from run to run."""

    name: str  # of the handler, in XLA
    function: str  # which of the handler's functions is meant


def _register(signature: Signature, handler: str, name: str | None) -> _Target:
    record = signature.record
    if "revision" not in record and jax.__version_info__ < (0, 8, 1):  # the handler would crash it
        raise signature.refusal(
            f"a module built with devspan 0.2.0 needs JAX 0.8.1 or later, got {jax.__version__}; "
            "rebuild the module, or upgrade JAX"
        )
    target = name or f"devspan.{record['full_name']}.{handler}"
    meaning = (record["full_name"], handler)
    # A module from `load` is named after its build, which a given name must outlast.
    is_renamed = name is not None and is_loaded_module(record["full_name"].rpartition(".")[0])
    function = f"<{name}>" if is_renamed else record["full_name"]
    with _registering:
        if target not in _targets:
            for platform in ("cpu", "CUDA"):
                jax.ffi.register_ffi_target(target, record[handler], platform=platform)
            if is_renamed or record.get("is_kernel"):
                record["add_name"](function)
            _targets[target] = meaning
    if _targets[target] != meaning:
        raise ValueError(
            signature.message(
                f"the name {target!r} is taken by another function or build, and XLA cannot "
                "replace it; choose another name, or restart Python"
            )
        )
    return _Target(target, function)
