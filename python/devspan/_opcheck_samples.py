"""The contents of an array, kept on the host, and how far two results may differ."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._op_shapes import Shape
from ._opcheck_homes import Array, Home
from ._signature import name_of

MANTISSA_BITS = {"bfloat16": 7, "float16": 10, "float32": 23, "float64": 52}


def itemsize_of(dtype: str) -> int:
    bits = re.search(r"\d+", dtype)
    return math.ceil(int(bits[0]) / 8) if bits else 1


@dataclass(frozen=True, eq=False)
class Sample:
    home: Home
    dtype: str
    data: Array  # the array's axes, and then one for an element's bytes

    @classmethod
    def of(cls, array: Any, home: Home) -> Sample:
        dtype = name_of(array.dtype)
        return cls(home, dtype, home.bytes_of(array).reshape(*array.shape, itemsize_of(dtype)))

    @property
    def shape(self) -> Shape:
        return tuple(self.data.shape[:-1])

    @property
    def parts(self) -> int:
        return 2 if self.dtype.startswith("complex") else 1

    @property
    def real_dtype(self) -> str:
        return f"float{4 * itemsize_of(self.dtype)}" if self.parts == 2 else self.dtype

    @property
    def epsilon(self) -> float:
        """The gap between 1 and the next number. It is zero for types that do not round."""
        if small := re.match(r"float8_e\dm(\d)", self.dtype):
            return 0.5 ** int(small[1])
        return 0.5 ** MANTISSA_BITS.get(self.real_dtype, math.inf)

    @functools.cached_property
    def numbers(self) -> Array:
        """As float64, with a last axis for the real and the imaginary part."""
        flat = self.home.decode(self.data.flatten(), self.real_dtype)
        return flat.reshape(*self.shape, self.parts)

    def with_numbers(self, numbers: Array) -> Sample:
        data = self.home.encode(numbers.flatten(), self.real_dtype)
        return replace(self, data=data.reshape(self.data.shape))

    def text_at(self, index: Shape) -> str:
        parts = self.numbers[index]
        return f"{complex(*parts) if self.parts == 2 else parts[0]:.7g}"


def typical_size(numbers: Array) -> float:
    """Return the root mean square of the finite ones."""
    finite = numbers[np.isfinite(numbers)]
    return math.sqrt(np.mean(finite**2)) if finite.size else 0.0


def noise_in(result: Sample, reruns: Sequence[Sample]) -> Array:
    """Return how uncertain each number is. The `reruns` had inputs that were rounded otherwise."""
    spread = np.max([finite_or_zero(abs(each.numbers - result.numbers)) for each in reruns], axis=0)
    size = finite_or_zero(abs(result.numbers)) + typical_size(result.numbers)
    return np.asarray(result.epsilon * size + spread + typical_size(spread))


def finite_or_zero(numbers: Array) -> Array:
    return np.where(np.isfinite(numbers), numbers, 0.0)


def first_index(flags: Array) -> Shape | None:
    if not flags.any():
        return None
    return tuple(int(each) for each in np.unravel_index(np.argmax(flags), flags.shape))


def first_difference(expected: Sample, got: Sample, noise: Array) -> Shape | None:
    """Return the first element that differs by more than another order of operations explains."""
    # Wide types have bits to spare: float32 may be off by 54 times the noise, and bfloat16 by 4.
    slack = max(4.0, expected.epsilon**-0.25) if expected.epsilon else 1.0
    is_close = abs(expected.numbers - got.numbers) <= slack * noise
    is_close |= np.isnan(expected.numbers) & np.isnan(got.numbers)
    if not expected.epsilon:  # float64 cannot tell all integers apart
        is_close &= noise > 0
    is_same = (expected.data == got.data).all(axis=-1)
    return first_index(~(is_same | is_close.all(axis=-1)))
