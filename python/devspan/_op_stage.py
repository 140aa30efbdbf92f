"""A function that writes to its arguments, seen as one that returns new arrays.

An op has one such stage for its function, and one for each form of its gradient. A stage plans a
call from the arguments' shapes and element types. Each framework's adaptor carries the plan out.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ._op_declaration import Item
from ._op_shapes import Shape
from ._op_views import View, views_in
from ._signature import Signature, as_builtin, is_template, name_of, records_of


class Input(NamedTuple):
    """What one array needs before it is passed."""

    position: int  # among the op's inputs
    view: View
    folded: Shape | None


class Output(NamedTuple):
    name: str
    shape: Shape
    dtype: str
    folded: Shape | None
    is_zeroed: bool
    copy_of: int | None  # the position of the input that it starts as


class Plan(NamedTuple):
    function: Callable[..., Any]  # for a template, the instance
    inputs: list[Input]
    outputs: list[Output]
    constants: list[Any]  # for the parameters that the op leaves out
    # From [*inputs, *outputs, *constants] to the function's arguments.
    arrange: Callable[[Sequence[Any]], Sequence[Any]]


@dataclass(eq=False)
class Stage:
    function: Any
    signature: Signature
    inputs: Sequence[Item]  # a gradient's last ones are lengths, which its function does not take
    outputs: Sequence[Item]
    zeros: Collection[str]
    dtypes: Mapping[str, str]  # for outputs whose parameters leave it open
    is_splittable: bool  # whether the items along "..." may go to different devices
    # Takes the arrays' shapes and the `sizing` scalars, each by name. Returns the outputs' shapes.
    infer: Callable[[Mapping[str, Shape], Mapping[str, Any]], list[Shape]]
    sizing: Collection[str]
    is_gradient: bool = False

    @functools.cached_property
    def array_positions(self) -> list[int]:
        return [at for at, each in enumerate(self.inputs) if each.is_array]

    @functools.cached_property
    def sizing_positions(self) -> list[int]:
        return [at for at, each in enumerate(self.inputs) if each.name in self.sizing]

    def message(self, reason: object) -> str:
        return self.signature.message(reason)

    def refusal(self, position: int, reason: str) -> TypeError:
        return TypeError(self.message(f"argument {self.inputs[position].name!r}: {reason}"))

    def can_merge_batch(self, is_mapped: Sequence[bool]) -> bool:
        """Whether `vmap` over these inputs can be one call, with one more axis under "..."."""
        mapped = [item for item, flag in zip(self.inputs, is_mapped) if flag]
        return all(each.has_batch for each in [*mapped, *self.outputs])

    def plan(self, values: Sequence[Any], is_on_host: bool | None = None) -> Plan:
        """Check the inputs. Of an array it reads only `shape` and `dtype`."""
        arrays = self.arrays_among(values)
        shapes = {name: tuple(each.shape) for name, each in arrays.items()}
        try:
            output_shapes = self.infer(shapes, self.sizing_scalars(values))
        except ValueError as reason:
            raise ValueError(self.message(reason)) from None
        dtypes = {name: name_of(each.dtype) for name, each in arrays.items()}
        function = self.instance_for(dtypes)
        record, output_dtypes = self.overload_for(function, dtypes, is_on_host)
        views = views_in(record)

        positions = {each.name: at for at, each in enumerate(self.inputs)}
        # A gradient that is summed over no items is zero, though no thread may run to say so.
        has_no_items = self.is_gradient and any(
            isinstance(length, int) and length == 0
            for item in self.inputs
            if item.has_batch and item.name in shapes
            for length in item.batch_of(shapes[item.name])
        )
        outputs = [
            Output(
                item.name,
                shape,
                dtype,
                views[item.name].folded(shape),
                item.name in self.zeros or has_no_items,
                positions.get(item.name),
            )
            for item, shape, dtype in zip(self.outputs, output_shapes, output_dtypes)
        ]
        inputs = [
            Input(positions[name], views[name], views[name].folded(shape))
            for name, shape in shapes.items()
            if name in views and name not in self.signature.written
        ]
        return Plan(function, inputs, outputs, *self.arrangement(record))

    def arrays_among(self, values: Sequence[Any]) -> dict[str, Any]:
        arrays = {}
        for at in self.array_positions:
            name, given = self.inputs[at].name, values[at]
            if hasattr(given, "shape") and hasattr(given, "dtype"):
                arrays[name] = given
            elif given is not None or not self.may_be_none(name):
                raise self.refusal(at, f"expected an array, got {type(given).__name__}")
        return arrays

    def may_be_none(self, name: str) -> bool:
        return self.signature.parameters[name].is_optional and name not in self.signature.written

    def sizing_scalars(self, values: Sequence[Any]) -> dict[str, Any]:
        scalars = {}
        for at in self.sizing_positions:
            given = values[at]
            # A gradient's lengths come from shapes. PyTorch may also give an integer as a symbol.
            if not self.is_gradient and type(given).__name__ != "SymInt":
                try:
                    given = operator.index(as_builtin(given))
                except TypeError:
                    raise self.refusal(
                        at, f"expected an integer, got {type(given).__name__}"
                    ) from None
            scalars[self.inputs[at].name] = given
        return scalars

    def instance_for(self, dtypes: Mapping[str, str]) -> Any:
        """The inputs choose a template's types. What they leave open goes as for an output."""
        if not is_template(self.function):
            return self.function
        otherwise = dict.fromkeys((each.name for each in self.outputs), next(iter(dtypes.values())))
        return self.function._instance(self.function._types_among([dtypes, self.dtypes, otherwise]))

    def overload_for(
        self, function: Any, dtypes: Mapping[str, str], is_on_host: bool | None
    ) -> tuple[Mapping[str, Any], list[str]]:
        """Return the record of the overload that the arrays choose, and the outputs' types."""
        overloads = [(each, views_in(each)) for each in records_of(function)]
        overloads = [each for each in overloads if not self.faults_with(each[1])]
        for name, dtype in dtypes.items():
            # The call itself has the words for an array in the wrong memory.
            fitting = [each for each in overloads if each[1][name].takes(dtype, is_on_host)]
            fitting = fitting or [each for each in overloads if each[1][name].takes(dtype, None)]
            if not fitting:
                expected = " or ".join(dict.fromkeys(views[name].dtype for _, views in overloads))
                raise TypeError(
                    self.message(
                        f"argument {name!r}: expected {expected} elements, got {dtype}; "
                        "convert the array"
                    )
                )
            overloads = fitting
        chosen = []
        for item in self.outputs:
            wished = (
                dtypes.get(item.name) or self.dtypes.get(item.name) or next(iter(dtypes.values()))
            )
            fitting = [each for each in overloads if each[1][item.name].takes(wished, None)]
            chosen.append(wished if fitting else overloads[0][1][item.name].dtype)
            overloads = [each for each in overloads if each[1][item.name].takes(chosen[-1], None)]
        return overloads[0][0], chosen

    def faults_with(self, views: Mapping[str, View]) -> list[str]:
        """Return why an overload cannot take the declared axes."""
        arrays = [each for each in [*self.inputs, *self.outputs] if each.is_array]
        faults = {each.name: views[each.name].fault_with(each) for each in arrays}
        return [f"{name!r}: {fault}" for name, fault in faults.items() if fault]

    def arrangement(self, record: Mapping[str, Any]) -> tuple[list[Any], Callable[..., Any]]:
        declared = [each.name for each in [*self.inputs, *self.outputs]]
        left_out = [name for name in record["names"] if name not in declared]
        constants = [record.get("defaults", {}).get(name) for name in left_out]
        # An array on both sides is passed as the output, which comes later.
        places = {name: at for at, name in enumerate([*declared, *left_out])}
        order = [places[name] for name in record["names"]]
        is_alone = len(order) == 1  # itemgetter would return it bare
        return constants, operator.itemgetter(
            *[slice(order[0], order[0] + 1)] if is_alone else order
        )
