"""One call of an op's function on guarded copies of its arrays."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._op_eager import first_array
from ._op_shapes import Shape
from ._op_stage import Output, Plan, Stage
from ._opcheck_homes import Array, Home
from ._opcheck_samples import Sample, first_index, itemsize_of

LEAST_GUARD_ELEMENTS = 16384
ALIGNED_ELEMENTS = 256

Layout = Callable[[Shape], list[int]]  # from a shape to its strides, in elements


def row_major(shape: Shape) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


class Findings(dict[tuple[str, str], str]):
    """The first finding for each word and argument."""

    def add(self, word: str, argument: str, text: str) -> None:
        self.setdefault((word, argument), f"{word}: argument {argument!r}: {text}")


@dataclass(frozen=True)
class Conditions:
    """What may differ between two calls that must give the same result."""

    output_byte: int = 0  # in and beside the outputs
    dirty_input: str | None = None  # the input that has no zeros beside it
    layouts: Mapping[str, Layout] = field(default_factory=dict)
    is_held_up: bool = False  # whether the arrays are filled late, on a stream of their own


class Guarded:
    """An array in the middle of a buffer, which is otherwise full of one element, `filler`."""

    def __init__(
        self, name: str, start_as: Sample, shape: Shape | None, layout: Layout, filler: Array
    ) -> None:
        self.name, self.start_as, self.home = name, start_as, start_as.home
        self.shape = start_as.shape if shape is None else shape
        self.steps = layout(self.shape)
        reach = sum(abs(step) * length for step, length in zip(self.steps, self.shape))
        # The guards are wide enough for a kernel that takes any layout for a row-major one.
        self.start = (2 * reach + LEAST_GUARD_ELEMENTS) // ALIGNED_ELEMENTS * ALIGNED_ELEMENTS
        self.before = np.tile(filler, (2 * self.start, 1))
        self.elements_in(self.before)[...] = start_as.data.reshape(*self.shape, filler.size)
        self.buffer = self.uploaded()

    def uploaded(self) -> Any:
        return self.home.upload(self.before.reshape(-1))

    def array(self) -> Any:
        return self.home.view(self.buffer, self.start_as.dtype, self.shape, self.steps, self.start)

    def elements_in(self, memory: Array) -> Array:
        size = memory.shape[1]
        strides = [*[step * size for step in self.steps], 1]
        return np.ndarray((*self.shape, size), np.uint8, memory, self.start * size, strides)

    def result(self, findings: Findings) -> Sample:
        """Return what the array holds now, and report a change beside it."""
        after = self.home.download(self.buffer).reshape(self.before.shape)
        data = self.elements_in(after).copy().reshape(self.start_as.data.shape)
        self.elements_in(after)[...] = self.elements_in(self.before)
        if changed := first_index(after != self.before):
            findings.add(
                "overrun",
                self.name,
                f"memory changed at offset {changed[0] - self.start}, which is not among the "
                f"{math.prod(self.shape)} elements of shape {self.start_as.shape}",
            )
        return Sample(self.home, self.start_as.dtype, data)


def plan_for(stage: Stage, values: Sequence[Any]) -> Plan:
    return stage.plan(values, first_array(stage, values).home.is_on_host)


def run_trial(
    stage: Stage, values: Sequence[Any], conditions: Conditions, findings: Findings
) -> dict[str, Sample]:
    """Return the outputs. The arrays among `values` are samples. Adds "overrun" and "modified"."""
    plan, home = plan_for(stage, values), first_array(stage, values).home
    inputs = {
        each.position: guarded_input(
            stage.inputs[each.position].name, values[each.position], each.folded, conditions
        )
        for each in plan.inputs
    }
    outputs = [guarded_output(each, values, home, conditions.output_byte) for each in plan.outputs]

    arguments = [inputs[at].array() if at in inputs else each for at, each in enumerate(values)]
    arguments = [*plan.arrange([*arguments, *[each.array() for each in outputs], *plan.constants])]
    if conditions.is_held_up:
        call_held_up(lambda: plan.function(*arguments), [*inputs.values(), *outputs], home)
    else:
        plan.function(*arguments)

    for each in inputs.values():
        before, after = each.start_as, each.result(findings)
        index = first_index((before.data != after.data).any(axis=-1))
        if index is not None:
            change = f"changed from {before.text_at(index)} to {after.text_at(index)}"
            findings.add("modified", each.name, f"element {index} {change}")
    return {each.name: each.result(findings) for each in outputs}


def guarded_input(name: str, sample: Sample, shape: Shape | None, given: Conditions) -> Guarded:
    filler = np.zeros(itemsize_of(sample.dtype), np.uint8)
    if name == given.dirty_input and sample.epsilon:
        filler[:] = 0xFF  # NaN
    elif name == given.dirty_input:
        filler[0] = 1  # an integer may be used as an index, so it stays small
    return Guarded(name, sample, shape, given.layouts.get(name, row_major), filler)


def guarded_output(output: Output, values: Sequence[Any], home: Home, byte: int) -> Guarded:
    size = itemsize_of(output.dtype)
    if output.copy_of is None:
        data = np.full((*output.shape, size), 0 if output.is_zeroed else byte, np.uint8)
        start_as = Sample(home, output.dtype, data)
    else:
        start_as = values[output.copy_of]
    return Guarded(output.name, start_as, output.folded, row_major, np.full(size, byte, np.uint8))


def call_held_up(call: Callable[[], None], arrays: Sequence[Guarded], home: Home) -> None:
    """Work on another stream comes too early and is overwritten, or too late and is not seen."""
    spares = [each.uploaded() for each in arrays]
    with home.held_up_stream():
        for each, spare in zip(arrays, spares):
            each.buffer[:] = spare
        call()
        for each, spare in zip(arrays, spares):
            spare[:] = each.buffer
    home.download(spares[-1])  # waits, so that the first buffers outlive the work on them
    for each, spare in zip(arrays, spares):
        each.buffer = spare
