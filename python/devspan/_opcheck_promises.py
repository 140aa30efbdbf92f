"""The promises that `opcheck` tests by changing the conditions of a call."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ._op_definition import Definition
from ._op_eager import first_array
from ._op_shapes import Shape
from ._opcheck_gradient import check_gradient, gradient_subject
from ._opcheck_homes import home_of
from ._opcheck_samples import Sample, first_index
from ._opcheck_subject import Subject
from ._opcheck_trial import Conditions, Findings, Layout, plan_for, row_major

# As floats these are NaN and a large number. As integers they are -1 and a large number.
DIRTY_BYTES = (0xFF, 0x55)
ROW_PADDING = 16  # elements, so that aligned rows stay aligned

LAYOUTS: dict[str, Layout] = {
    "is column-major": lambda shape: row_major(shape[::-1])[::-1],
    "has gaps between its elements": lambda shape: row_major((*shape, 2))[:-1],
    "has gaps between its rows": lambda shape: row_major(
        (*shape[:-1], *[last + ROW_PADDING for last in shape[-1:]])
    ),
}
REVERSED: dict[str, Layout] = {"is reversed": lambda shape: [-step for step in row_major(shape)]}


def findings_for(definition: Definition, values: Sequence[Any]) -> list[str]:
    stage, findings = definition.forward, Findings()
    named = {item.name: value for item, value in zip(stage.inputs, values)}
    for name, array in stage.arrays_among(values).items():
        home = home_of(array)
        if home is None:
            raise TypeError(
                f"devspan: opcheck(): argument {name!r}: expected an array of PyTorch, CuPy or "
                f"NumPy, got {type(array).__name__}"
            )
        named[name] = Sample.of(array, home)

    with np.errstate(all="ignore"):
        items = {item.name: item for item in stage.inputs}
        forward = Subject(lambda given: (stage, [*given.values()]), items, named, findings)
        check_promises(forward)
        if definition.gradient:
            backward = gradient_subject(definition.gradient, forward)
            check_promises(backward)
            check_gradient(definition.gradient, forward, backward)
    return list(findings.values())


def check_promises(subject: Subject) -> None:
    for check in (check_written, check_reads, check_strides, check_independent, check_stream):
        check(subject)


def check_written(subject: Subject) -> None:
    """The first call's outputs started as zeros. What they start as must not matter."""
    for byte in DIRTY_BYTES:
        results = subject.run(Conditions(output_byte=byte))
        for name, got in results.items():
            is_untouched = (got.data == byte) & (subject.results[name].data == 0)
            index = first_index(is_untouched.all(axis=-1))
            if index is not None:
                subject.findings.add("unwritten", name, f"element {index} was not set")
        for name, fault in subject.differences(results):
            remedy = f"if the function adds to it, pass zeros=[{name!r}]"
            subject.findings.add("unwritten", name, f"{fault} when it starts dirty; {remedy}")


def check_reads(subject: Subject) -> None:
    for each in plan_for(subject.stage, subject.values).inputs:
        name = subject.stage.inputs[each.position].name
        for _, fault in subject.differences(subject.run(Conditions(dirty_input=name))):
            subject.findings.add("overrun", name, f"{fault} when the memory beside it changes")


def check_strides(subject: Subject) -> None:
    for each in plan_for(subject.stage, subject.values).inputs:
        if each.view.needs_row_major:
            continue  # the op copies any other layout
        name, home = subject.stage.inputs[each.position].name, subject.values[each.position].home
        for words, layout in (LAYOUTS | REVERSED if home.has_negative_strides else LAYOUTS).items():
            with contextlib.suppress(TypeError, ValueError):  # a refusal is no wrong result
                for _, fault in subject.differences(
                    subject.run(Conditions(layouts={name: layout}))
                ):
                    subject.findings.add("strides", name, f"{fault} when {name!r} {words}")


def check_independent(subject: Subject) -> None:
    """Parts of the batch must give the same as the whole, as they do under sharding."""
    batched = {
        name: each for name, each in subject.samples().items() if subject.items[name].has_batch
    }
    if not batched:
        return
    name, example = next(iter(batched.items()))
    batch = subject.items[name].batch_of(example.shape)
    count = math.prod(batch)

    def run_on(chosen: Sequence[int]) -> dict[str, Sample]:
        parts = {name: items_of(each, batch, chosen) for name, each in batched.items()}
        return subject.run(changes=parts)

    if count == 1:  # it cannot be split, so it gets a twin
        twins = run_on([0, 0])
        second = {
            item.name: joined(subject.results[item.name], [items_of(twins[item.name], (2,), [1])])
            for item in subject.stage.outputs
            if item.has_batch
        }
        for name, fault in subject.differences(second):
            subject.findings.add("independent", name, f"{fault} when its item is given twice")
    for cut in sorted({1, count // 2}) if count > 1 else []:
        parts, whole = [run_on(range(cut)), run_on(range(cut, count))], {}
        for item in subject.stage.outputs:
            like, pieces = subject.results[item.name], [each[item.name] for each in parts]
            if item.has_batch:
                whole[item.name] = joined(like, pieces)
            elif subject.stage.is_gradient and subject.stage.is_splittable:
                whole[item.name] = like.with_numbers(pieces[0].numbers + pieces[1].numbers)
        for name, fault in subject.differences(whole):
            split = f"the {count} items along '...' are split into {cut} and {count - cut}"
            subject.findings.add("independent", name, f"{fault} when {split}")


def items_of(sample: Sample, batch: Shape, chosen: Sequence[int]) -> Sample:
    items = sample.data.reshape(math.prod(batch), *sample.data.shape[len(batch) :])
    return replace(sample, data=items[list(chosen)])


def joined(like: Sample, pieces: Sequence[Sample]) -> Sample:
    data = np.concatenate([each.data for each in pieces])
    return replace(like, data=data.reshape(like.data.shape))


def check_stream(subject: Subject) -> None:
    if first_array(subject.stage, subject.values).home.is_on_host:
        return
    for name, fault in subject.differences(subject.run(Conditions(is_held_up=True))):
        remedy = "start the work with devspan::launch, or on the view's stream()"
        subject.findings.add("stream", name, f"{fault} when the caller's stream is busy; {remedy}")
