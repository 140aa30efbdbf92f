"""`op`: a function that writes to its arguments, as one that returns new arrays."""

from __future__ import annotations

import contextlib
import functools
import inspect
import re
import sys
import threading
import uuid
import weakref
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ._op_declaration import NO_DEFAULT
from ._op_definition import Definition
from ._op_eager import first_array
from ._op_numpy import NumpyOp

NAME = re.compile(r"[A-Za-z_]\w*(?:(?:::|\.)[A-Za-z_]\w*)*", re.ASCII)
# The frameworks, each with its class of arrays.
FRAMEWORKS = {"torch": "Tensor", "jax": "Array", "cupy": "ndarray", "numpy": "ndarray"}

_living: weakref.WeakValueDictionary[str, Op] = weakref.WeakValueDictionary()
_adapting = threading.RLock()


def op(
    function: Callable[..., Any],
    declaration: str,
    *,
    grad: Callable[..., Any] | None = None,
    zeros: Collection[str] = (),
    dtypes: Mapping[str, object] | None = None,
    name: str | None = None,
) -> Any:
    """Return a function that allocates the outputs of `function`, calls it, and returns them.

    It takes arrays of PyTorch, JAX, CuPy or NumPy, and returns arrays of the same framework: one
    bare, several as a tuple. In PyTorch and JAX it can be compiled, differentiated, mapped with
    `vmap` and sharded.

    Args:
        function: From `kernel`, `load_inline`, `load` or `python::def`. It returns nothing.
        declaration: The inputs and the outputs, by their parameters' names and with their axes,
            as in `"x[..., n], w[n], eps=1e-6 -> y[..., n]"`. The items along `...` must be
            independent.
        grad: Another such function. It reads `grad_<output>` and writes `grad_<input>`, and may
            take any input or output by its name.
        zeros: The outputs, and the `grad_<input>`s, that must start as zeros.
        dtypes: Such as `{"y": "float32"}`, for outputs whose parameters leave the element type
            open. By default those get the first array's.
        name: Such as `"mine::norm"`, which exported programs refer to. By default one is made up,
            which changes with the code.

    Raises:
        TypeError: `function` or `grad` is not such a function.
        ValueError: The declaration, or another argument, does not fit them.
    """
    own_name = getattr(function, "__name__", "op")
    if not isinstance(declaration, str) or isinstance(zeros, str):
        raise TypeError(
            f"devspan: {own_name}(): expected a str as the declaration, and a list as zeros"
        )
    zeros, dtypes = list(zeros), dict(dtypes or {})
    try:
        if name is not None and not (isinstance(name, str) and NAME.fullmatch(name)):
            raise ValueError(f"expected a name such as 'mine::norm', got {name!r}")
        definition = Definition(function, declaration, grad, zeros, dtypes)
    except ValueError as reason:
        raise ValueError(
            f"devspan: {own_name}(): {str(reason).removeprefix('devspan: ')}"
        ) from None
    options: dict[str, Any] = {
        "grad": grad,
        "zeros": zeros,
        "dtypes": definition.forward.dtypes,
        "name": name,
    }
    return Op(
        definition, declaration, name, functools.partial(op, function, declaration, **options)
    )


op.__module__ = "devspan"  # so that pickles have only public names


class Op:
    def __init__(
        self, definition: Definition, text: str, name: str | None, remake: Callable[[], Op]
    ) -> None:
        self._definition, self._name, self._remake = definition, name, remake
        self._stage = stage = definition.forward
        self._arity, self._is_single = len(stage.inputs), len(stage.outputs) == 1
        self._first = stage.array_positions[0]
        defaults = {
            each.name: each.default for each in stage.inputs if each.default is not NO_DEFAULT
        }
        parameters = {each.name: stage.signature.parameters[each.name] for each in stage.inputs}
        self._signature = replace(
            stage.signature, parameters=parameters, defaults=defaults, aliases={}
        )
        self._defaults = tuple(defaults.values())
        self.__name__ = self.__qualname__ = stage.signature.name
        self.__doc__ = f"{self.__name__}: {text}"
        self.__signature__: inspect.Signature = self._signature.for_python()

        self._adaptors: dict[str, Any] = {}  # by the framework's name
        self._by_class: dict[type, Callable[[Sequence[Any]], Sequence[Any]]] = {}
        self._key = uuid.uuid4().hex
        _living[self._key] = self
        # So that an exported program can be loaded at once. The first call repeats a failure.
        for framework in ("torch", "jax"):
            if sys.modules.get(framework):
                with contextlib.suppress(Exception):
                    self._adaptor(framework)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        values: Sequence[Any] = args
        if kwargs or len(args) != self._arity:
            missing = self._arity - len(args)
            is_simple = not kwargs and 0 < missing <= len(self._defaults)
            values = (
                args + self._defaults[-missing:]
                if is_simple
                else self._signature.bind(args, kwargs)
            )
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_dynamo_compiling():
            prepare_for_dynamo(self._key)
            return self._torch_operator(*values)
        call = self._by_class.get(type(values[self._first])) or self._call_for(values)
        outputs = call(values)
        return outputs[0] if self._is_single else tuple(outputs)

    def __repr__(self) -> str:
        return f"<devspan op {self.__doc__}>"

    def __deepcopy__(self, _memo: object) -> Op:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (self._key, self._remake)

    def _call_for(self, values: Sequence[Any]) -> Any:
        first = first_array(self._stage, values)
        framework = framework_of(first)
        if framework is None:
            position = next(at for at in self._stage.array_positions if values[at] is first)
            raise self._stage.refusal(
                position,
                f"expected an array of PyTorch, JAX, CuPy or NumPy, got {type(first).__name__}",
            )
        if framework == "numpy":  # JAX's own functions take NumPy's arrays as constants
            has_jax = any(framework_of(values[at]) == "jax" for at in self._stage.array_positions)
            return self._adaptor("jax" if has_jax else "numpy")
        return self._by_class.setdefault(type(first), self._adaptor(framework).__call__)

    def _adaptor(self, framework: str) -> Any:
        with _adapting:
            if framework not in self._adaptors:
                self._adaptors[framework] = self._new_adaptor(framework)
            return self._adaptors[framework]

    def _new_adaptor(self, framework: str) -> Any:
        if framework == "torch":
            from ._op_torch import TorchOp

            forward = TorchOp(self._definition, self._name).forward
            self._torch_operator = forward.operator
            return forward
        if framework == "jax":
            from ._op_jax import JaxOp

            return JaxOp(self._definition, self._name)
        return NumpyOp(self._stage, sys.modules[framework])


def framework_of(array: object) -> str | None:
    for name, kind in FRAMEWORKS.items():
        if isinstance(array, getattr(sys.modules.get(name), kind, ())):
            return name
    return None


def prepare_for_dynamo(key: str) -> None:
    _living[key]._adaptor("torch").register_sharding()


# What `torch.compiler.assume_constant_result` sets: Dynamo runs the function untraced.
prepare_for_dynamo._dynamo_marked_constant = True  # type: ignore[attr-defined]


def restore(key: str, remake: Callable[[], Op]) -> Op:
    """Return the op that was pickled, or make it. Pickles name this function, so it stays."""
    found = _living.get(key)
    if found is None:
        found = _living[key] = remake()
    return found
