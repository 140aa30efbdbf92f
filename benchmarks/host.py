"""The algorithms on host views, compared with NumPy. Needs no GPU."""

import statistics
import timeit
from collections.abc import Callable, Iterator
from functools import partial

import bench_host as ours
import numpy as np

from tables import print_table

SIDE = 4096


def row(name: str, mine: Callable[[], object], theirs: Callable[[], object]) -> list[str]:
    rounds = [[timeit.timeit(call, number=1) for call in (mine, theirs)] for _ in range(11)]
    own, peer = (statistics.median(times) for times in zip(*rounds))
    return [name, f"{1e3 * own:.2f}", f"{1e3 * peer:.2f}", f"{own / peer:.2f}"]


def rows() -> Iterator[list[str]]:
    for name, dtype in (("u8", np.uint8), ("f32", np.float32)):
        x = np.random.default_rng(0).integers(0, 100, (SIDE, SIDE)).astype(dtype)
        y = np.ones_like(x)
        ours.copy(x.T, y)
        np.testing.assert_array_equal(y, x.T)
        yield row(f"`fill`, {name}", partial(ours.fill, y, 7), partial(y.fill, 7))
        for how, source in (("", x), ("transposed ", x.T)):
            calls = partial(ours.copy, source, y), partial(np.copyto, y, source)
            yield row(f"{how}`copy`, {name}", *calls)
    np.testing.assert_allclose(ours.sum(x), x.sum(dtype=np.float64), rtol=1e-7)
    yield row(
        "`axpy`, f32, compared with `y += x`", partial(ours.axpy, 2, x, y), partial(np.add, y, x, y)
    )
    yield row("`sum`, f32", partial(ours.sum, x), x.sum)
    part = x[::2, ::4]
    exported = ours.echo(part)
    copy = partial(exported.__dlpack__, copy=True)
    yield row("`__dlpack__(copy=True)` of `x[::2, ::4]`, f32", copy, part.copy)


if __name__ == "__main__":
    print_table([f"Host, {SIDE} x {SIDE}, milliseconds", "devspan", "NumPy", "ratio"], rows())
