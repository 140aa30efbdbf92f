"""Timing and tables for the Python benchmarks."""

import functools
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from tables import print_table

Call = Callable[[], object]


def gpu_seconds(call: Call, repeats: int = 15) -> float:
    """Return the median time between CUDA events, with the calls queued back to back."""
    events = [torch.cuda.Event(enable_timing=True) for _ in range(repeats + 1)]
    call()
    call()
    for event in events:
        call()
        event.record()
    torch.cuda.synchronize()
    return 1e-3 * statistics.median(float(a.elapsed_time(b)) for a, b in zip(events, events[1:]))


def graph_seconds(call: Call, calls: int = 10) -> float:
    """Return the time of one of several calls in a CUDA graph, where the host sets no pace."""
    graph = torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(_capture_stream()):
        graph.capture_begin()
        for _ in range(calls):
            call()
        graph.capture_end()
    seconds = gpu_seconds(graph.replay, repeats=7)
    is_too_short = seconds < 1e-4 and calls < 100  # to hide the launch of the graph itself
    return graph_seconds(call, 100) if is_too_short else seconds / calls


@functools.cache
def _capture_stream() -> Any:
    return torch.cuda.Stream()


def host_seconds(calls: Sequence[Call], batch: int = 500, rounds: int = 41) -> list[float]:
    """Return each call's median time on the host's clock. The calls take turns."""
    samples: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for call, times in zip(calls, samples):
            start = time.perf_counter()
            for _ in range(batch):
                call()
            torch.cuda.synchronize()
            times.append((time.perf_counter() - start) / batch)
    return [statistics.median(times) for times in samples]


def copy_rate() -> float:
    """Return the bytes read plus written per second by a large device-to-device copy."""
    source = torch.rand(1 << 28, device="cuda")
    target = torch.empty_like(source)
    return 2 * int(source.nbytes) / gpu_seconds(lambda: target.copy_(source))


def print_shares(rivals: Sequence[str], rates: Mapping[str, Sequence[float]], limit: float) -> None:
    """Print rates as shares of `limit`, and the first rival's ratio to the best of the others."""
    rows = {name: [*row, row[0] / max(row[1:])] for name, row in rates.items()}
    means = [statistics.geometric_mean(column) for column in zip(*rows.values())]
    rows["geometric mean"] = means
    print_table(
        ["Of the copy rate", *rivals, "to the best peer"],
        (
            [name, *(f"{rate / limit:.0%}" for rate in row[:-1]), f"{row[-1]:.2f}"]
            for name, row in rows.items()
        ),
    )
    ratios = (f"{means[0] / mean:.2f}x {rival}" for rival, mean in zip(rivals[1:], means[1:]))
    print(f"\nMean: {', '.join(ratios)}")
