"""The functions of op_functions.hpp as ops, and random cases for `wave`."""

import functools
from typing import NamedTuple

import def_ops as m
import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

import devspan

few_examples = settings(
    max_examples=25, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


@functools.cache
def wave(axes="n", function="wave", name=None):
    declaration = f"x[..., {axes}], w[{axes or '()'}], gain=2.0 -> y[..., {axes}]"
    forward, backward = getattr(m, function), getattr(m, f"{function}_grad")
    return devspan.op(forward, declaration, grad=backward, zeros=["grad_w"], name=name)


def gate():
    declaration = "x[..., 2*d], bias[d] -> y[..., d], positives[...]"
    return devspan.op(m.gate, declaration, grad=m.gate_grad, zeros=["positives"])


def total():
    return devspan.op(m.total, "x[..., n] -> sum[()]", grad=m.total_grad, zeros=["sum"])


def accumulate():
    return devspan.op(m.accumulate, "y[...], x[...] -> y", grad=m.accumulate_grad)


def both():
    return devspan.op(m.both, "x[...] -> twice[...], square[...]", grad=m.both_grad)


def turn():
    return devspan.op(m.turn, "z[...], by -> y[...]", grad=m.turn_grad)


def plain_values():
    return devspan.op(m.plain_values, "x[n], count, large, word, list, zero -> y[count + 5]")


def calls_during(work):
    """A forward call counts 1, a gradient for x 10, and one for w 100."""
    before = m.count_calls()
    work()
    return m.count_calls() - before


def values(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype("float32")


# Each axis's text, with the lengths that it can have.
AXES = {"a": [0, 1, 3], "2*b": [2, 4], "c + 1": [1, 2], "3": [3], "(5 - d)*2": [2, 6]}


class Case(NamedTuple):
    op: object
    x: np.ndarray
    w: np.ndarray
    axes: list  # for each level of vmap, from the outermost: that of x, and that of w


@st.composite
def scattered(draw, shape):
    """An array whose axes are in any order in memory, with gaps."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 2])) for _ in shape]
    whole = values(*(shape[axis] * steps[axis] for axis in order))
    return whole.transpose(np.argsort(order))[(*(slice(None, None, step) for step in steps), ...)]


@st.composite
def cases(draw, most_levels=0):
    named = draw(st.lists(st.sampled_from(list(AXES)), max_size=2, unique=True))
    w_shape = [draw(st.sampled_from(AXES[each])) for each in named]
    x_shape = draw(st.lists(st.integers(0, 3), max_size=3)) + w_shape
    axes = []
    for _ in range(draw(st.integers(min(most_levels, 1), most_levels))):
        size, mapped = draw(st.integers(1, 3)), draw(st.sampled_from(["x", "w", "xw"]))
        level = []
        for name, shape in (("x", x_shape), ("w", w_shape)):
            level.append(draw(st.integers(0, len(shape))) if name in mapped else None)
            if name in mapped:
                shape.insert(level[-1], size)
        axes.insert(0, tuple(level))
    op = wave(", ".join(named), draw(st.sampled_from(["wave", "wave3"])))
    return Case(op, draw(scattered(x_shape)), draw(scattered(w_shape)), axes)


def mapped(vmap, function, axes):
    for level in reversed(axes):
        function = vmap(function, level)
    return function


def flawed(zeros=("grad_w",)):
    return devspan.op(
        m.flawed, "x[..., n], w[n], bug -> y[..., n]", grad=m.flawed_grad, zeros=zeros
    )
