"""Seeded softmaxes and RMSNorms along any axis of layouts from real models, in CUDA graphs."""

import random
from collections.abc import Iterator

import torch

from measure import Call, gpu_seconds, graph_seconds
from model_layouts import Layout, model_layouts
from row_cases import RowCase, rms_norm, softmax
from sweeps import NAMES, Outcome, print_sweep

COUNT = 320


def cases(count: int, seed: int) -> Iterator[tuple[Layout, str, RowCase]]:
    dice = random.Random(seed)
    layouts = list(model_layouts(count, seed))
    span = max(layout.span for layout in layouts)
    memory = {dtype: torch.randn(span, dtype=dtype, device="cuda") for dtype in NAMES}
    for layout in layouts:
        make, dtype = dice.choice([rms_norm, softmax]), dice.choice(list(NAMES))
        axis = dice.randrange(len(layout.shape))
        case = make(layout.over(memory[dtype]), axis)
        yield layout, f"{case.name} {NAMES[dtype]}, strides {layout.strides}, along {axis}", case


def seconds(call: Call) -> float:
    """A long call needs no graph, and some of PyTorch's take a tenth of a second."""
    plain = gpu_seconds(call, repeats=3)
    return plain if plain > 2e-4 else graph_seconds(call)


def main() -> None:
    print_sweep(
        [
            Outcome(layout.name, label, seconds(case.mine), seconds(case.pytorch))
            for layout, label, case in cases(COUNT, seed=0)
        ]
    )


if __name__ == "__main__":
    main()
