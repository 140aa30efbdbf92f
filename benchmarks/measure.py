"""Timing and tables for the Python benchmarks."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence

import torch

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


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a Markdown table, each row as it comes."""
    print(f"\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
