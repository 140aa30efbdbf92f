"""Seeded reductions on layouts from real models, timed in CUDA graphs and checked by PyTorch."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import bench_reductions as ours
import torch

from measure import graph_seconds
from model_layouts import Layout, model_layouts
from sweeps import NAMES, Outcome, print_sweep

COUNT = 600
TORCH: dict[str, Callable[..., torch.Tensor]] = {
    "sum": torch.sum,
    "max": torch.amax,
    "argmax": lambda x, axes, **out: torch.argmax(x, *axes, **out),
}


@dataclass(frozen=True)
class Case:
    operation: str
    dtype: torch.dtype
    layout: Layout
    axes: tuple[int, ...]

    @property
    def useful_bytes(self) -> int:
        """The bytes of the input and the result, once each."""
        shape = self.layout.shape
        results = math.prod(extent for axis, extent in enumerate(shape) if axis not in self.axes)
        result_type = torch.int64 if self.operation == "argmax" else self.dtype
        return int(math.prod(shape) * self.dtype.itemsize + results * result_type.itemsize)

    def __str__(self) -> str:
        layout = self.layout
        return (
            f"{self.operation} of {layout.name} {layout.shape} {NAMES[self.dtype]}, "
            f"strides {layout.strides}, along {self.axes}"
        )


def cases(count: int, seed: int) -> Iterator[Case]:
    """Yield reductions of one axis or, in a third of the sums and maxima, of several."""
    dice = random.Random(seed)
    for layout in model_layouts(count, seed):
        operation = dice.choice(["sum", "sum", "max", "argmax"])
        rank = len(layout.shape)
        takes_several = operation != "argmax" and rank > 1 and dice.random() < 1 / 3
        axes = dice.sample(range(rank), dice.randint(2, rank) if takes_several else 1)
        yield Case(operation, dice.choice(list(NAMES)), layout, tuple(sorted(axes)))


def is_right(case: Case, x: torch.Tensor, result: torch.Tensor) -> bool:
    if case.operation != "sum":
        return bool(torch.equal(result, TORCH[case.operation](x, case.axes)))
    exact = torch.sum(x, case.axes, dtype=torch.float64)
    typical_sum = math.sqrt(x.numel() / result.numel())  # of standard normal values
    rounding = torch.finfo(case.dtype).eps
    return bool(torch.allclose(result.double(), exact, rtol=rounding, atol=1e-5 * typical_sum))


def race(case: Case, memory: torch.Tensor) -> Outcome:
    """Check our result on a view of `memory`, and time it and PyTorch's."""
    x = case.layout.over(memory)
    theirs = partial(TORCH[case.operation], x, case.axes)
    result = torch.zeros_like(theirs())
    mine = partial(getattr(ours, case.operation), x, case.axes, result)
    mine()
    if not is_right(case, x, result):
        raise AssertionError(f"wrong result for {case}")
    seconds = graph_seconds(mine), graph_seconds(partial(theirs, out=result))
    return Outcome(case.layout.name, str(case), *seconds)


def race_all(chosen: Sequence[Case]) -> list[Outcome]:
    span = max(case.layout.span for case in chosen)
    memory = {dtype: torch.randn(span, dtype=dtype, device="cuda") for dtype in NAMES}
    return [race(case, memory[case.dtype]) for case in chosen]


if __name__ == "__main__":
    print_sweep(race_all(list(cases(COUNT, seed=0))))
