"""The tables of a sweep: many seeded cases, each timed against PyTorch."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from tables import print_table

TARGET = 0.85  # of PyTorch's speed, in every case
NAMES = {torch.bfloat16: "bf16", torch.float32: "f32"}


@dataclass(frozen=True)
class Outcome:
    family: str
    label: str
    seconds: float
    pytorch_seconds: float

    @property
    def speed_up(self) -> float:
        return self.pytorch_seconds / self.seconds


def _summary(label: str, outcomes: Sequence[Outcome]) -> list[str]:
    ratios = [each.speed_up for each in outcomes]
    mean, misses = statistics.geometric_mean(ratios), sum(ratio < TARGET for ratio in ratios)
    return [label, str(len(ratios)), f"{mean:.2f}", f"{min(ratios):.2f}", str(misses)]


def _details(outcome: Outcome) -> list[str]:
    times = (f"{1e6 * each:.1f}" for each in (outcome.seconds, outcome.pytorch_seconds))
    return [outcome.label, *times, f"{outcome.speed_up:.2f}"]


def print_sweep(outcomes: Sequence[Outcome]) -> None:
    """Print a line for each family of layouts, and then the worst cases."""
    families = sorted({each.family for each in outcomes})
    rows = [_summary(name, [each for each in outcomes if each.family == name]) for name in families]
    print_table(
        ["Speed-up over PyTorch", "cases", "geometric mean", "lowest", f"below {TARGET}"],
        [*rows, _summary("all", outcomes)],
    )
    ranked = sorted(outcomes, key=lambda each: each.speed_up)
    worst = ranked[:5] + [each for each in ranked[5:] if each.speed_up < TARGET]
    print_table(
        [f"The worst five, and any below {TARGET}, microseconds", "devspan", "PyTorch", "speed-up"],
        map(_details, worst),
    )
