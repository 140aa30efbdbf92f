"""A bound function as a JAX operation, through XLA's FFI."""

from __future__ import annotations

import math
import numbers
import operator
import re
import threading
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from ._jax_types import restore_sharding, result_types
from ._signature import Signature, signature_of

__all__ = ["op"]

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
    array is a pure output, which starts uninitialised. Scalars are static. Give it a gradient with
    `jax.custom_vjp`.

    Args:
        function: From `load_inline`, `load` or `python::def`. It takes views and scalars, and
            returns nothing. Host views run on JAX's CPU backend.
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
    signature = signature_of(function, mutates)
    _require_callable(signature)
    target = _register(signature, "capturable_handler" if capturable else "handler", name)
    python_signature = signature.for_python()

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            arguments = python_signature.bind(*args, **kwargs).arguments
        except TypeError as failure:
            raise signature.refusal(str(failure)) from None
        frame = _Frame(signature)
        for parameter, value in arguments.items():
            frame.add(parameter, value)
        return frame.call(target, vmap_method)

    call.__name__ = call.__qualname__ = signature.name
    call.__doc__ = function.__doc__
    call.__signature__ = python_signature  # type: ignore[attr-defined]  # for static_argnames
    return call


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
        if type_.kind == "other" or (type_.container == "list" and not type_.is_array):
            raise signature.refusal(
                f"parameter {name!r}: expected a view, a bool, an integer or a float, which are "
                "what an op can pass; a view already carries its stream"
            )
    if not signature.written:
        raise signature.refusal(
            "it writes to nothing, so JAX would never run it; take the output as a mutable view"
        )


def _register(signature: Signature, handler: str, name: str | None) -> str:
    """Return the name of the call's target, which is the same from run to run."""
    record = signature.record
    if name is not None and not (isinstance(name, str) and re.fullmatch(r"\w[\w.:-]*", name, re.A)):
        raise ValueError(
            f"devspan: {signature.name}(): expected a name such as 'mine.saxpy', got {name!r}"
        )
    if "revision" not in record and jax.__version_info__ < (0, 8, 1):  # the handler would crash it
        raise signature.refusal(
            f"a module built with devspan 0.2.0 needs JAX 0.8.1 or later, got {jax.__version__}; "
            "rebuild the module, or upgrade JAX"
        )
    target = name or f"devspan.{record['full_name']}.{handler}"
    meaning = (record["full_name"], handler)
    with _registering:
        if target not in _targets:
            for platform in ("cpu", "CUDA"):
                jax.ffi.register_ffi_target(target, record[handler], platform=platform)
            _targets[target] = meaning
    if _targets[target] != meaning:
        raise ValueError(
            f"devspan: {signature.name}(): the name {target!r} is taken by another function or "
            "build, and XLA cannot replace it; choose another name, or restart Python"
        )
    return target


def _is_cut(given: Any, held_as: Any) -> bool:
    """Whether JAX's narrowing to 32 bits changes a NumPy array by more than rounding."""
    if given.dtype == held_as:
        return False
    with np.errstate(over="ignore"):
        narrowed = given.astype(held_as)
    is_integer = given.dtype.kind in "iu"
    return bool(np.any(narrowed != given if is_integer else np.isinf(narrowed) != np.isinf(given)))


class _Frame:
    """One call's operands, results and attributes, by the convention that xla.hpp describes."""

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.attributes: dict[str, Any] = {"devspan.function": signature.name_for_xla}
        self.inputs: list[Any] = []
        self.results: list[Any] = []  # each is its old value, or a ShapeDtypeStruct
        self.old_values: dict[int, Any] = {}  # by the result's position
        self.returned: list[int | slice | None] = []  # where each mutable parameter's results are

    def refusal(self, name: str, reason: str) -> TypeError:
        return self.signature.refusal(f"argument {name!r}: {reason}")

    def add(self, name: str, value: Any) -> None:
        type_ = self.signature.parameters[name]
        is_absent = value is None and type_.container == "optional"
        if not type_.is_array:
            if not is_absent:
                scalar = self.attributes[name] = self.scalar(name, type_.kind, value)
                if scalar == 0 and math.copysign(1, scalar) < 0:
                    # JAX finds a compiled call by comparing attributes, and -0.0 equals 0.0.
                    self.attributes[f"{name}.negative"] = np.True_
            return

        if type_.container == "list" and not isinstance(value, (list, tuple)):
            raise self.refusal(name, f"expected a list of arrays, got {type(value).__name__}")
        items = value if type_.container == "list" else [] if is_absent else [value]
        if type_.container != "none":
            self.attributes[name] = np.int64(len(items))
        if name not in self.signature.written:
            self.inputs += [self.array(name, item) for item in items]
            return

        if type_.usage == "unknown":
            self.attributes[f"{name}.written"] = np.True_
        first = len(self.results)
        for item in items:
            if not isinstance(item, jax.ShapeDtypeStruct):
                item = self.old_values[len(self.results)] = self.array(name, item)
            self.results.append(item)
        several = slice(first, len(self.results))
        self.returned.append(several if type_.container == "list" else first if items else None)

    def array(self, name: str, value: Any) -> Any:
        if isinstance(value, jax.ShapeDtypeStruct):
            raise self.refusal(name, "expected an array, since it is read, got a ShapeDtypeStruct")
        if not isinstance(value, (jax.Array, np.ndarray, np.generic, int, float, complex)):
            raise self.refusal(name, f"expected a JAX array, got {type(value).__name__}")
        if np.ma.is_masked(value):
            raise self.refusal(name, "expected an array with no mask, got masked elements")
        if isinstance(value, (np.ndarray, np.generic)):
            held_as = jax.dtypes.canonicalize_dtype(value.dtype)
            if _is_cut(value, held_as):
                raise self.refusal(
                    name,
                    f"expected values that JAX can hold, got {value.dtype} ones that do not fit "
                    f"{held_as}; call jax.config.update('jax_enable_x64', True)",
                )
        return jax.numpy.asarray(value)

    def scalar(self, name: str, kind: str, value: Any) -> Any:
        """Return an attribute of the widest type; C++ checks that it fits the parameter."""
        if isinstance(value, jax.core.Tracer):
            raise self.refusal(
                name,
                "expected a static scalar, got a traced one; pass a Python number, or take a "
                "rank-0 view, such as strided_view<const float, 0>",
            )
        if isinstance(value, (jax.Array, np.ndarray, np.generic)) and value.shape == ():
            value = value.item()
        if kind == "bool" and isinstance(value, bool):
            return np.bool_(value)
        if kind == "float" and isinstance(value, numbers.Real):
            return np.float64(value)
        if kind == "int" and isinstance(value, numbers.Integral):
            whole = operator.index(value)
            if not -(2**63) <= whole < 2**64:
                raise self.refusal(name, f"expected an integer that fits 64 bits, got {whole}")
            return np.int64(whole) if whole < 2**63 else np.uint64(whole)
        raise self.refusal(name, f"expected a scalar of type {kind}, got {type(value).__name__}")

    def call(self, target: str, vmap_method: str) -> Any:
        aliases = {len(self.inputs) + at: result for at, result in enumerate(self.old_values)}
        for operand, result in aliases.items():  # for the handler, should XLA drop one
            self.attributes[f"devspan.alias.{operand}"] = np.int64(result)
        operands = [*self.inputs, *self.old_values.values()]
        types = result_types(self.results, operands)
        call = jax.ffi.ffi_call(
            target, types, vmap_method=vmap_method, input_output_aliases=aliases
        )
        results = list(map(restore_sharding, call(*operands, **self.attributes), types))
        values = [None if where is None else results[where] for where in self.returned]
        return values[0] if len(values) == 1 else tuple(values)
