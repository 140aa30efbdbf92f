"""RMSNorm and softmax on bfloat16 rows, beside PyTorch and ``torch.compile``."""

import argparse
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import bench_rows as ours
import torch

from chart import draw_curves
from measure import Call, copy_rate, gpu_seconds, print_shares

EPS = 1e-6
OPERATIONS = ("RMSNorm", "softmax")
SHAPES = [(65536, 4096), (2**21, 128), (65536, 4099), (2048, 128256)]
SWEEP = sorted({n for p in range(3, 19) for n in (2**p, 2**p + 1, 3 * 2**p // 2 - 1) if n <= 2**18})


class Case:
    def __init__(self, operation: str, rows: int, length: int) -> None:
        self.name = f"{operation} ({rows}, {length})"
        self.x = torch.randn(rows, length, dtype=torch.bfloat16, device="cuda")
        self.y = torch.empty_like(self.x)
        w = torch.rand(length, dtype=torch.bfloat16, device="cuda")
        self.peer: Callable[[torch.Tensor], torch.Tensor]
        if operation == "softmax":
            self.mine = partial(ours.softmax, self.x, self.y)
            self.peer = lambda x: torch.softmax(x, -1)
        else:
            self.mine = partial(ours.rms_norm, self.x, w, self.y, EPS)
            self.peer = lambda x: torch.nn.functional.rms_norm(x, (length,), w, EPS)

    def rate(self, call: Call, repeats: int = 15) -> float:
        """Return the bytes of the input and the output, once each, per second."""
        return 2 * int(self.x.nbytes) / gpu_seconds(call, repeats)

    def rates(self) -> list[float]:
        """Return devspan's and PyTorch's."""
        self.mine()
        if not torch.allclose(self.y, self.peer(self.x), rtol=2e-2, atol=1e-9):
            raise AssertionError(f"wrong result for {self.name}")
        return [self.rate(self.mine), self.rate(partial(self.peer, self.x), 5)]

    def compiled_rate(self) -> float:
        torch.compiler.reset()
        return self.rate(partial(torch.compile(self.peer, dynamic=False), self.x))


def table() -> Iterator[Case]:
    return (Case(operation, *shape) for operation in OPERATIONS for shape in SHAPES)


def sweep(limit: float, chart: Path) -> None:
    curves = {}
    for operation in OPERATIONS:
        mine, theirs = zip(*(Case(operation, 2**27 // n, n).rates() for n in SWEEP))
        curves[f"{operation}, devspan"] = [rate / limit for rate in mine]
        curves[f"{operation}, PyTorch"] = [rate / limit for rate in theirs]
        ratio, length = min((a / b, n) for a, b, n in zip(mine, theirs, SWEEP))
        print(
            f"\n{operation} at {len(SWEEP)} lengths: median {statistics.median(mine) / limit:.0%}, "
            f"lowest {min(mine) / limit:.0%}; at worst {ratio:.2f}x PyTorch, at length {length}"
        )
    draw_curves(chart, f"Rows of bfloat16 on an {torch.cuda.get_device_name()}", SWEEP, curves)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chart", type=Path, default=Path("rows.svg"))
    chart = parser.parse_args().chart
    limit = copy_rate()
    rates = {case.name: [*case.rates(), case.compiled_rate()] for case in table()}
    print_shares(["devspan", "PyTorch", "torch.compile"], rates, limit)
    sweep(limit, chart)


if __name__ == "__main__":
    main()
