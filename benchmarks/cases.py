"""The layouts that are measured: a fixed table, and seeded random ones."""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import cupy
import torch

U8, F16, F32, F64 = torch.uint8, torch.float16, torch.float32, torch.float64
NAMES = {U8: "u8", F16: "f16", F32: "f32", F64: "f64"}


@dataclass
class Case:
    """``y += a * x``. PyTorch has no negative strides, so ``flips`` are applied apart."""

    name: str
    x: torch.Tensor
    y: torch.Tensor
    flips: tuple[int, ...] = ()

    def flipped_x(self) -> Any:
        """Return ``x`` as devspan and CuPy see it."""
        view = cupy.from_dlpack(self.x)
        return cupy.flip(view, self.flips) if self.flips else view

    def useful_bytes(self) -> int:
        """Count each distinct element of ``x`` once, and each of ``y`` twice."""
        distinct = math.prod(n for n, stride in zip(self.x.shape, self.x.stride()) if stride)
        return int(distinct * self.x.element_size() + 2 * self.y.numel() * self.y.element_size())


def fresh(dtype: torch.dtype, *shape: int) -> torch.Tensor:
    """Return a row-major array of random values."""
    if dtype == torch.uint8:
        return torch.randint(256, shape, dtype=dtype, device="cuda")
    return torch.rand(shape, dtype=dtype, device="cuda")


def _case(name: str, x: torch.Tensor) -> Case:
    return Case(name, x, fresh(x.dtype, *x.shape))


def _twins(name: str, make: Callable[[], torch.Tensor]) -> Case:
    return Case(name, make(), make())


def table() -> Iterator[Case]:
    """Yield the 18 layouts of the headline table."""
    yield _case("dense f32", fresh(F32, 2**27))
    yield _case("dense f16", fresh(F16, 2**28))
    yield _case("dense c64", fresh(torch.complex64, 2**26))
    yield Case("offset f32", fresh(F32, 2**27 + 1)[1:], fresh(F32, 2**27 + 3)[3:])
    yield Case("offset f16", fresh(F16, 2**28 + 1)[1:], fresh(F16, 2**28 + 3)[3:])
    yield _twins("pitched f32", lambda: fresh(F32, 16384, 8192)[:, :8000])
    yield _twins("pitched f16", lambda: fresh(F16, 32768, 8192)[:, :8000])
    yield _twins("interior f32", lambda: fresh(F32, 514, 514, 514)[1:-1, 1:-1, 1:-1])
    yield _case("row broadcast f32", fresh(F32, 1, 8192).expand(16384, 8192))
    yield _case("column broadcast f16", fresh(F16, 32768, 1).expand(32768, 8192))
    yield _case("transposed f32", fresh(F32, 8192, 16384).T)
    yield _case("transposed f16", fresh(F16, 16384, 16384).T)
    yield _case("transposed odd f64", fresh(torch.float64, 8191, 8193).T)
    yield _case("NCHW to NHWC f16", fresh(F16, 256, 256, 56, 56).permute(0, 2, 3, 1))
    yield _case("HWC to CHW f32", fresh(F32, 16, 1080, 1920, 3).permute(0, 3, 1, 2))
    yield _case("heads swap f16", fresh(F16, 32, 2048, 32, 128).permute(0, 2, 1, 3))
    yield _case("five axes reversed f32", fresh(F32, 40, 40, 40, 40, 40).permute(4, 3, 2, 1, 0))
    yield _case("every second f32", fresh(F32, 2**27)[::2])


def extras() -> Iterator[Case]:
    """Yield layouts that stand outside the table's mean."""
    yield Case("reversed f32", fresh(F32, 2**27), fresh(F32, 2**27), flips=(0,))
    yield Case("offset u8", fresh(torch.uint8, 2**29 + 1)[1:], fresh(torch.uint8, 2**29 + 3)[3:])
    yield _case("transposed u8", fresh(torch.uint8, 16384, 32768).T)
    yield _case("16 columns of 256, f32", fresh(F32, 2**21, 256)[:, :16])


def random_shape(dice: random.Random, size: int) -> list[int]:
    """Return one to six extents, with about `size` elements."""
    shape = []
    for left in range(dice.randint(1, 6), 1, -1):
        even = size ** (1 / left)
        is_short = dice.random() < 0.25
        extent = dice.randint(2, 7) if is_short else max(2, round(even * dice.uniform(0.4, 2)))
        shape.append(extent)
        size = max(2, size // extent)
    shape.append(size)
    dice.shuffle(shape)
    return shape


def random_view(dice: random.Random, dtype: torch.dtype, shape: list[int], odds: float) -> Any:
    """Return a view that is permuted with these odds, and cropped with a third of them."""
    order = list(range(len(shape)))
    if dice.random() < odds:
        dice.shuffle(order)
    margins = [dice.randint(1, 4) if n > 1 and dice.random() < odds / 3 else 0 for n in shape]
    whole = fresh(dtype, *(shape[axis] + margins[axis] for axis in order))
    starts = [dice.randint(0, margin) for margin in margins]
    crop = tuple(slice(start, start + n) for start, n in zip(starts, shape))
    return whole.permute([order.index(axis) for axis in range(len(shape))])[crop]


def random_cases(count: int) -> Iterator[Case]:
    """Yield permuted, cropped, flipped and broadcast layouts whose ``y`` is 256 MiB."""
    for seed in range(count):
        dice = random.Random(seed)
        dtype = dice.choice([torch.uint8, F16, F32, torch.float64, torch.complex128])
        shape = random_shape(dice, 2**28 // dtype.itemsize)
        stored = [1 if dice.random() < 0.1 else n for n in shape]
        x = random_view(dice, dtype, stored, 0.8).expand(shape)
        y = random_view(dice, dtype, shape, 0.3)
        flips = tuple(axis for axis in range(len(shape)) if dice.random() < 0.15)
        name = f"{dtype.itemsize} B, shape {tuple(shape)}, x {x.stride()}, y {y.stride()}"
        yield Case(name, x, y, flips)
