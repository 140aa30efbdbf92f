"""For each function of parameters.hpp: random arguments, and the bytes that must then arrive."""

import enum
import struct

import numpy as np


class Mode(enum.Enum):
    FIRST = 1
    SECOND = 2


def number(code, *choices):
    def draw(random):
        value = random.choice(choices)
        return value, struct.pack(code, getattr(value, "value", value))

    return draw


def bfloat16(random):
    value = random.choice([0.5, -3.0, 2.0**100, 7])
    return value, struct.pack("f", value)[2:]


def complex_number(random):
    value = random.choice([1 - 2j, 0.5, 3, np.complex64(2 + 1j)])
    return value, struct.pack("dd", value.real, value.imag)


def string(random):
    value = random.choice(["", "mean", 'a "b"\\ {é}\n'])
    return value, bytes([len(value.encode())]) + value.encode()


def list_of(draw_item, least=0, most=4):
    def draw(random):
        drawn = [draw_item(random) for _ in range(random.randint(least, most))]
        values = random.choice([list, tuple])(value for value, _ in drawn)
        return values, b"".join([bytes([len(drawn)]), *(stored for _, stored in drawn)])

    return draw


def optional(draw_value):
    def draw(random):
        value, stored = draw_value(random)
        return (None, b"\0") if random.random() < 0.3 else (value, b"\1" + stored)

    return draw


seed = number("Q", 0, 7, 2**63 - 1, 2**63, 2**64 - 1, np.uint64(2**63 + 5))
int32 = number("i", 0, -(2**31), 2**31 - 1, np.int16(3))
extent = number("q", 0, 1, 2**40)
real = (0.0, -0.0, 0.1, -3, float("inf"), np.float32(1.5))

DRAW = {
    "bool": number("?", True, False, np.True_, np.False_),
    "int8": number("b", -128, 127, 0, np.int64(5), True),
    "int64": number("q", -(2**63), 2**63 - 1, 1),
    "uint64": seed,
    "half": number("e", *real),
    "bfloat16": bfloat16,
    "float": number("f", *real),
    "complex": complex_number,
    "enum": number("b", 1, Mode.SECOND, enum.IntEnum("Whole", "ONE").ONE),
    "string": string,
    "string_view": string,
    "integers": list_of(int32),
    "seeds": list_of(seed),
    "doubles": list_of(number("d", *real)),
    "array": list_of(number("f", *real), 2, 2),
    "dims": list_of(extent, 3, 3),
    "any_dims": list_of(extent),
    "optional_seed": optional(seed),
    "optional_string": optional(string),
    "optional_integers": optional(list_of(int32)),
}

# What each function must refuse.
WRONG = {
    "bool": ["yes"],
    "int8": [128, 1.5],
    "uint64": [-1, 2**64],
    "float": ["1", 1j],
    "enum": [300],
    "string": [3],
    "integers": [[2**31], [1.5], 3],
    "seeds": [[-1, 2**63]],
    "array": [[1.0], [1.0, 2.0, 3.0]],
    "dims": [[1, 2]],
}

SIZE = 64


def padded(stored):
    return list(stored.ljust(SIZE, b"\0"))
