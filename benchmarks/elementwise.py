"""Narrow and strided outputs, middle sizes and many operands, timed in CUDA graphs."""

import random
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import bench_elementwise as ours
import bench_nanobind
import torch

from cases import F16, F32, F64, U8, fresh, random_shape, random_view
from measure import Call, copy_rate, graph_seconds
from tables import print_table

# The output's type, and then the inputs'.
SIGNATURES = [
    *([U8, U8], [F32, F16], [F32, F32], [F64, F64]),
    *([U8, U8, U8], [F16, F16, F16], [F32, F32, F16]),
    [F32, F32, F32, F32],
    [F16, F32, F16, U8, F16],
    [F32, F32, F32, F32, F32, F32],
    [F32, F16, F32, U8, F64, F16, F32],
]


@dataclass
class Race:
    """Two ways to write ``result``."""

    name: str
    result: torch.Tensor
    mine: Call
    theirs: Call

    def check(self) -> None:
        before = self.result.clone()
        self.theirs()
        expected = self.result.clone()
        self.result.copy_(before)
        self.mine()
        if not torch.allclose(self.result, expected, rtol=4e-3, atol=4e-3):
            raise AssertionError(f"wrong result for {self.name}")

    def seconds(self) -> tuple[float, float]:
        self.check()
        return graph_seconds(self.mine), graph_seconds(self.theirs)


def torch_blend(y: torch.Tensor, *inputs: torch.Tensor) -> None:
    """Compute ``a + b * c + d * e + f``, as far as the inputs go."""
    if len(inputs) == 1:
        y.copy_(*inputs)
    elif len(inputs) == 2:
        torch.add(*inputs, out=y)
    else:
        torch.addcmul(*inputs[:3], out=y)
        if len(inputs) > 3:
            torch_blend(y, y, *inputs[3:])


def torch_box_filter(x: torch.Tensor, y: torch.Tensor) -> None:
    torch.ops.aten.avg_pool2d.out(x[None], [3, 3], [1, 1], out=y[None])


def blend(name: str, y: torch.Tensor, *inputs: torch.Tensor) -> Race:
    return Race(name, y, partial(ours.blend, y, *inputs), partial(torch_blend, y, *inputs))


def axpy(name: str, x: torch.Tensor, y: torch.Tensor) -> Race:
    mine = partial(bench_nanobind.strided_axpy, 3, x, y)
    return Race(f"`axpy` {name}", y, mine, partial(y.add_, x, alpha=3))


def narrow_races() -> Iterator[Race]:
    for name, dtype in (("f32", F32), ("f16", F16)):
        x, y = fresh(dtype, 2**21, 3), fresh(dtype, 2**21, 64)[:, :3]
        yield axpy(f"into 3 columns of 64, {name}", x, y)
    for power in (18, 20):
        x, y = (fresh(F32, 2**power // 4, 5)[:, :4] for _ in range(2))
        yield axpy(f"on rows of 4 in 5, 2^{power} f32", x, y)
    x, y = (fresh(F32, 2**20, 256)[:, 1:33] for _ in range(2))
    yield axpy("on columns 1 to 32 of 256, f32", x, y)
    yield blend("RGB into RGBA, u8", fresh(U8, 2**24, 4)[:, :3], fresh(U8, 2**24, 3))
    y = fresh(F32, 2**24, 4)[:, :3]
    yield Race("`fill` of 3 columns of 4, f32", y, partial(ours.fill, y, 3), partial(y.fill_, 3))


def operand_races() -> Iterator[tuple[Race, int]]:
    """Yield each race with its useful bytes."""
    x, y = fresh(F32, 384, 384, 384), fresh(F32, 384, 384, 384)[1:-1, 1:-1, 1:-1]
    calls = partial(ours.stencil, x, y), partial(ours.plain_stencil, x, y)
    yield (
        Race("7-point stencil on 384^3 f32, compared with a plain kernel", y, *calls),
        8 * y.numel(),
    )

    x, y = fresh(F32, 12000, 12000), fresh(F32, 11998, 11998)
    calls = partial(ours.box_filter, x, y), partial(torch_box_filter, x, y)
    yield Race("3 x 3 box filter on 12000^2 f32, compared with PyTorch", y, *calls), 8 * y.numel()

    frame, planes = fresh(U8, 3240, 3840), fresh(F16, 3, 2160, 3840)
    calls = partial(ours.nv12, frame, planes), partial(ours.plain_nv12, frame, planes)
    useful = frame.nbytes + planes.nbytes
    yield Race("4K NV12 to planar f16, compared with a plain kernel", planes, *calls), useful

    y, a, b, c, d, e = (fresh(F32, 8192, 8192) for _ in range(6))
    yield (
        blend("five f32 inputs, two transposed, compared with PyTorch", y, a, b.T, c, d.T, e),
        6 * y.nbytes,
    )

    for name, more in (("four", []), ("nine", [fresh(F32, 8192, 8192) for _ in range(5)])):
        race = blend(f"{name} f32 inputs, one transposed, likewise", y, a, b.T, c, d, *more)
        yield race, (5 + len(more)) * y.nbytes

    def torch_adam() -> None:
        mean, square = 0.9 * b + 0.1 * a, 0.999 * c + 0.001 * a * a
        y.sub_(1e-3 * mean / (square.sqrt() + 1e-8))

    mine = partial(ours.adam, y, a, b, c)
    yield Race("an Adam step, f32, compared with eager PyTorch", y, mine, torch_adam), 7 * y.nbytes


def random_races(seeds: range) -> Iterator[Race]:
    """Yield calls with strided outputs, one to six inputs, and 2^16 to 2^26 elements."""
    for seed in seeds:
        dice = random.Random(1000 + seed)
        output, *inputs = dice.choice(SIGNATURES)
        shape = random_shape(dice, round(2 ** dice.uniform(16, 26)))
        y = random_view(dice, output, shape, 0.4)
        if dice.random() < 0.6:  # a step along the last axis, or a few columns of many
            step, spare = dice.choice([(2, 0), (3, 0), (1, 1), (1, 5), (1, 29)])
            last = shape[-1] * step
            y = fresh(output, *shape[:-1], last + min(spare, 7 * last))[..., :last:step]
        views = []
        for dtype in inputs:
            stored = [1 if dice.random() < 0.1 else n for n in shape]
            views.append(random_view(dice, dtype, stored, 0.4).expand(shape))
        sizes = "".join(str(view.element_size()) for view in views)
        name = f"{sizes} B into {y.element_size()} B, shape {tuple(shape)}, y {y.stride()}"
        yield blend(name, y, *views)


def row(race: Race) -> list[str]:
    mine, theirs = race.seconds()
    return [race.name, f"{1e6 * mine:.1f}", f"{1e6 * theirs:.1f}", f"{theirs / mine:.2f}"]


def main() -> None:
    limit = copy_rate()
    print_table(["Microseconds", "devspan", "PyTorch", "speed-up"], map(row, narrow_races()))
    timed = ((row(race), useful) for race, useful in operand_races())
    print_table(
        ["Microseconds", "devspan", "peer", "speed-up", "of the copy rate"],
        ([*cells, f"{useful / (1e-6 * float(cells[1])) / limit:.0%}"] for cells, useful in timed),
    )
    rows = sorted(map(row, random_races(range(100))), key=lambda cells: float(cells[3]))
    ratios = [float(cells[3]) for cells in rows]
    print(
        f"\n100 random calls: median {statistics.median(ratios):.2f}x PyTorch; "
        f"{sum(ratio < 1 for ratio in ratios)} behind it"
    )
    print_table(["The worst five, microseconds", "devspan", "PyTorch", "speed-up"], rows[:5])


if __name__ == "__main__":
    main()
