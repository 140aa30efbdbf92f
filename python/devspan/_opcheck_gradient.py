"""Compares an op's gradient with finite differences.

Random weights turn the outputs into one number, the loss. Its slope is measured along a whole range
of an input's elements at once, and only a range that disagrees is split further.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ._op_gradient import GRAD, Gradient
from ._op_stage import Stage
from ._opcheck_homes import Array
from ._opcheck_samples import Sample, finite_or_zero, typical_size
from ._opcheck_subject import Named, Subject

RANGES = 32  # that one range is split into
STEP_SHARES = (1, 1 / 4, 1 / 64, 1 / 4096)  # the small ones are for inputs near a pole


def gradient_subject(gradient: Gradient, forward: Subject) -> Subject:
    """Return the gradient function, with random weights as the outputs' gradients."""
    named = {**forward.results, **forward.named}
    for at in gradient.read_outputs:
        name = forward.stage.outputs[at].name
        shape = forward.results[name].numbers.shape
        weights = forward.random.uniform(0.5, 1.5, shape) * forward.random.choice([-1, 1], shape)
        named[GRAD + name] = forward.results[name].with_numbers(weights)
    needed = [name for name in gradient.supplied if named[name] is not None]

    def staged(given: Named) -> tuple[Stage, list[Any]]:
        stage, lengths = gradient.prepare(given, needed)
        return stage, [*[given[each.name] for each in gradient.inputs], *lengths]

    items = [*forward.stage.outputs, *forward.stage.inputs, *gradient.inputs]
    return Subject(staged, {each.name: each for each in items}, named, forward.findings)


def check_gradient(gradient: Gradient, forward: Subject, backward: Subject) -> None:
    for name in gradient.supplied:
        sample = forward.named[name]
        if sample is None or not sample.epsilon:
            continue
        fault = Slopes(forward, backward, name).first_fault(range(sample.numbers.size))
        if fault:
            at, slope = fault
            *index, part = (int(each) for each in np.unravel_index(at, sample.numbers.shape))
            which = ("the real part of ", "the imaginary part of ")[part] * (sample.parts == 2)
            forward.findings.add(
                "gradient",
                name,
                f"{which}element {tuple(index)} of {GRAD + name!r} is {slope.claimed:.7g}, but "
                f"finite differences give {slope.measured:.4g}",
            )


class Slope(NamedTuple):
    claimed: float
    measured: float
    tolerance: float

    @property
    def agrees(self) -> bool:
        return abs(self.claimed - self.measured) <= self.tolerance


class Slopes:
    """The loss as a function of one input. Indices count real numbers, in row-major order."""

    def __init__(self, forward: Subject, backward: Subject, name: str) -> None:
        self.forward, self.name = forward, name
        self.sample: Sample = forward.named[name]
        self.point = self.sample.numbers.reshape(-1)
        self.claimed = backward.results[GRAD + name].numbers.reshape(-1)
        self.outputs = [
            name
            for name, result in forward.results.items()
            if GRAD + name in backward.named and result.epsilon
        ]
        self.weights = flat([backward.named[GRAD + name].numbers for name in self.outputs])
        self.results = flat([forward.results[name].numbers for name in self.outputs])
        self.noise = flat([forward.noise[name] for name in self.outputs])

        epsilon = max(each.epsilon for each in [self.sample, *forward.results.values()])
        finite = finite_or_zero(self.point)
        width = (finite.size and float(finite.std())) or typical_size(finite) or 1.0
        # The cube root balances rounding against curvature. A step must also survive rounding.
        self.step = max(epsilon ** (1 / 3) * width, 16 * self.sample.epsilon * typical_size(finite))
        self.claimed_noise = backward.noise[GRAD + name].reshape(-1)
        self.claimed_noise = self.claimed_noise + math.sqrt(epsilon) * typical_size(self.claimed)
        if not np.isfinite(self.results).all():  # a result of NaN excuses a gradient of NaN
            self.claimed_noise[~np.isfinite(self.claimed)] = math.inf

    def first_fault(self, indices: range) -> tuple[int, Slope] | None:
        length = max(1, math.ceil(len(indices) / RANGES))
        for start in range(0, len(indices), length):
            part = indices[start : start + length]
            slopes = self.slopes_along(part)
            first = next(slopes, None)
            if first is None or first.agrees:
                continue
            if len(part) > 1:
                if fault := self.first_fault(part):
                    return fault
            elif not next(slopes, first).agrees:  # a shorter step confirms it
                return part[0], first
        return None

    def slopes_along(self, indices: range) -> Iterator[Slope]:
        """Yield the slope for ever shorter steps, except those that leave the domain."""
        where = slice(indices.start, indices.stop)
        signs = self.forward.random.choice([-1.0, 1.0], len(indices)) if len(indices) > 1 else 1.0
        for share in STEP_SHARES:
            slope = self.slope(where, signs, self.step * share)
            if math.isfinite(slope.measured + slope.tolerance):
                yield slope

    def slope(self, where: slice, signs: Array | float, step: float) -> Slope:
        moves, changes = zip(*[self.moved(where, signs * step * times) for times in (1, -1, 2, -2)])
        ahead, behind, far_ahead, far_behind = (float(self.weights @ each) for each in changes)
        direction = (moves[0] - moves[1]) / (2 * step)  # as it is after rounding
        measured = (ahead - behind) / (2 * step)

        curvature = abs(measured - (far_ahead - far_behind) / (4 * step))
        # The bend of a smooth function grows fourfold when the step doubles. A kink's does not.
        kink = abs(4 * (ahead + behind) - (far_ahead + far_behind)) / (2 * step)
        # Outputs that did not change add no rounding, unless the step was too short for all.
        is_reached = np.any(changes, axis=0)
        reached = is_reached if is_reached.any() else slice(None)
        rounding = np.linalg.norm((self.weights * self.noise)[reached]) / step
        rounding += 2 * np.linalg.norm(self.claimed_noise[where])
        claimed = float(self.claimed[where] @ direction)
        return Slope(claimed, measured, float(2 * curvature + kink + rounding))

    def moved(self, where: slice, by: Array | float) -> tuple[Array, Array]:
        """Return how far the input really moved, and how far the outputs did."""
        point = self.point.copy()
        point[where] += by
        sample = self.sample.with_numbers(point)
        results = self.forward.run(changes={self.name: sample})
        change = flat([results[name].numbers for name in self.outputs]) - self.results
        move = finite_or_zero(sample.numbers.reshape(-1)[where] - self.point[where])
        return move, np.where(np.isfinite(self.results), change, 0.0)


def flat(arrays: list[Array]) -> Array:
    return np.concatenate([np.empty(0), *[each.reshape(-1) for each in arrays]])
