"""Seeded layouts of the tensors in real models, from 2^16 to 2^27 elements."""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import torch

LEAST_POWER, MOST_POWER = 16, 27

WIDTHS = (256, 384, 512, 768, 1024, 1280, 2048, 2560, 3072, 4096, 5120, 7168, 8192, 11008, 14336)
VOCABULARIES = (1000, 21843, 30522, 32000, 50257, 128256, 151936)
HEAD_COUNTS = (6, 8, 12, 16, 20, 32, 40, 64)
HEAD_WIDTHS = (32, 64, 80, 96, 128, 256)
SEQUENCE_LENGTHS = (50, 77, 128, 197, 257, 512, 1024, 1500, 2048, 4096)
# The channels and the side of an image, and of the feature maps in convolutional networks.
FEATURE_MAPS = (
    *((3, 224), (3, 299), (3, 512), (4, 64), (21, 128), (32, 112), (64, 112), (64, 56), (96, 56)),
    *((256, 56), (128, 28), (320, 32), (512, 28), (384, 14), (1024, 14), (768, 7), (2048, 7)),
)


@dataclass(frozen=True)
class Layout:
    """A view into an allocation. The strides and the offset are in elements."""

    name: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @property
    def span(self) -> int:
        """The elements of the allocation, up to the view's last."""
        last = sum((extent - 1) * stride for extent, stride in zip(self.shape, self.strides))
        return self.offset + last + 1

    def over(self, memory: torch.Tensor) -> torch.Tensor:
        """Return the view of a flat tensor that has at least `span` elements."""
        return memory.as_strided(self.shape, self.strides, self.offset)

    def empty(self, dtype: torch.dtype) -> torch.Tensor:
        """Return an uninitialised CUDA tensor with this layout."""
        return self.over(torch.empty(self.span, dtype=dtype, device="cuda"))


def dense(name: str, *shape: int) -> Layout:
    """Return a row-major layout."""
    return Layout(name, shape, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))


def _sliced(whole: Layout, axis: int, start: int, length: int) -> Layout:
    shape = (*whole.shape[:axis], length, *whole.shape[axis + 1 :])
    return replace(whole, shape=shape, offset=whole.offset + start * whole.strides[axis])


def _permuted(whole: Layout, *order: int) -> Layout:
    shape = tuple(whole.shape[axis] for axis in order)
    return replace(whole, shape=shape, strides=tuple(whole.strides[axis] for axis in order))


def _squeezed(whole: Layout) -> Layout:
    return _permuted(whole, *(axis for axis, extent in enumerate(whole.shape) if extent > 1))


def _batch(size: int, *item: int) -> tuple[int, ...]:
    """Return the shape of enough items to make about `size` elements."""
    return (max(1, round(size / math.prod(item))), *item)


def _tokens(dice: random.Random, size: int) -> Layout:
    length, width = dice.choice(SEQUENCE_LENGTHS), dice.choice(WIDTHS)
    return dense("tokens", *dice.choice([_batch(size, width), _batch(size, length, width)]))


def _half_of_tokens(dice: random.Random, size: int) -> Layout:
    """Return the gate or the value of a gated activation."""
    count, width = _batch(size, dice.choice(WIDTHS))
    both = dense("half of tokens", count, 2 * width)
    return _sliced(both, 1, dice.choice([0, width]), width)


def _logits(dice: random.Random, size: int) -> Layout:
    """Return logits, whose rows may be padded to a multiple of 64."""
    count, vocabulary = _batch(size, dice.choice(VOCABULARIES))
    pitch = dice.choice([vocabulary, 64 * math.ceil(vocabulary / 64)])
    return _sliced(dense("logits", count, pitch), 1, 0, vocabulary)


def _packed_heads(dice: random.Random, size: int) -> Layout:
    """Return the queries, keys or values of one projection, with the heads first or second."""
    item = dice.choice(SEQUENCE_LENGTHS), dice.choice(HEAD_COUNTS), dice.choice(HEAD_WIDTHS)
    batch, length, heads, width = _batch(size, *item)
    packed = dense("heads of packed QKV", batch, length, 3 * heads, width)
    third = _sliced(packed, 2, dice.randrange(3) * heads, heads)
    return dice.choice([third, _permuted(third, 0, 2, 1, 3)])


def _kv_cache(dice: random.Random, size: int) -> Layout:
    """Return the filled part of a cache."""
    capacity = dice.choice((512, 2048, 4096, 8192))
    filled = dice.randint(capacity // 4, capacity)
    batch, heads, _, width = _batch(
        size, dice.choice((2, 4, 8, 32)), filled, dice.choice((64, 128))
    )
    if dice.random() < 0.5:
        return _sliced(dense("KV cache", batch, heads, capacity, width), 2, 0, filled)
    return _sliced(dense("KV cache", batch, capacity, heads, width), 1, 0, filled)


def _channels_first(dice: random.Random, size: int) -> Layout:
    channels, side = dice.choice(FEATURE_MAPS)
    return dense("NCHW", *_batch(size, channels, side, side))


def _channels_last(dice: random.Random, size: int) -> Layout:
    """Return images in PyTorch's order of axes, with the channels side by side in memory."""
    channels, side = dice.choice(FEATURE_MAPS)
    return _permuted(dense("NHWC", *_batch(size, side, side, channels)), 0, 3, 1, 2)


def _crop(dice: random.Random, size: int) -> Layout:
    images = dice.choice([_channels_first, _channels_last])(dice, size)
    side = images.shape[2]
    kept = round(side * dice.uniform(0.6, 0.9))
    for axis in (2, 3):
        images = _sliced(images, axis, dice.randint(0, side - kept), kept)
    return replace(images, name=f"crop of {images.name}")


_FAMILIES: tuple[Callable[[random.Random, int], Layout], ...] = (
    *(_tokens, _half_of_tokens, _logits, _packed_heads, _kv_cache),
    *(_channels_first, _channels_last, _crop),
)


def model_layouts(count: int, seed: int) -> Iterator[Layout]:
    """Yield `count` different layouts, of each family in turn. No axis has extent 1."""
    dice = random.Random(seed)
    seen: set[Layout] = set()
    while len(seen) < count:
        family = _FAMILIES[len(seen) % len(_FAMILIES)]
        layout = _squeezed(family(dice, round(2 ** dice.uniform(LEAST_POWER, MOST_POWER))))
        if layout not in seen and 2**LEAST_POWER <= math.prod(layout.shape) <= 2**MOST_POWER:
            seen.add(layout)
            yield layout
