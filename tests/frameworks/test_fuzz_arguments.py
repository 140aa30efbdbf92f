"""Fuzzes the dispatcher's arguments, through the functions of functions.hpp and parameters.hpp."""

import collections
import decimal
import fractions
import inspect
import math
import struct
import sys

import numpy as np
import pytest
from hypothesis import strategies as st

from fuzzing import CHARACTERS, fuzz
from values import DRAW

# The last two are a producer's own: NumPy cannot export the array, or half a protocol is missing.
REFUSALS = (TypeError, ValueError, OverflowError, BufferError, AttributeError)
DTYPES = ["float32", "float64", "float16", "int32", "uint8", "bool", "complex64", ">f4", "S4"]
INTEGER_CODES = {"int8": "b", "int64": "q", "uint64": "Q", "enum": "b"}
LIST_CODES = {"integers": "i", "seeds": "Q"}


def answering(answers):
    """Return an object whose special methods return, or raise, whatever they are told to."""

    def method_for(answer):
        def method(*_, **__):
            if answer is ValueError:
                raise ValueError
            return answer

        return method

    members = {f"__{name}__": method_for(answer) for name, answer in answers.items()}
    return type("Answering", (), members)()


class Miscounted:
    """A sequence whose `len` is not the number of its items."""

    def __init__(self, claimed, items):
        self.claimed, self.items = claimed, items

    def __len__(self):
        return self.claimed

    def __getitem__(self, at):
        return self.items[at]


@st.composite
def arrays(draw):
    """An array of any type and layout, somewhere in a buffer of its own, which is its `base`."""
    dtype = np.dtype(draw(st.just("float32") | st.sampled_from(DTYPES)))
    shape = draw(st.just([3]) | st.lists(st.integers(0, 3), max_size=3) | st.just([1] * 17))
    steps = st.integers(-2, 3).map(lambda step: step * dtype.itemsize) | st.integers(-9, 9)
    buffer = np.full(128, 1.5, "float32")
    offset = 256 + draw(st.sampled_from([0, 0, 1, 4]))
    array = np.ndarray(shape, dtype, buffer, offset, [draw(steps) for _ in shape])
    array.flags.writeable = draw(st.sampled_from([True, True, False]))
    return array


EDGES = st.builds(
    lambda sign, bits, step: sign * 2**bits + step,
    st.sampled_from([1, -1]),
    st.sampled_from([0, 7, 15, 31, 63, 64, 1024, 20000]),
    st.integers(-1, 1),
)
TEXT = st.text(CHARACTERS, max_size=8)
PLAIN = (
    st.none() | st.booleans() | EDGES | st.integers() | st.floats() | st.complex_numbers() | TEXT
)
NUMPYS = st.sampled_from(
    [np.True_, np.int8(-3), np.uint64(2**63), np.float16(2), np.longdouble(0.5), np.str_("a")]
)
OTHERS = st.sampled_from(
    [
        b"ab",
        bytearray(2),
        range(3),
        {0: 1},
        {1},
        ...,
        int,
        decimal.Decimal(1),
        fractions.Fraction(1),
    ]
)
ANSWERS = st.dictionaries(
    st.sampled_from(["index", "int", "float", "complex", "len", "dlpack", "dlpack_device"]),
    PLAIN | st.sampled_from([ValueError, (1, 0)]),
    max_size=3,
)
ANYTHING = st.recursive(
    PLAIN | NUMPYS | OTHERS | arrays() | ANSWERS.map(answering),
    lambda inner: st.one_of(
        st.lists(inner, max_size=4),
        st.lists(inner, max_size=4).map(tuple),
        st.lists(inner, max_size=4).map(collections.deque),
        st.builds(Miscounted, st.integers(0, 4), st.lists(inner, max_size=4)),
    ),
    max_leaves=5,
)


def recorded(m, kind, value):
    """Return the bytes that arrived, or None after a refusal, which must name the argument."""
    arrived = np.zeros(4096, np.uint8)
    try:
        getattr(m, f"record_{kind}")(arrived, value)
    except REFUSALS as refusal:
        assert not arrived.any()
        assert len(str(refusal)) < 1000
        if sys.version_info >= (3, 11):  # Python's own exceptions get the name in a note
            assert "argument 'value'" in str([str(refusal), *getattr(refusal, "__notes__", [])])
        return None
    return arrived.tobytes().rstrip(b"\0")


def packed(code, *values):
    try:
        return struct.pack(code, *values).rstrip(b"\0")
    except struct.error:
        return None


@fuzz(st.sampled_from(list(DRAW)), ANYTHING, share=2)
def test_any_object_is_taken_or_refused_by_name_and_the_same_way_twice(m, kind, value):
    assert recorded(m, kind, value) == recorded(m, kind, value)


@fuzz(st.sampled_from(list(INTEGER_CODES)), PLAIN)
def test_an_integer_arrives_exactly_or_not_at_all(m, kind, value):
    assert recorded(m, kind, value) == packed(INTEGER_CODES[kind], value)


@fuzz(st.sampled_from(list(LIST_CODES)), st.lists(EDGES | st.integers(0, 9) | PLAIN, max_size=4))
def test_so_does_a_list_of_them(m, kind, values):
    expected = packed(f"=B{len(values)}{LIST_CODES[kind]}", len(values), *values)
    assert recorded(m, kind, values) == expected


def elements_in_base(array):
    """Return which bytes of its buffer belong to an array."""
    marks = np.zeros(array.base.nbytes, np.uint8)
    offset = array.ctypes.data - array.base.ctypes.data
    shape, strides = (*array.shape, array.itemsize), (*array.strides, 1)
    np.ndarray(shape, np.uint8, marks, offset, strides)[...] = 1
    return marks.astype(bool)


@fuzz(arrays(), arrays())
def test_saxpy_is_right_and_stays_inside_its_output_or_writes_nothing(m, x, y):
    before, old_y = y.base.view(np.uint8).copy(), y.copy()
    references = sys.getrefcount(x), sys.getrefcount(y)
    try:
        m.saxpy(2, x, y)
    except REFUSALS:
        assert (y.base.view(np.uint8) == before).all()
    else:
        assert x.dtype == y.dtype and x.shape == y.shape and y.flags.writeable
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(y, old_y + 2 * x, rtol=1e-6)
        assert (y.base.view(np.uint8) == before)[~elements_in_base(y)].all()
    assert (sys.getrefcount(x), sys.getrefcount(y)) == references


def floats(*shape):
    return np.ones(shape, "float32")


def right_calls():
    return {
        "saxpy": [2.0, floats(3), floats(3)],
        "split": [floats(3), floats(3), floats(3), 2, False],
        "add_all": [[floats(3), floats(3)], floats(), 2.0, floats(3)],
        "negate": [[floats()], floats()],
        "clear_all": [[floats()], floats()],
        "add_rank": [floats(2, 3)],
        "describe": [floats(3), np.ones(8, "uint8")],
        "sums": [floats(2, 3), [0, 1]],
        "twice": [floats(3)],
        "count": [floats(3)],
    }


@fuzz(st.sampled_from(list(right_calls())), st.integers(0, 4), ANYTHING, share=2)
def test_a_call_with_one_argument_replaced_runs_or_changes_nothing(m, name, at, value):
    arguments = right_calls()[name]
    del arguments[at % len(arguments)]
    others = [each for each in arguments if isinstance(each, np.ndarray)]
    arguments.insert(at % (len(arguments) + 1), value)
    try:
        getattr(m, name)(*arguments)
    except REFUSALS as refusal:
        assert len(str(refusal)) < 1000
        assert all((each == 1).all() for each in others)


NAMES = st.sampled_from(["y", "by", "how"])
KEYWORDS = NAMES | st.builds("{}{}".format, NAMES, st.sampled_from(["\0", "\0x", " ", "\ud800"]))


@fuzz(st.integers(0, 4), st.lists(KEYWORDS | TEXT, max_size=3))
def test_arguments_are_paired_with_parameters_as_python_pairs_them(m, count, keywords):
    y = np.zeros(())
    values = {"y": y, "by": 10, "how": 1}
    args = [*values.values(), 0][:count]
    kwargs = {key: values.get(key, y if key.startswith("y") else 1) for key in keywords}
    try:
        bound = inspect.signature(m.shift).bind(*args, **kwargs)
    except TypeError:
        with pytest.raises(TypeError, match=r"^devspan: shift\(\): "):
            m.shift(*args, **kwargs)
        assert y == 0
    else:
        bound.apply_defaults()
        m.shift(*args, **kwargs)
        assert y == math.prod(bound.args[1:])
