"""Reductions, compared with PyTorch, CuPy and ``torch.compile``."""

import itertools
import math
import random
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import bench_reductions as ours
import cupy
import torch

import reductions_sweep as sweep
import sweeps
from cases import F16, F32, F64, NAMES, U8, fresh, random_shape, random_view
from measure import Call, copy_rate, gpu_seconds, print_shares
from model_layouts import dense
from reductions_sweep import TORCH
from tables import print_table

BF16 = torch.bfloat16

TABLE = [
    ("sum", (16384, 8192), F32, (1,)),
    ("sum", (16384, 8192), F32, (0,)),
    ("sum", (65536, 4096), F16, (0,)),
    ("sum", (32771, 4099), F16, (1,)),
    ("sum", (32771, 4099), F16, (0,)),
    ("sum", (2**22, 48), F16, (1,)),
    ("sum", (2**25, 3), F32, (1,)),
    ("sum", (2**25, 3), F32, (0,)),
    ("sum", (4, 2**25), F32, (1,)),
    ("sum", (8, 2**25), F16, (0,)),
    ("sum", (256, 256, 56, 56), F16, (0, 2, 3)),
    ("sum", (2048, 2048, 7, 7), F16, (0, 2, 3)),
    ("sum", (512, 512, 512), F32, (1,)),
    ("sum", (402, 402, 402), F64, (2,)),  # its interior
    ("max", (48, 1080, 1920, 3), U8, (1, 2)),
    ("max", (32768, 8192), F16, (1,)),
    ("argmax", (2048, 128256), F16, (1,)),
    ("argmax", (64, 21, 512, 512), F16, (1,)),
]

# Short rows, a few hundred long ones, and middle-sized columns.
GRAPH_TABLE = [
    ("sum", (599186, 224), BF16, (1,)),
    ("sum", (1198372, 112), F32, (1,)),
    ("sum", (512, 16392), BF16, (1,)),
    ("sum", (85, 128, 384), BF16, (1,)),
    ("argmax", (96, 56, 56), F32, (0,)),
]

# Every length up to 16, and then odd and even ones up to 2,056.
ROW_LENGTHS = sorted(
    {*range(2, 17)}
    | {
        length + extra
        for power in range(4, 12)
        for length in (2**power, 3 * 2 ** (power - 2))
        for extra in (0, 1, 8)
    }
)


@dataclass
class Case:
    name: str
    operation: str
    x: torch.Tensor
    axes: tuple[int, ...]

    def __post_init__(self) -> None:
        if self.x.dtype == F16:  # so that long sums stay finite
            self.x.copy_(self.x - 0.5)
        kept = [n for axis, n in enumerate(self.x.shape) if axis not in self.axes]
        dtype = torch.int64 if self.operation == "argmax" else self.x.dtype
        self.result = torch.zeros(kept, dtype=dtype, device="cuda")
        self.mine = partial(getattr(ours, self.operation), self.x, self.axes, self.result)
        self.theirs = partial(TORCH[self.operation], self.x, self.axes)

    def rate(self, call: Call, repeats: int = 15) -> float:
        """Return the bytes of the input and the result, once each, per second."""
        return int(self.x.nbytes + self.result.nbytes) / gpu_seconds(call, repeats)

    def our_rate(self) -> float:
        self.mine()
        if not torch.allclose(self.result, self.theirs(), rtol=2e-3, atol=2e-2):
            raise AssertionError(f"wrong result for {self.name}")
        return self.rate(self.mine)

    def all_rates(self) -> list[float]:
        torch.compiler.reset()
        compiled = torch.compile(lambda x: TORCH[self.operation](x, self.axes), dynamic=False)
        axes = self.axes[0] if len(self.axes) == 1 else self.axes
        in_cupy = partial(getattr(cupy.from_dlpack(self.x), self.operation), axis=axes)
        peers = self.rate(self.theirs), self.rate(in_cupy, 3), self.rate(partial(compiled, self.x))
        return [self.our_rate(), *peers]


def table() -> Iterator[Case]:
    for operation, shape, dtype, axes in TABLE:
        x = fresh(dtype, *shape)
        x = x[1:-1, 1:-1, 1:-1] if dtype == F64 else x
        name = f"{operation} {'the interior of ' * (dtype == F64)}{shape} {NAMES[dtype]}"
        yield Case(f"{name}, along {', '.join(map(str, axes))}", operation, x, axes)


def graph_rows(limit: float) -> Iterator[list[str]]:
    chosen = [
        sweep.Case(operation, dtype, dense("dense", *shape), axes)
        for operation, shape, dtype, axes in GRAPH_TABLE
    ]
    for case, outcome in zip(chosen, sweep.race_all(chosen)):
        name = f"{case.operation} {case.layout.shape} {sweeps.NAMES[case.dtype]}"
        times = (f"{1e6 * each:.1f}" for each in (outcome.seconds, outcome.pytorch_seconds))
        share = case.useful_bytes / outcome.seconds / limit
        yield [f"{name}, along {case.axes[0]}", *times, f"{outcome.speed_up:.2f}", f"{share:.0%}"]


def short_rows(limit: float) -> Iterator[list[str]]:
    """Yield the median and the worst lengths for sums of 256 MiB of short rows."""
    for dtype, name in sweeps.NAMES.items():
        memory = torch.randn(2**28 // dtype.itemsize, dtype=dtype, device="cuda")
        shares = {}
        for length in ROW_LENGTHS:
            case = sweep.Case("sum", dtype, dense("rows", len(memory) // length, length), (1,))
            x = case.layout.over(memory)
            result = torch.zeros(len(x), dtype=dtype, device="cuda")
            seconds = gpu_seconds(partial(ours.sum, x, case.axes, result))
            if not sweep.is_right(case, x, result):
                raise AssertionError(f"wrong result for {case}")
            shares[length] = case.useful_bytes / seconds / limit
        slowest = sorted(shares, key=shares.__getitem__)[:3]
        worst = ", ".join(f"{shares[length]:.0%} at {length}" for length in slowest)
        yield [name, f"{statistics.median(shares.values()):.0%}", worst]


def random_cases() -> Iterator[Case]:
    """Yield different permuted and cropped inputs of 256 MiB, with any axes."""
    seen = set()
    for seed in itertools.count():
        dice = random.Random(2000 + seed)
        operation, dtype = dice.choice([("max", U8), ("sum", F16), ("sum", F32), ("sum", F64)])
        shape = random_shape(dice, 2**28 // dtype.itemsize)
        x = random_view(dice, dtype, shape, 0.6)
        axes = tuple(
            sorted(dice.sample(range(len(shape)), dice.randint(1, max(len(shape) - 1, 1))))
        )
        name = f"{operation} {tuple(shape)} {NAMES[dtype]}, strides {x.stride()}, along {axes}"
        if name not in seen:
            seen.add(name)
            yield Case(name, operation, x, axes)


def random_layouts(limit: float) -> None:
    rows = sorted(
        (case.our_rate() / limit, case.rate(case.theirs, 5) / limit, case.name)
        for case in itertools.islice(random_cases(), 100)
    )
    ratios = [share / peer for share, peer, _ in rows]
    print(
        f"\n100 random reductions: median {statistics.median(row[0] for row in rows):.0%} of the "
        f"copy rate (PyTorch {statistics.median(row[1] for row in rows):.0%}); "
        f"{sum(ratio < 1 for ratio in ratios)} behind PyTorch, the lowest at {min(ratios):.2f}x"
    )
    chosen = rows[:3] + [row for row in rows[3:] if row[0] < row[1]]
    print_table(
        ["The worst three, and any behind PyTorch", "devspan", "PyTorch"],
        ([name, f"{share:.0%}", f"{peer:.0%}"] for share, peer, name in chosen),
    )


def whole_rows() -> Iterator[list[str]]:
    result = torch.zeros((), device="cuda")
    whole = fresh(F32, 16384, 8192)
    for layout, x in (("pitched", whole[:, :8000]), ("transposed", whole.T)):
        y = fresh(F32, *x.shape)
        for name, function, peer, inputs in (
            ("sum", ours.sum_all, torch.sum, (x,)),
            ("dot", ours.dot_all, torch.tensordot, (x, y)),
            ("nrm2", ours.nrm2_all, torch.linalg.vector_norm, (x,)),
        ):
            function(*inputs, result)
            if not math.isclose(result, peer(*(a.double() for a in inputs)), rel_tol=1e-5):
                raise AssertionError(f"wrong {name} for {layout}")
            mine = gpu_seconds(partial(function, *inputs, result))
            theirs = gpu_seconds(partial(peer, *inputs))
            times = (f"{1e6 * seconds:.0f}" for seconds in (mine, theirs))
            yield [f"{name}, {layout}", *times, f"{theirs / mine:.2f}"]


def main() -> None:
    limit = copy_rate()
    rates = {case.name: case.all_rates() for case in table()}
    print_shares(["devspan", "PyTorch", "CuPy", "torch.compile"], rates, limit)
    print_table(
        ["Microseconds, in a graph", "devspan", "PyTorch", "speed-up", "of the copy rate"],
        graph_rows(limit),
    )
    title = f"Sums of rows of {len(ROW_LENGTHS)} lengths, of the copy rate"
    print_table([title, "median", "the worst three"], short_rows(limit))
    random_layouts(limit)
    print_table(["Microseconds", "devspan", "PyTorch", "speed-up"], whole_rows())


if __name__ == "__main__":
    main()
