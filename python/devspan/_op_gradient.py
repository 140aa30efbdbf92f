"""An op's gradient function, and the stages that call it."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ._op_declaration import NO_DEFAULT, Item
from ._op_fit import check_parameters, new_outputs, signature_for
from ._op_shapes import Shape
from ._op_stage import Stage
from ._signature import name_of

GRAD = "grad_"


class Gradient:
    """The gradient function, whose parameters are matched by their names."""

    def __init__(self, forward: Stage, function: Any) -> None:
        self.forward, self.function = forward, function
        self.by_name = {each.name: each for each in forward.inputs}
        arrays = [each for each in forward.inputs if each.is_array]
        self.signature = signature_for(function, [GRAD + each.name for each in arrays])
        parameters, values = self.signature.parameters, [*forward.inputs, *forward.outputs]
        # Positions among the op's inputs and then its outputs, and among its outputs alone.
        self.saved = [at for at, each in enumerate(values) if each.name in parameters]
        self.read_outputs = [
            at for at, each in enumerate(forward.outputs) if GRAD + each.name in parameters
        ]
        self.supplied = [each.name for each in arrays if GRAD + each.name in self.signature.written]
        self.inputs = [values[at] for at in self.saved]
        self.inputs += [gradient_of(forward.outputs[at]) for at in self.read_outputs]
        self.outputs = [gradient_of(self.by_name[name]) for name in self.supplied]
        self.new_outputs = new_outputs(self.inputs, self.outputs)
        self.stages: dict[object, Stage] = {}
        try:
            self.check()
        except ValueError as reason:
            raise ValueError(f"grad={self.signature.name}: {reason}") from None

    def check(self) -> None:
        parameters, names = self.signature.parameters, [each.name for each in self.inputs]
        for name, type_ in parameters.items():
            source = self.by_name.get(name.removeprefix(GRAD))
            if names.count(name) > 1:
                raise ValueError(
                    f"parameter {name!r} could mean two things, such as the input and the output "
                    "of that name; give each its own parameter in the function"
                )
            if name not in names and name.removeprefix(GRAD) not in self.supplied:
                if source and source.is_array:
                    raise ValueError(f"{name!r}: expected a mutable parameter, got a const one")
                if name.startswith(GRAD) or name not in self.signature.defaults:
                    raise ValueError(
                        f"parameter {name!r} matches nothing; expected an input or an output of "
                        f"the op, or '{GRAD}' before the name of one of its arrays"
                    )
            if source and self.forward.may_be_none(source.name) and not type_.is_optional:
                raise ValueError(
                    f"{name!r}: expected an optional parameter, since {source.name!r} may be None"
                )
        if not self.read_outputs or not self.supplied:
            raise ValueError(f"expected it to read '{GRAD}<output>' and to write '{GRAD}<input>'")
        check_parameters(self.stage_with(self.outputs, {}, []), "the op")

    def stage_with(
        self, outputs: Sequence[Item], dtypes: Mapping[str, str], lengths: Sequence[str]
    ) -> Stage:
        return Stage(
            self.function,
            self.signature,
            [*self.inputs, *map(Item, lengths)],
            outputs,
            self.forward.zeros,
            dtypes,
            self.forward.is_splittable,
            functools.partial(gradients_shapes, self.inputs, outputs),
            lengths,
            is_gradient=True,
        )

    def prepare(
        self, arrays: Mapping[str, Any], needed: Collection[str]
    ) -> tuple[Stage, list[Any]]:
        """Return the stage that gives the `needed` inputs' gradients, and its last arguments.

        `arrays` has the shape and the dtype of each input that was not None. The last arguments are
        the gradients' lengths, since the function may take none of the arrays that have them.
        """
        made = [name for name in self.supplied if name in needed or not self.is_optional(name)]
        lengths = [
            length
            for name in made
            for length in arrays[name].shape[
                len(arrays[name].shape) - self.by_name[name].named_rank :
            ]
        ]
        batched = [name for name in made if self.by_name[name].has_batch]
        if batched and not any(
            each.has_batch and not self.may_be_absent(each) for each in self.inputs
        ):
            lengths += self.by_name[batched[0]].batch_of(arrays[batched[0]].shape)
        key = (tuple([(name, arrays[name].dtype) for name in made]), len(lengths))
        if key not in self.stages:
            dtypes = {GRAD + name: name_of(arrays[name].dtype) for name in made}
            outputs = [gradient_of(self.by_name[name]) for name in made]
            names = [f"devspan_length_{at}" for at in range(len(lengths))]
            self.stages.setdefault(key, self.stage_with(outputs, dtypes, names))
        return self.stages[key], lengths

    def is_optional(self, name: str) -> bool:
        return (
            self.signature.parameters[GRAD + name].is_optional and GRAD + name in self.new_outputs
        )

    def may_be_absent(self, item: Item) -> bool:
        return item.name in self.by_name and self.forward.may_be_none(item.name)


def gradient_of(item: Item) -> Item:
    return replace(item, name=GRAD + item.name, default=NO_DEFAULT)


def gradients_shapes(
    inputs: Sequence[Item],
    outputs: Sequence[Item],
    shapes: Mapping[str, Shape],
    lengths: Mapping[str, Any],
) -> list[Shape]:
    """`lengths` has each output's named axes, and then "..." if no input is sure to have that."""
    remaining = iter(lengths.values())
    named = [tuple(itertools.islice(remaining, each.named_rank)) for each in outputs]
    batches = [
        each.batch_of(shapes[each.name])
        for each in inputs
        if each.has_batch and each.name in shapes
    ]
    batch = batches[0] if batches else tuple(remaining)
    return [(*batch, *own) if each.has_batch else own for each, own in zip(outputs, named)]
