"""Norms and softmax, compared with PyTorch, ``torch.compile`` and Liger."""

import argparse
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import torch

import row_cases
from chart import draw_curves
from measure import copy_rate, gpu_seconds, graph_seconds, print_shares
from row_cases import RowCase, layer_norm, random, rms_norm, softmax
from tables import print_table

FORWARD = {"RMSNorm": rms_norm, "softmax": softmax}
LARGE = [(65536, 4096), (2**21, 128), (65536, 4099), (2048, 128256)]
LENGTHS = sorted(
    {n for p in range(3, 19) for n in (2**p, 2**p + 1, 3 * 2**p // 2 - 1) if n <= 2**18}
)


def large() -> Iterator[RowCase]:
    return (make(random(*shape)) for make in FORWARD.values() for shape in LARGE)


def decoding() -> Iterator[RowCase]:
    yield from (rms_norm(random(*shape)) for shape in [(1, 4096), (16, 4096), (256, 7168)])
    yield from (softmax(random(*shape)) for shape in [(1, 4096), (256, 4096)])


def backward() -> Iterator[RowCase]:
    for shape in [(256, 4096), (4096, 4096), (16384, 4096), (16384, 7168), (524288, 128)]:
        yield row_cases.rms_norm_backward(random(*shape))
    for shape in [(16384, 4096), (65536, 768)]:
        yield row_cases.layer_norm_backward(random(*shape))


def awkward() -> Iterator[RowCase]:
    def noted(case: RowCase, note: str) -> RowCase:
        return replace(case, name=f"{case.name}, {note}")

    for shape in [(32, 256, 56, 56), (128, 256, 56, 56), (16, 21, 512, 512)]:
        yield noted(softmax(random(*shape), 1), "over channels")
    for length in (2, 3, 4, 5, 7, 8, 11, 13, 16):
        yield softmax(random(2**26 // length, length))
    half = random(131072, 2048, dtype=torch.float32)[:, 1024:]
    yield noted(rms_norm(half, 0), "f32, down half of the columns")
    yield noted(layer_norm(random(32768, 5128, dtype=torch.float16)[:, 3:5124]), "f16, sliced")
    yield noted(layer_norm(random(2**21, 96, dtype=torch.float16)), "f16")


def print_race(title: str, cases: Iterable[RowCase]) -> None:
    """Print times inside CUDA graphs, and devspan's as a multiple of the best peer's."""
    rows, ratios = [], []
    for case in cases:
        calls = [case.mine, case.liger(), case.compiled(), case.pytorch]
        for call in calls:
            call()
        times = [graph_seconds(call) for call in calls]
        ratios.append(times[0] / min(times[1:]))
        rows.append([case.name, *(f"{1e6 * each:.2f}" for each in times), f"{ratios[-1]:.2f}"])
    rows.append(["geometric mean", "", "", "", "", f"{statistics.geometric_mean(ratios):.2f}"])
    peers = ["Liger", "torch.compile", "PyTorch"]
    print_table([f"{title}, microseconds", "devspan", *peers, "to the best peer's time"], rows)


def rates(case: RowCase) -> list[float]:
    """Return devspan's and PyTorch's, in bytes per second."""
    return [case.useful_bytes / gpu_seconds(call, 7) for call in (case.mine, case.pytorch)]


def chart_lengths(limit: float, chart: Path) -> None:
    curves = {}
    for name, make in FORWARD.items():
        mine, theirs = zip(*(rates(make(random(2**27 // n, n))) for n in LENGTHS))
        curves[f"{name}, devspan"] = [rate / limit for rate in mine]
        curves[f"{name}, PyTorch"] = [rate / limit for rate in theirs]
        ratio, length = min((a / b, n) for a, b, n in zip(mine, theirs, LENGTHS))
        print(
            f"\n{name} at {len(LENGTHS)} lengths: median {statistics.median(mine) / limit:.0%}, "
            f"lowest {min(mine) / limit:.0%}; at worst {ratio:.2f}x PyTorch, at length {length}"
        )
    draw_curves(chart, f"Rows of bfloat16 on an {torch.cuda.get_device_name()}", LENGTHS, curves)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chart", type=Path, default=Path("rows.svg"))
    chart = parser.parse_args().chart
    limit = copy_rate()

    with_compiled = {
        case.name: [*rates(case), case.useful_bytes / gpu_seconds(case.compiled())]
        for case in large()
    }
    print_shares(["devspan", "PyTorch", "torch.compile"], with_compiled, limit)
    print_race("Decoding", decoding())
    print_race("Backward", backward())
    print_table(
        ["Of the copy rate", "devspan", "PyTorch"],
        ([case.name, *(f"{rate / limit:.0%}" for rate in rates(case))] for case in awkward()),
    )
    chart_lengths(limit, chart)


if __name__ == "__main__":
    main()
