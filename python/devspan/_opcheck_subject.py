"""An op's function or its gradient, with example arguments and the result that they give."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ._op_declaration import Item
from ._op_stage import Stage
from ._opcheck_samples import Sample, first_difference, noise_in
from ._opcheck_trial import Conditions, Findings, run_trial

RERUNS = 4

Named = Mapping[str, Any]  # arguments by name, with samples for arrays
USUAL = Conditions()


class Subject:
    def __init__(
        self,
        staged: Callable[[Named], tuple[Stage, list[Any]]],
        items: Mapping[str, Item],
        named: Named,
        findings: Findings,
    ) -> None:
        """`staged` gives the stage and its inputs. `items` says how each argument was declared."""
        self.staged, self.items, self.named, self.findings = staged, items, named, findings
        self.stage, self.values = staged(named)
        self.random = np.random.default_rng(0)
        self.results = self.run()
        reruns = [self.run(changes=self.rounded_otherwise()) for _ in range(RERUNS)]
        self.noise = {
            name: noise_in(result, [each[name] for each in reruns])
            for name, result in self.results.items()
        }

    def run(
        self, conditions: Conditions = USUAL, changes: Named | None = None
    ) -> dict[str, Sample]:
        stage, values = self.staged({**self.named, **(changes or {})})
        return run_trial(stage, values, conditions, self.findings)

    def samples(self) -> dict[str, Sample]:
        return {name: each for name, each in self.named.items() if isinstance(each, Sample)}

    def rounded_otherwise(self) -> dict[str, Sample]:
        """Return the float arrays, with each number moved by about its last bit."""
        changes = {}
        for name, sample in self.samples().items():
            if sample.epsilon:
                factors = 1 + sample.epsilon * self.random.integers(-1, 2, sample.numbers.shape)
                changes[name] = sample.with_numbers(sample.numbers * factors)
        return changes

    def differences(self, results: Mapping[str, Sample]) -> list[tuple[str, str]]:
        """Return each output that is not as in the first call, with words for its first fault."""
        found = []
        for name, got in results.items():
            expected = self.results[name]
            index = first_difference(expected, got, self.noise[name])
            if index is not None:
                values = f"is {got.text_at(index)} and not {expected.text_at(index)}"
                found.append((name, f"element {index} of {name!r} {values}"))
        return found
