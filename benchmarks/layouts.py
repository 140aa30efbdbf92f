"""``y += a * x`` on every kind of layout, compared with PyTorch, CuPy and ``torch.compile``."""

import argparse
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import bench_nanobind as ours
import cupy
import torch

import cases
from chart import draw
from measure import copy_rate, gpu_seconds, host_seconds
from tables import print_table

ALPHA = 3
RIVALS = ("devspan", "PyTorch", "CuPy", "torch.compile")
CUPY_AXPY = cupy.ElementwiseKernel("T x", "T y", f"y += T({ALPHA}) * x", "axpy")


def torch_axpy(x: torch.Tensor, y: torch.Tensor) -> None:
    y.add_(x, alpha=ALPHA)


def our_rate(case: cases.Case) -> float:
    """Check the result against PyTorch's, and return useful bytes per second."""
    expected = torch.add(case.y, case.x.flip(case.flips), alpha=ALPHA)
    call = partial(ours.strided_axpy, ALPHA, case.flipped_x(), case.y)
    call()
    if not torch.allclose(case.y, expected, rtol=2e-3 if case.y.dtype == torch.float16 else 1e-6):
        raise AssertionError(f"wrong result for {case.name}")
    return case.useful_bytes() / gpu_seconds(call)


def torch_rate(case: cases.Case) -> float:
    return case.useful_bytes() / gpu_seconds(partial(torch_axpy, case.x, case.y), repeats=7)


def all_rates(case: cases.Case) -> list[float]:
    torch.compiler.reset()
    compiled = partial(torch.compile(torch_axpy, dynamic=False), case.x, case.y)
    elementwise = partial(CUPY_AXPY, case.flipped_x(), cupy.from_dlpack(case.y))
    others = [case.useful_bytes() / gpu_seconds(call) for call in (elementwise, compiled)]
    return [our_rate(case), torch_rate(case), *others]


def headline(limit: float, chart: Path) -> None:
    rates = {case.name: all_rates(case) for case in cases.table()}
    to_best = {name: row[0] / max(row[1:]) for name, row in rates.items()}
    means = [statistics.geometric_mean(column) for column in zip(*rates.values())]
    rates["geometric mean"] = means
    to_best["geometric mean"] = statistics.geometric_mean(to_best.values())
    print_table(
        ["GB/s", *RIVALS, "of the copy rate", "to the best peer"],
        (
            [name, *(f"{rate / 1e9:.0f}" for rate in row)]
            + [f"{row[0] / limit:.0%}", f"{to_best[name]:.2f}"]
            for name, row in rates.items()
        ),
    )
    print(f"\nMean: {means[0] / means[1]:.2f}x PyTorch, {means[0] / means[3]:.2f}x torch.compile")
    shares = {name: [rate / limit for rate in row] for name, row in rates.items()}
    draw(chart, f"y += a * x on an {torch.cuda.get_device_name()}", RIVALS, shares)


def extra_rows(limit: float) -> Iterator[list[str]]:
    for case in cases.extras():
        peer = "" if case.flips else f"{torch_rate(case) / limit:.0%}"
        yield [case.name, f"{our_rate(case) / limit:.0%}", peer]
    frames = cases.fresh(torch.uint8, 32, 1080, 1920, 3)
    for name, x in (("dense", frames), ("HWC to CHW", frames.permute(0, 3, 1, 2))):
        y = cases.fresh(torch.float32, *x.shape)
        ours.convert(x, y)
        if not torch.equal(y, x.float()):
            raise AssertionError(f"wrong conversion for {name}")
        calls = (partial(ours.convert, x, y), partial(y.copy_, x))
        shares = (5 * x.numel() / gpu_seconds(call) / limit for call in calls)
        yield [f"convert u8 to f32, {name}", *(f"{share:.0%}" for share in shares)]


def random_layouts(limit: float) -> None:
    rows = sorted(
        (our_rate(case) / limit, torch_rate(case) / limit, case.name)
        for case in cases.random_cases(100)
    )
    ratios = [share / peer for share, peer, _ in rows]
    print(
        f"\n100 random layouts: median {statistics.median(row[0] for row in rows):.0%} of the copy "
        f"rate (PyTorch {statistics.median(row[1] for row in rows):.0%}); "
        f"{sum(ratio < 1 for ratio in ratios)} behind PyTorch, the lowest at {min(ratios):.2f}x"
    )
    for title, chosen in (
        ("The worst five", rows[:5]),
        ("Behind PyTorch", [row for row in rows if row[0] < row[1]]),
    ):
        print_table(
            [title, "devspan", "PyTorch"],
            ([name, f"{share:.1%}", f"{peer:.1%}"] for share, peer, name in chosen),
        )


def sweep_rows() -> Iterator[list[str]]:
    largest = min(32, (torch.cuda.mem_get_info()[0] // 5).bit_length() - 1)
    xs, ys = (cases.fresh(torch.float16, 2**largest + 8) for _ in range(2))
    for power in range(10, largest + 1):
        n, rows = 2**power, 2 ** (power // 2)
        pairs = [
            (xs[:n], ys[:n]),
            (xs[1 : n + 1], ys[3 : n + 3]),
            (xs[:n].view(-1, rows).T, ys[:n].view(rows, -1)),
        ]
        calls = [partial(ours.strided_axpy, ALPHA, x, y) for x, y in pairs]
        times = host_seconds(calls, batch=max(3, min(200, 2**31 // n)), rounds=5)
        free = torch.cuda.mem_get_info()[0]  # now that the kernels are loaded
        for call in calls:
            call()
        if torch.cuda.mem_get_info()[0] < free:
            raise AssertionError("device memory was allocated")
        yield [f"2^{power}", *(f"{1e6 * seconds:.1f}" for seconds in times)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chart", type=Path, default=Path("layouts.svg"))
    chart = parser.parse_args().chart
    limit = copy_rate()
    print(
        f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, CuPy {cupy.__version__}. "
        f"Copy rate: {limit / 1e9:.0f} GB/s"
    )
    headline(limit, chart)
    print_table(["Of the copy rate", "devspan", "PyTorch"], extra_rows(limit))
    random_layouts(limit)
    torch.cuda.empty_cache()
    print_table(["float16, microseconds", "dense", "offset", "transposed"], sweep_rows())


if __name__ == "__main__":
    main()
