"""Matches a declaration with a function and its gradient, and refuses what could never work."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from ._cache import digest_of_json
from ._op_declaration import NO_DEFAULT, Item, read_declaration
from ._op_fit import check_parameters, new_outputs, records_for, signature_for
from ._op_gradient import GRAD, Gradient
from ._op_shapes import infer_shapes, names_in, require_defined
from ._op_stage import Stage
from ._op_views import views_in
from ._signature import dependent_names

DTYPE = re.compile(r"bool|u?int(8|16|32|64)|bfloat16|float(16|32|64|[468]_\w+)|complex(32|64|128)")


def dtype_name(given: object) -> str:
    name = getattr(given, "__name__", str(given)).removeprefix("torch.")
    if isinstance(given, type) and given.__module__ == "builtins" and given is not bool:
        name = ""  # such as float, which has no one width
    if not DTYPE.fullmatch(name.rstrip("_")):
        raise ValueError(f"dtypes: expected an element type such as 'float32', got {given!r}")
    return name.rstrip("_")


class Definition:
    """An op's stages. A ValueError from making one gives only the reason."""

    def __init__(
        self,
        function: Any,
        text: str,
        grad: Any,
        zeros: Collection[str],
        dtypes: Mapping[str, object],
    ) -> None:
        declaration = read_declaration(text)
        signature = signature_for(function, [each.name for each in declaration.outputs])
        sizing = {each.name for each in declaration.inputs} & set(
            names_in([*declaration.inputs, *declaration.outputs])
        )
        self.forward = Stage(
            function,
            signature,
            declaration.inputs,
            declaration.outputs,
            zeros,
            {name: dtype_name(each) for name, each in dtypes.items()},
            is_splittable=all(each.has_batch for each in declaration.outputs),
            infer=functools.partial(infer_shapes, declaration),
            sizing=sizing,
        )
        check_parameters(self.forward, "the declaration")
        check_forward(self.forward)
        self.forward.inputs = with_defaults(self.forward)
        self.gradient = None if grad is None else Gradient(self.forward, grad)

        zeroable = new_outputs(declaration.inputs, declaration.outputs)
        zeroable += self.gradient.new_outputs if self.gradient else []
        for name in zeros:
            if name not in zeroable:
                raise ValueError(f"zeros: expected some of {zeroable}, got {name!r}")
        names = [
            each["full_name"] for f in (function, grad) if f is not None for each in records_for(f)
        ]
        self.identity = digest_of_json([names, text, sorted(zeros), self.forward.dtypes])

    def differentiable_outputs(self) -> list[bool]:
        """Without a gradient function they all count, so that asking for a gradient is an error."""
        outputs = self.forward.outputs
        return [not self.gradient or at in self.gradient.read_outputs for at in range(len(outputs))]

    def no_gradient(self, position: int) -> str | None:
        """Return the error's message if an input's gradient is not supplied."""
        name = self.forward.inputs[position].name
        if self.gradient and name in self.gradient.supplied:
            return None
        remedy = f"give it the parameter '{GRAD}{name}'" if self.gradient else "pass grad="
        return self.forward.message(
            f"argument {name!r}: its gradient was asked for, but no gradient function supplies it; "
            f"{remedy}, or detach the array"
        )

    def no_derivative(self, kind: str) -> str:
        return self.forward.message(f"the op has a gradient of the first order only, and no {kind}")


def check_forward(stage: Stage) -> None:
    arrays = [each for each in stage.inputs if each.is_array]
    if not arrays:
        raise ValueError("expected an array among the inputs, whose framework makes the outputs")
    for name in stage.sizing:
        if stage.signature.parameters[name][:2] != ("int", "none"):
            raise ValueError(f"{name!r}: expected an integer scalar, since an axis uses it")
    require_defined(arrays, stage.outputs, stage.sizing)
    varying = dependent_names(stage.function)
    own = new_outputs(stage.inputs, stage.outputs)
    for name, dtype in stage.dtypes.items():
        if name not in own:
            raise ValueError(f"dtypes: expected some of the outputs {own}, got {name!r}")
        views = [views_in(each)[name] for each in records_for(stage.function)]
        if name not in varying and not any(each.takes(dtype, None) for each in views):
            raise ValueError(
                f"dtypes: expected {views[0].dtype} for {name!r}, as its parameter has, got {dtype}"
            )


def with_defaults(stage: Stage) -> list[Item]:
    """Return the inputs, of which the last have the function's defaults, or None if optional."""
    varying = dependent_names(stage.function)
    items = list(stage.inputs)
    for at in reversed(range(len(items))):
        name, default = items[at].name, items[at].default
        if default is NO_DEFAULT and name not in varying:
            default = stage.signature.defaults.get(name, NO_DEFAULT)
        if default is NO_DEFAULT and stage.may_be_none(name):
            default = None
        if default is NO_DEFAULT:
            break
        items[at] = replace(items[at], default=default)
    return items
